import itertools
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, records, run
from fake_method import FAKE, photo, save
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage

import mien
from mien._core.linalg import unit
from mien.archive import Archive, scan, write_sidecars
from mien.archive import linkage as ours


def partition(labels):
    members = defaultdict(set)
    for place, label in enumerate(labels):
        members[label].add(place)
    return {frozenset(places) for places in members.values()}


def cluster(vectors, threshold, settled=(), apart=None):
    flags = np.isin(np.arange(len(vectors)), settled)
    return ours.agglomerate(
        vectors, np.ones(len(vectors), int), flags, np.full(len(vectors), threshold), apart
    )


@given(st.integers(0, 2**32), st.integers(2, 12))
def test_merging_stops_only_when_no_two_clusters_are_linked(seed, count):
    vectors = unit(np.random.default_rng(seed).normal(size=(count, 4)))
    clusters = [vectors[list(places)] for places in partition(cluster(vectors, 0.6))]
    for faces, others in itertools.permutations(clusters, 2):
        assert np.mean(faces @ unit(others.mean(axis=0))) < 0.6 + 1e-5


def test_clear_people_are_grouped_as_scipy_groups_them():
    rng = np.random.default_rng(0)
    vectors = unit(
        rng.normal(size=(40, 128))[rng.integers(0, 40, 150)] + rng.normal(0, 0.6, (150, 128))
    )
    expected = fcluster(linkage(vectors, "average", "cosine"), 0.5, "distance")
    assert partition(cluster(vectors, 0.5)) == partition(expected)


def test_bursts_of_near_copies_do_not_split_a_person():
    rng = np.random.default_rng(0)
    people, moments = rng.normal(size=(3, 1, 1, 64)), rng.normal(0, 0.6, (3, 10, 1, 64))
    vectors = unit(people + moments + rng.normal(0, 0.01, (3, 10, 40, 64))).reshape(-1, 64)
    assert partition(cluster(vectors, 0.45)) == partition(np.repeat(range(3), 400))


def test_the_approximate_index_finds_the_same_people(monkeypatch):
    rng = np.random.default_rng(0)
    people = rng.integers(0, 500, 3000)
    vectors = unit(rng.normal(size=(500, 128))[people] + rng.normal(0, 0.6, (3000, 128)))
    monkeypatch.setattr(ours, "_MOST_EXACT_COMPARISONS", 1000**2)
    assert partition(cluster(vectors, 0.5)) == partition(people)


@given(st.integers(0, 2**32))
def test_settled_clusters_never_end_up_together(seed):
    vectors = unit(np.random.default_rng(seed).normal(1, 0.05, (40, 8)))
    clusters = cluster(vectors, 0.5, settled=[3, 17, 30])
    assert sorted(clusters[[3, 17, 30]]) == sorted(set(clusters))


@given(st.integers(0, 2**32))
def test_faces_that_must_stay_apart_do_and_the_rest_still_join(seed):
    rng = np.random.default_rng(seed)
    apart = rng.permutation(40)[:12].reshape(6, 2)
    clusters = cluster(unit(rng.normal(1, 0.05, (40, 8))), 0.5, apart=apart)
    assert (clusters[apart[:, 0]] != clusters[apart[:, 1]]).all()
    assert len(set(clusters)) <= 5


ADA, BOB, EVE, STRANGER = range(1, 5)


