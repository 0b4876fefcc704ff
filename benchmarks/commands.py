"""Every command and endpoint, on a small input and on a large one. Each is run once.

Usage: python commands.py [PART...], from galleries and tools.
"""

import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import endpoints
import inputs
from common import DATA, MIEN, photos_by_person, print_table, timed
from inputs import PHONE
from PIL import Image

import mien
from mien.archive import Archive

METHODS = ("neural", "robust", "classic")
LFW = photos_by_person("lfw/*/*.jpg")
MUCT = photos_by_person("muct/*/*.jpg")
FACES = [photos[0] for photos in LFW.values()]


@dataclass
class Scale:
    folder: Path
    people: Path
    visitors: Path
    phone: list
    crowd: Path
    clip: Path
    meeting: Path


def prepared(folder, people, visitors, phone, crowd, seconds, video, meeting):
    folder.mkdir()
    portraits = [Image.open(path) for path in sorted(DATA.glob("imm_frontal/*.jpg"))[::10]]
    together = inputs.crowd(FACES[:meeting], video)
    return Scale(
        folder,
        inputs.linked(dict(list(LFW.items())[:people]), folder / "people"),
        inputs.linked(dict(list(MUCT.items())[:visitors]), folder / "visitors"),
        inputs.saved_again(inputs.photos("imm_frontal/0[12]*.jpg", phone), PHONE, folder),
        inputs.as_from_a_camera(inputs.crowd(FACES[:crowd], PHONE), folder / "crowd.jpg"),
        inputs.clip(portraits[: seconds // 3], video, 3 * inputs.FPS, folder / "clip.mp4"),
        inputs.clip([together], video, seconds * inputs.FPS, folder / "meeting.mp4"),
    )


def cell(*arguments):
    run = timed(MIEN, *arguments)
    return f"{run.seconds:.2f} s, {run.megabytes} MB"


def gallery_commands(scale, method):
    """A row's title and its arguments. Each works on the gallery as the one before left it."""
    path, marked = scale.folder / f"{method}.mien", scale.folder / "marked"
    gallery, by, newcomer = ("-g", path), ("--method", method), list(MUCT.values())[-1][:3]
    yield "`enroll` 20 / 2,086 people", "enroll", scale.people, *gallery, *by
    yield "The same again", "enroll", scale.people, *gallery
    yield "`enroll` one more", "enroll", *newcomer, "--name", "New", *gallery
    yield "`identify` one photo", "identify", newcomer[0], *gallery
    yield "`identify` 7 / 69 people's photos", "identify", scale.visitors, *gallery
    yield "`identify` 5 / 50 photos of 12 MP", "identify", *scale.phone, *gallery
    yield "The same with `--draw`", "identify", *scale.phone, *gallery, "--draw", marked
    yield "`identify` 12 / 300 faces in 12 MP", "identify", scale.crowd, *gallery
    yield "`detect` the same", "detect", scale.crowd, *by
    yield "`verify` at 12 MP", "verify", *scale.phone[:2], *by
    yield "`watch` 3 s of 360p / 30 s of 1080p", "watch", scale.clip, *gallery
    yield "The same with `--draw`", "watch", scale.clip, *gallery, "--draw", marked / "clip.mp4"
    yield "`watch` 2 / 15 faces at once", "watch", scale.meeting, *gallery
    yield "`calibrate`", "calibrate", scale.visitors, *gallery, "--dry-run"
    yield "`group`", "group", scale.visitors, *gallery
    yield "The same again", "group", scale.visitors, *gallery
    yield "`groups list`", "groups", "list", *gallery
    with mien.Gallery(path) as opened:
        first, second, *_ = Archive(opened).groups()
        someone = opened.people()[0].name
    yield "`groups name`", "groups", "name", first.id, "Grouped", *gallery
    yield "`groups merge`", "groups", "merge", first.id, second.id, *gallery
    yield "`groups split`", "groups", "split", *second.faces, *gallery
    yield "`groups reject`", "groups", "reject", first.faces[0], *gallery
    yield "`find`", "find", "Grouped", *gallery
    yield "`people list`", "people", "list", *gallery
    yield "`people rename`", "people", "rename", "New", "Newer", *gallery
    yield "`people merge`", "people", "merge", "Newer", someone, *gallery
    yield "`people forget`", "people", "forget", someone, "--yes", *gallery
    yield "`rebuild`", "rebuild", *gallery


def tool_commands(scale):
    marked = shutil.copytree(scale.visitors, scale.folder / "landmarks", symlinks=True)
    for landmarks in DATA.glob("muct/*.csv"):
        (marked / landmarks.name).symlink_to(landmarks.resolve())
    model = "--model", scale.folder / "model.npz"
    picture = "-o", scale.folder / "picture.jpg", "--force"
    large = scale.folder.name == "large"
    photo = scale.phone[0] if large else min(scale.visitors.glob("*/*a-*"))
    for method in METHODS:
        evaluate = "evaluate", scale.visitors, "--method", method
        yield f"`evaluate` 7 / 69 people, `{method}`", *evaluate
    yield "The same with `--report`", *evaluate, "--report", scale.folder / "report.html"
    yield "`aam train` on their photos", "aam", "train", marked, "-o", model[1]
    yield "`aam fit` them", "aam", "fit", scale.visitors, *model
    yield "`aam relight` 0.3 / 12 MP", "aam", "relight", photo, *model, *picture
    yield "`aam turn` the same", "aam", "turn", photo, *model, *picture, "--yaw", 10
    yield "`aam modes`", "aam", "modes", *model, *picture
    cascade = DATA / "wider_val/images", "-o", scale.folder / "cascade.xml", "--stages", 5
    yield "`cascade train` 5 stages on their faces", "cascade", "train", scale.visitors, *cascade
    reproduce = "reproduce", "--data", DATA, "--only", "nnda"
    yield "`reproduce --only nnda`, 3 / 30 runs", *reproduce, "--runs", 30 if large else 3
    by = "--method", "neural"
    empty = inputs.without_faces(500 if large else 50, (2000, 1500), scale.folder)
    yield "`detect` 50 / 500 photos of 3 MP with no face", "detect", *empty, *by
    hard = inputs.dark_and_sideways(FACES[: 1000 if large else 100], scale.folder / "hard")
    yield "`embed` 100 / 1,000 dark faces that lie sideways", "embed", hard, "--json"
    copies = "-o", scale.folder / "blurred"
    yield "`blur` 7 / 69 people's photos", "blur", scale.visitors, *copies
    yield "`blur` 12 / 300 faces in 12 MP", "blur", scale.crowd, *copies
    yield "`blur` 3 s of 360p / 30 s of 1080p", "blur", scale.clip, *copies
    yield "`methods`", "methods"
    yield "`models list`", "models", "list"


def print_columns(header, columns):
    """Each column runs to its end before the next begins."""
    measured = [[(title, cell(*arguments)) for title, *arguments in rows] for rows in columns]
    print_table(header, ((row[0][0], *(c for _, c in row)) for row in zip(*measured, strict=True)))


def galleries(small, large):
    cases = [(scale, method) for method in METHODS for scale in (small, large)]
    header = [f"`{method}`, {scale.folder.name}" for scale, method in cases]
    print_columns(["Command", *header], (gallery_commands(*case) for case in cases))
    columns = [
        endpoints.measured(scale.folder / f"{method}.mien", scale.phone[0], MUCT)
        for scale, method in cases
    ]
    rows = ((title, *(column[title] for column in columns)) for title in columns[0])
    print_table(["Milliseconds: Python API / HTTP", *header], rows)


def tools(small, large):
    print_columns(["Command", "Small", "Large"], map(tool_commands, (small, large)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scales = (
            prepared(Path(temporary, "small"), 20, 7, 5, 12, 3, (640, 360), 2),
            prepared(Path(temporary, "large"), None, None, 50, 300, 30, (1920, 1080), 15),
        )
        for part in sys.argv[1:] or ("galleries", "tools"):
            {"galleries": galleries, "tools": tools}[part](*scales)
