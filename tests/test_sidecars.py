import shutil
import subprocess

import pytest
from conftest import ROOT, VISITORS
from PIL import ExifTags, Image, PngImagePlugin

import mien
from mien.archive.xmp import rdf, write_sidecar, write_sidecars
from mien.gallery.records import GroupedFace, ScannedPhoto, Tagger
from mien.media.metadata import read_metadata
from mien.media.photo import Photo

HOME, WORK, OLD = Tagger("home", False), Tagger('w"<&rk', False), Tagger("old", True)
LEFT, RIGHT = (0, 0, 40, 40), (130, 30, 170, 70)
GRAN = """<m:Regions rdf:parseType="Resource"><m:RegionList><rdf:Bag>
<rdf:li rdf:parseType="Resource">
<m:Name>Gran</m:Name><m:Type>Face</m:Type><m:Area a:x="0.75" a:y="0.5" a:w="0.2" a:h="0.4"/>
</rdf:li></rdf:Bag></m:RegionList></m:Regions>"""
MICROSOFT_GRAN = """<MP:RegionInfo rdf:parseType="Resource"><MPRI:Regions><rdf:Bag>
<rdf:li MPReg:PersonDisplayName="Nowhere"/>
<rdf:li MPReg:PersonDisplayName="Gran" MPReg:Rectangle="0.65, 0.3, 0.2, 0.4"/>
</rdf:Bag></MPRI:Regions></MP:RegionInfo>"""


def packet(content=""):
    """XMP with a rating, and with prefixes of its own that are declared far from their use."""
    return f"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:MP="http://ns.microsoft.com/photo/1.2/"
 xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
 xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#"><rdf:RDF xmlns:rdf="{rdf.RDF}">
<rdf:Description rdf:about="" xmp:Rating="4">{content}</rdf:Description>
</rdf:RDF></x:xmpmeta>   <?xpacket end="w"?>""".encode()


def saved(image, path, **options):
    if path.suffix == ".heic":
        pytest.importorskip("pillow_heif").from_pillow(image).save(path, quality=95, **options)
    else:
        image.save(path, quality=95, **options)
    return path


def photo_with(folder, xmp=b"", name="a.jpg"):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    special = {"png": {"pnginfo": text}, "tiff": {"tiffinfo": {700: xmp}}}
    options = special.get(name.rpartition(".")[2], {"xmp": xmp})
    return saved(Image.new("RGB", (200, 100)), folder / name, **options)


def tag(photo, tagger, *faces, only=None):
    """The number of sidecars that a gallery changes when it finds these faces."""
    report = ScannedPhoto(str(photo), faces, tagger=tagger)
    done, changed = write_sidecars([report], only=only)
    assert done == [report]
    return changed


@pytest.fixture
def names(regions):
    """The names in a photo's sidecar."""
    return lambda photo: [r["Name"] for r in regions(f"{photo}.xmp")["RegionInfo"]["RegionList"]]


def named_face(box, name="Ada", tagger=None):
    return GroupedFace(box, ((0, 0), (0, 0)), 1, 1, name, True, None, tagger=tagger)