@pytest.fixture
def photos(tmp_path):
    """Four photos each of Ada, Bob and Eve."""
    for number in range(12):
        save(tmp_path / f"photos/{number:02}.png", ADA + number // 4, shot=number % 4)
    return tmp_path / "photos"


@pytest.fixture
def real_photos(tmp_path):
    """Four photos each of s06, s12 and s22, with nothing in their paths to tell whose."""
    (folder := tmp_path / "real").mkdir()
    paths = (path for name in ("s06", "s12", "s22") for path in sorted((PEOPLE / name).iterdir()))
    for number, path in enumerate(paths):
        shutil.copy(path, folder / f"{number:02}.png")
    return folder


@pytest.fixture
def gallery(tmp_path):
    (tmp_path / "gallery").mkdir()
    with mien.Gallery(tmp_path / "gallery/people.mien", method=FAKE) as opened:
        yield opened


@pytest.fixture
def archive(gallery, photos):
    scanned = Archive(gallery)
    scanned.scan(photos)
    return scanned


@pytest.fixture
def read(monkeypatch):
    """The files that scans open."""
    names, check = [], scan.holds_video
    monkeypatch.setattr(
        scan, "holds_video", lambda path: names.append(Path(path).name) or check(path)
    )
    return names


def faces(archive, folder):
    return {
        Path(report.file).name: report.faces[0] for report in archive.scan(folder) if report.faces
    }


def test_people_are_grouped_and_a_lone_face_is_not(real_photos, method):
    photos = real_photos
    shutil.copy(VISITORS / "stranger-s34-1.png", photos / "zz.png")
    (photos / "zzz.jpg").touch()
    results = records(run("group", photos, "--json", "--method", method, status=1))
    groups = [result["faces"][0]["group"] for result in results[:-1]]
    assert (groups[-1], results[-1]["status"]) == (None, "error")
    truth = partition([0] * 4 + [1] * 4 + [2] * 4 + [3])
    found = partition([group or -place for place, group in enumerate(groups)])
    assert all(any(part <= person for person in truth) for part in found)
    assert len(found) <= (4 if method == "neural" else 7)


def test_a_rescan_reads_only_new_and_changed_files(archive, photos, read):
    (photos / "notes.txt").write_text("x")
    Image.new("L", (50, 50)).save(photos / "wall.png")
    before = archive.scan(photos)
    assert sorted(read) == ["notes.txt", "wall.png"]
    assert archive.scan(photos) == before
    save(photos / "new.png", ADA, shot=6)
    save(photos / "00.png", BOB, shot=5)
    (photos / "01.png").unlink()
    found = faces(archive, photos)
    assert sorted(set(read[2:])) == ["00.png", "new.png"]
    assert (found["new.png"].group, found["00.png"].group) == (
        found["02.png"].group,
        found["04.png"].group,
    )
    assert sorted(len(group.faces) for group in archive.groups()) == [3, 4, 5]


def test_an_interrupted_scan_resumes(gallery, photos, read, monkeypatch):
    def interrupt(done, total):
        if done == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(scan, "_BATCH_PHOTOS", 4)
    with pytest.raises(KeyboardInterrupt):
        Archive(gallery).scan(photos, progress=interrupt)
    read.clear()
    Archive(gallery).scan(photos)
    assert len(read) == 4
    assert [len(group.faces) for group in Archive(gallery).groups()] == [4, 4, 4]


def test_naming_a_group_enrols_it_and_find_lists_the_photos(archive, gallery, photos):
    archive.name(faces(archive, photos)["00.png"].group, "Ada")
    assert gallery.identify(photo(ADA, shot=6))[0].name == "Ada"
    save(photos / "party.png", BOB, ADA, shot=5)
    archive.scan(photos)
    found = run("find", "ada", "-g", gallery.store.label).stdout.splitlines()
    assert found == [str(photos / f"{name}.png") for name in ("00", "01", "02", "03", "party")]


def test_people_enrolled_from_folders_are_recognised_until_the_user_objects(
    archive, gallery, photos
):
    gallery.enroll("Bob", photo(BOB, shot=5))
    face = faces(archive, photos)["04.png"]
    assert (face.name, face.confirmed, len(archive.find("Bob"))) == ("Bob", False, 4)
    archive.reject([face.id])
    assert faces(archive, photos)["04.png"].name is None
    assert len(archive.find("Bob")) == 3


def test_corrections_survive_a_move_a_rescan_and_a_rebuild(archive, gallery, photos):
    before = faces(archive, photos)
    archive.name(before["00.png"].group, "Ada")
    archive.reject([before["01.png"].id])
    pair = archive.split([before["04.png"].id, before["05.png"].id])
    archive.merge([before["08.png"].group, before["06.png"].group])
    assert gallery.people() == [mien.Person("Ada", 3, 3)]
    corrected = {name: (face.group, face.name) for name, face in faces(archive, photos).items()}
    assert (corrected["01.png"][1], corrected["05.png"][0]) == (None, pair)
    assert corrected["06.png"] == corrected["08.png"]

    moved = photos.rename(photos.with_name("moved"))
    save(moved / "new.png", STRANGER)
    gallery.rebuild()
    after = {name: (face.group, face.name) for name, face in faces(archive, moved).items()}
    assert after == corrected | {"new.png": (None, None)}
    assert sum(len(group.faces) for group in archive.groups()) == 12


def test_a_face_keeps_its_correction_when_its_photo_is_edited(archive, photos):
    face = faces(archive, photos)["01.png"]
    archive.name(face.group, "Ada")
    archive.reject([face.id])
    Image.open(photos / "01.png").resize((192, 192), Image.NEAREST).save(photos / "01.png")
    edited = faces(archive, photos)["01.png"]
    assert (edited.id, edited.name) == (face.id, None)
    assert edited.box[2] > 1.5 * face.box[2]


def test_a_wrong_name_can_be_taken_back(archive, gallery, photos):
    group = faces(archive, photos)["00.png"].group
    archive.name(group, "Bob")
    archive.name(group, "Ada")
    assert gallery.people() == [mien.Person("Ada", 4, 4)]
    other = faces(archive, photos)["04.png"].group
    archive.name(other, "Eve")
    with pytest.raises(mien.GalleryError, match="different names"):
        archive.merge([group, other])
    gallery.merge("Eve", "Ada")
    assert len(archive.find("Ada")) == 8


def test_an_unplugged_disk_loses_nothing_unless_pruned(archive, photos):
    photos.rename(photos.with_name("away"))
    photos.mkdir()
    archive.scan(photos)
    assert len(archive.groups()) == 3
    archive.scan(photos, prune_folders=True)
    assert archive.groups() == []


@pytest.mark.parametrize("named", [True, False])
def test_forgetting_covers_the_scan(gallery, photos, named):
    archive, path = Archive(gallery), Path(gallery.store.label)
    (photos / "00.png").rename(photos / "Quentin.png")
    Image.new("L", (50, 50)).save(photos / "Quentin's wall.png")
    group = faces(archive, photos)["Quentin.png"].group
    if named:
        archive.name(group, "Quentin")
    else:
        gallery.enroll("Quentin", photo(ADA, shot=6))
    with closing(sqlite3.connect(path)) as connection:
        query = (
            "SELECT vector, jpeg FROM faces JOIN crops ON id = face JOIN embeddings USING (face)"
        )
        query += " WHERE in_group = ?"
        traces = [blob for row in connection.execute(query, [group]) for blob in row]
    assert len(traces) == 8
    gallery.forget("Quentin")
    assert len(faces(archive, photos)) == 8
    assert not any(trace in path.read_bytes() for trace in [b"Quentin", *traces])


def test_the_group_commands(real_photos, tmp_path):
    gallery = ("-g", tmp_path / "people.mien")
    table = run("group", real_photos, *gallery, "--method", "classic").stdout.splitlines()[1:]
    ids = [row.split()[2] for row in sorted(table, key=lambda row: row.split()[3])]

    def split(faces):
        return run("groups", "split", *faces, *gallery).stdout.split()[-1].rstrip(".")

    def listed(*options):
        rows = run("groups", "list", *gallery, *options).stdout.splitlines()[1:]
        return [" ".join(row.split()[1:]) for row in rows]

    first, second, third = split(ids[:4]), split(ids[4:8]), split(ids[8:])
    run("groups", "name", first, "Ada", *gallery)
    run("groups", "reject", ids[0], *gallery)
    run("groups", "merge", second, third, *gallery)
    split(ids[-2:])
    assert listed() == ["6 -", "3 Ada", "2 -", "1 -"]
    run("groups", "clear", first, *gallery)
    assert listed("--offset", 1, "--limit", 1) == ["3 -"]
    assert "no group 999" in run("groups", "name", 999, "Ada", *gallery, status=1).stderr


def test_short_names_write_sidecars_only_with_xmp(archive, gallery, photos):
    archive.name(faces(archive, photos)["00.png"].group, "Ada")
    find = ("find", "Ada", "-g", gallery.store.label, "--short-names")
    assert "needs --xmp" in run(*find).stderr
    assert not list(photos.glob("*.xmp"))
    run(*find, "--xmp")
    assert (photos / "00.xmp").exists()


@pytest.mark.parametrize("name", ["<b>x</b>", "=1+1", "../a", "Zoë & {co}"])
def test_sidecars_hold_names_as_text_and_originals_stay(archive, gallery, photos, regions, name):
    face = faces(archive, photos)["00.png"]
    archive.name(face.group, name)
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in photos.iterdir()}
    assert "Wrote 4 sidecars" in run("find", name, "-g", gallery.store.label, "--xmp").stderr
    assert write_sidecars(archive.scan(photos))[1] == 0
    assert all((p.read_bytes(), p.stat().st_mtime_ns) == state for p, state in before.items())
    info = regions(photos / "00.png.xmp")["RegionInfo"]
    (region,) = info["RegionList"]
    assert (region["Name"], region["Type"]) == (name, "Face")
    assert info["AppliedToDimensions"] == {"W": 96, "H": 96, "Unit": "pixel"}
    assert region["Area"]["X"] * 96 == pytest.approx((face.box[0] + face.box[2]) / 2, abs=0.01)
