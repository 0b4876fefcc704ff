"""Names that a scan learns from face tags.

200 held-out LFW people have one tagged photo each, in one folder with their other photos and with
500 strangers. The tag is a box in the middle of the photo, where LFW has its subject, and goes in
turn into a sidecar, into the photo, and into Microsoft's regions. A face that is missed counts as
not named. Then all their photos are tagged, one in 20 wrongly, and a new gallery scans them.
"""

import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from common import held_out, nearest_to, percent, print_table

import mien
from mien.archive import Archive

PEOPLE, STRANGERS, CENTRE, WRONG_EVERY = 200, 500, (125, 125), 20
MWG = "-RegionInfo={{RegionList=[{{Name={},Type=Face,Area={{X=.5,Y=.5,W=.45,H=.5}}}}]}}"
MICROSOFT = "-RegionInfoMP={{Regions=[{{PersonDisplayName={},Rectangle=.275|, .25|, .45|, .5}}]}}"


def tag(photos):
    """ExifTool writes the tags, in one run."""
    jobs = []
    for number, (photo, name) in enumerate(photos.items()):
        regions = (MWG, MWG, MICROSOFT)[number % 3].format(name)
        place = ("-overwrite_original",) if number % 3 else ("-o", f"{photo}.xmp")
        jobs += [regions, *place, str(photo), "-execute"]
    arguments = "\n".join(jobs[:-1])
    subprocess.run(
        ["exiftool", "-@", "-", "-common_args", "-q"], input=arguments.encode(), check=True
    )


def scan(folder):
    """The name of each photo's subject, and those of the names that are no guess."""
    with mien.Gallery() as gallery:
        reports = Archive(gallery).scan(folder)
    faces = {Path(report.file): nearest_to(CENTRE, report.faces) for report in reports}
    names = {photo: face and face.name for photo, face in faces.items()}
    return names, {photo: face.name for photo, face in faces.items() if face and face.confirmed}


def measure(folder):
    people, strangers = held_out(PEOPLE)
    truth, tagged = {}, {}
    for name, photos in [*people.items(), (None, strangers[:STRANGERS])]:
        copies = [folder / f"{len(truth) + len(tagged) + n:04}.jpg" for n in range(len(photos))]
        for photo, copy in zip(photos, copies, strict=True):
            shutil.copyfile(photo, copy)
        tagged |= {copies.pop(0): name} if name else {}
        truth |= dict.fromkeys(copies, name)
    tag(tagged)
    names, learnt = scan(folder)
    others = [(names[photo], name) for photo, name in truth.items() if name]
    yield "Tags learnt", percent([learnt.get(photo) == name for photo, name in tagged.items()])
    yield "Their other photos named", percent([given == name for given, name in others])
    yield "Named as someone else", percent([given not in (None, name) for given, name in others])
    yield "Strangers named", percent([bool(names[p]) for p, name in truth.items() if not name])

    right = {photo: name for photo, name in truth.items() if name}
    rng = random.Random(0)
    wrong = {
        photo: rng.choice([name for name in people if name != right[photo]])
        for photo in list(right)[::WRONG_EVERY]
    }
    tag(right | wrong)
    learnt = scan(folder)[1]
    kept = [learnt.get(p) == name for p, name in (tagged | right).items() if p not in wrong]
    yield "With all tagged: right tags learnt", percent(kept)
    yield "Wrong tags learnt", percent([learnt.get(p) == name for p, name in wrong.items()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["What", "Result"], measure(Path(scratch)))