@pytest.mark.parametrize("suffix", ["jpg", "tiff", "avif", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_regions_are_those_of_the_stored_picture(tmp_path, regions, orientation, suffix):
    stored, exif = Image.new("L", (200, 100)), Image.Exif()
    stored.paste(255, (20, 10, 60, 40))
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(stored, tmp_path / f"a.{suffix}", exif=exif.tobytes())
    upright_box = Image.fromarray(Photo(path).scaled(1)[..., 0] > 128).getbbox()
    info = regions(write_sidecar(path, [named_face(upright_box)]))["RegionInfo"]
    assert info["AppliedToDimensions"] == {"W": 200, "H": 100, "Unit": "pixel"}
    area = info["RegionList"][0]["Area"]
    assert [area[key] for key in "XYWH"] == pytest.approx([0.2, 0.25, 0.2, 0.3])


def test_a_sidecar_keeps_what_it_holds(tmp_path, regions):
    Image.new("L", (200, 100)).save(photo := tmp_path / "a.jpg")
    theirs = "{AppliedToDimensions={W=200,H=100,Unit=pixel},RegionList=[{Name=Gran,Type=Face,"
    theirs += "Area={X=0.75,Y=0.5,W=0.2,H=0.4,Unit=normalized}}]}"
    tags = ["-Rating=4", "-Subject=beach", f"-RegionInfo={theirs}"]
    subprocess.run(["exiftool", "-q", *tags, "-o", sidecar := tmp_path / "a.xmp"], check=True)

    def held(*faces):
        assert write_sidecar(photo, faces) == sidecar
        tags = regions(sidecar)
        assert (tags["Rating"], tags["Subject"]) == (4, ["beach"])
        return [region["Name"] for region in tags["RegionInfo"]["RegionList"]]

    assert held(named_face((0, 0, 40, 40)), named_face((130, 30, 170, 70), "Eve")) == [
        "Gran",
        "Ada",
    ]
    assert held(named_face((0, 0, 40, 40), "Bob")) == ["Gran", "Bob"]
    assert held() == ["Gran"]
    assert sorted(tmp_path.iterdir()) == [photo, sidecar]


def test_the_sidecar_of_a_raw_twin_is_not_ours_to_change(tmp_path):
    Image.new("L", (200, 100)).save(photo := tmp_path / "a.jpg")
    assert write_sidecar(photo, [named_face((0, 0, 9, 9))], short_name=True).name == "a.xmp"
    (tmp_path / "a.cr2").touch()
    assert write_sidecar(photo, [named_face((0, 0, 9, 9))]).name == "a.jpg.xmp"


@pytest.mark.parametrize("text", ["<x:xmpmeta", "<html/>", '<!DOCTYPE a [<!ENTITY b "c">]><a/>'])
def test_a_damaged_sidecar_is_left_alone(tmp_path, text):
    Image.new("L", (200, 100)).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg.xmp").write_text(text)
    with pytest.raises(mien.PhotoError, match="left as it is"):
        write_sidecar(tmp_path / "a.jpg", [named_face((0, 0, 9, 9))])
    assert (tmp_path / "a.jpg.xmp").read_text() == text


def test_a_heic_is_turned_by_its_boxes_and_not_by_its_exif(tmp_path, regions):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = saved(Image.new("RGB", (200, 100)), tmp_path / "a.heic", exif=exif.tobytes())
    subprocess.run(["exiftool", "-q", "-n", "-EXIF:Orientation=3", path], check=True)
    assert (regions(path)["Orientation"], Photo(path).size) == ("Rotate 180", (100, 200))
    assert read_metadata(path).layout == ((200, 100), 6)


def test_each_gallery_touches_only_its_own_regions(tmp_path, names):
    photo = photo_with(tmp_path)
    assert tag(photo, HOME, named_face(LEFT)) == 1
    assert tag(photo, WORK) == tag(photo, OLD) == tag(photo, WORK, named_face(LEFT, "Eve")) == 0
    assert tag(photo, WORK, named_face(LEFT, "Eve"), named_face(RIGHT, "<B&b>")) == 1
    assert tag(photo, HOME, named_face(LEFT)) == 0
    assert names(photo) == ["Ada", "<B&b>"]
    assert tag(photo, HOME) == 1
    assert names(photo) == ["<B&b>"]
    assert tag(photo, WORK) == 1
    assert list(tmp_path.iterdir()) == [photo]


def test_faces_bring_their_gallery_and_no_faces_clear_every_gallery(tmp_path, names):
    photo = photo_with(tmp_path)
    write_sidecar(photo, [named_face(LEFT, "Ada", HOME)])
    write_sidecars([mien.Report(str(photo), (named_face(RIGHT, "Bob", WORK),))])
    assert write_sidecar(photo, [named_face(LEFT, None, OLD)]) is None
    assert names(photo) == ["Ada", "Bob"]
    assert not write_sidecar(photo, []).exists()


def test_unmarked_regions_belong_to_an_older_gallery(tmp_path):
    photo = shutil.copy(VISITORS / "s12-5.png", tmp_path)
    shutil.copy(ROOT / "tests/fixtures/s12-5.png.xmp", tmp_path)
    assert tag(photo, HOME) == 0
    assert tag(photo, OLD) == 1
    assert [file.name for file in tmp_path.iterdir()] == ["s12-5.png"]


def test_only_one_name_is_written_and_removed(tmp_path, names, monkeypatch):
    shown, rejected, other, theirs, damaged = (
        photo_with(tmp_path, name=f"{n}.jpg") for n in "abcde"
    )
    tag(rejected, HOME, named_face(LEFT, "Zoë & Co"), named_face(RIGHT, "Bob"))
    tag(other, HOME, named_face(LEFT, "Bob"))
    tag(theirs, WORK, named_face(LEFT, "Zoë & Co"))
    (tmp_path / "e.jpg.xmp").write_text("<broken")
    assert tag(shown, HOME, named_face(LEFT, "Zoë & Co"), only="ZOË & co") == 1
    assert tag(rejected, HOME, named_face(RIGHT, "Bob"), only="ZOË & co") == 1
    assert tag(theirs, HOME, named_face(RIGHT, "Eve"), only="ZOË & co") == 0
    monkeypatch.delattr(rdf, "parsed")  # The rest are not even parsed.
    for photo in (other, damaged, tmp_path / "gone.jpg"):
        assert tag(photo, HOME, named_face(RIGHT, "Eve"), only="ZOË & co") == 0
    held = list(map(names, (shown, rejected, other, theirs)))
    assert held == [["Zoë & Co"], ["Bob"], ["Bob"], ["Zoë & Co"]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp", "heic", "avif"])
def test_a_new_sidecar_starts_from_the_photos_own_xmp(tmp_path, regions, names, suffix):
    photo = photo_with(tmp_path, packet(GRAN), f"a.{suffix}")
    assert tag(photo, HOME, named_face(RIGHT, "Eve")) == 0
    assert list(tmp_path.iterdir()) == [photo]
    faces = named_face(LEFT), named_face(RIGHT, "Eve")
    assert [tag(photo, HOME, *faces), tag(photo, HOME, *faces)] == [1, 0]
    assert (names(photo), regions(f"{photo}.xmp")["Rating"]) == (["Gran", "Ada"], 4)
    assert tag(photo, HOME) == 1
    assert list(tmp_path.iterdir()) == [photo]


def test_copying_a_sidecar_into_its_photo_loses_nothing(tmp_path, regions):
    photo = photo_with(tmp_path, packet(GRAN))
    tag(photo, HOME, named_face(LEFT))
    subprocess.run(["exiftool", "-q", "-tagsfromfile", f"{photo}.xmp", photo], check=True)
    tags = regions(photo)
    assert [region["Name"] for region in tags["RegionInfo"]["RegionList"]] == ["Gran", "Ada"]
    assert tags["Rating"] == 4


def test_a_sidecar_that_is_all_ours_follows_the_photos_own_xmp(tmp_path, regions, names):
    tag(photo_with(tmp_path), None, named_face(LEFT), named_face(RIGHT, "Eve"))
    photo = photo_with(tmp_path, packet(GRAN))
    assert tag(photo, OLD, named_face(LEFT), named_face(RIGHT, "Eve")) == 1
    assert (names(photo), regions(f"{photo}.xmp")["Rating"]) == (["Gran", "Ada"], 4)


@pytest.mark.parametrize("xmp", [b"", packet()], ids=["bare", "copied"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_sidecar_that_another_changed_is_not_deleted(tmp_path, regions, xmp, by_hand):
    sidecar = write_sidecar(photo := photo_with(tmp_path, xmp), [named_face(LEFT, "Ada", HOME)])
    if by_hand:
        label = 'about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Label="Red"'
        sidecar.write_text(sidecar.read_text().replace('about=""', label, 1))
    else:
        subprocess.run(["exiftool", "-q", "-XMP:Label=Red", sidecar], check=True)
    assert [tag(photo, WORK), tag(photo, HOME, named_face(LEFT, "Bob")), tag(photo, HOME)] == [
        0,
        1,
        1,
    ]
    assert regions(sidecar)["Label"] == "Red"
    assert "RegionInfo" not in regions(sidecar)


@pytest.mark.parametrize("gran", [GRAN, MICROSOFT_GRAN], ids=["mwg", "microsoft"])
@pytest.mark.parametrize("place", ["photo", "photo beside a sidecar", "sidecar"])
def test_a_named_face_gets_no_second_name(tmp_path, names, gran, place):
    photo = photo_with(tmp_path, b"" if place == "sidecar" else packet(gran))
    if place != "photo":
        (tmp_path / "a.jpg.xmp").write_bytes(packet(gran if place == "sidecar" else ""))
    assert tag(photo, HOME, named_face(LEFT), named_face(RIGHT, "Eve")) == 1
    assert names(photo) == (["Gran", "Ada"] if gran == GRAN else ["Ada"])


@pytest.mark.parametrize("box", [LEFT, RIGHT])
@pytest.mark.parametrize("nested", [False, True])
def test_regions_gain_the_dimensions_that_they_lack(tmp_path, regions, box, nested):
    described = GRAN.replace(' rdf:parseType="Resource">', "><rdf:Description>", 1)
    described = described.replace("</m:Regions>", "</rdf:Description></m:Regions>")
    (sidecar := tmp_path / "a.jpg.xmp").write_bytes(packet(described if nested else GRAN))
    assert tag(photo_with(tmp_path), HOME, named_face(box)) == 1
    size = regions(sidecar)["RegionInfo"]["AppliedToDimensions"]
    assert size == {"W": 200, "H": 100, "Unit": "pixel"}


def test_damaged_xmp_in_a_photo_is_not_hidden(tmp_path):
    photo = photo_with(tmp_path, packet(GRAN)[:-90])
    with pytest.raises(mien.PhotoError, match="own XMP, which is damaged"):
        write_sidecar(photo, [named_face(LEFT)])
    assert list(tmp_path.iterdir()) == [photo]
