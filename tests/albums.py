"""A small scanned library, made of the example photos, for the tests of browsing and reviewing."""

import sqlite3
from contextlib import closing
from pathlib import Path

from conftest import PEOPLE, VISITORS, side_by_side
from PIL import ExifTags, Image

import mien
from mien.archive import Archive
from mien.gallery.storage.groups import State

UNNAMED, GUESSED = ("s12", "s22", "s26"), ("s05", "s06")
DECISIONS = "people groups faces rejections separations tags former_names"


def save(picture, path, date):
    tags = Image.Exif()
    tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{date} 12:00:00"
    picture.save(path, exif=tags.tobytes())


def write_library(folder):
    """Three unnamed groups, two guessed ones, and a party of two strangers."""
    (photos := folder / "photos").mkdir()
    for name in UNNAMED:
        for month, photo in enumerate(sorted((PEOPLE / name).iterdir()), 1):
            save(Image.open(photo), photos / f"{name}-{month}.png", f"2021:{month:02}:01")
    for name in GUESSED:
        for month, photo in enumerate(sorted(VISITORS.glob(f"{name}-*")), 5):
            save(Image.open(photo), photos / photo.name, f"2022:{month:02}:01")
    strangers = (VISITORS / f"stranger-{name}-1.png" for name in ("s34", "s35"))
    save(side_by_side(*strangers), photos / "party.png", "2023:12:31")
    with mien.Gallery(folder / "library.mien", method="classic") as gallery:
        for person in sorted(PEOPLE.iterdir()):
            if person.name not in UNNAMED:
                gallery.enroll(person.name, person)
        reports = Archive(gallery).scan(photos)
        with gallery.changing():  # The page is under test here, and not the method's grouping.
            for name in (*UNNAMED, *GUESSED):
                faces = [r.faces[0].id for r in reports if Path(r.file).name.startswith(name)]
                gallery.store.groups.add(State.SETTLED, faces)
    return folder / "library.mien", photos


def enlarge(path, group, size):
    """Fill a group with copies of its first face, each in a photo of its own."""
    with closing(sqlite3.connect(path)) as database, database:
        run = database.execute
        first, count = run(
            "SELECT min(id), count(*) FROM faces WHERE in_group = ?", [group]
        ).fetchone()
        for _ in range(size - count):
            media = run("INSERT INTO media DEFAULT VALUES").lastrowid
            kept = "box, landmarks, quality, scanned, in_group"
            copy = f"INSERT INTO faces (media, {kept}) SELECT ?, {kept} FROM faces WHERE id = ?"
            ids = run(copy, (media, first)).lastrowid, first
            run("INSERT INTO crops SELECT ?, box, landmarks, jpeg FROM crops WHERE face = ?", ids)
            run("INSERT INTO embeddings SELECT ?, vector FROM embeddings WHERE face = ?", ids)


def rows(path):
    """Every decision and every guess. Whether a person's template is due again is neither."""
    with closing(sqlite3.connect(path)) as database:
        columns = {"people": "id, name, key"}
        return {
            table: database.execute(f"SELECT {columns.get(table, '*')} FROM {table}").fetchall()
            for table in DECISIONS.split()
        }
