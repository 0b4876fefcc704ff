"""A gallery of 100,000 scanned faces: migrating it, listing it, and naming while it is listed.

The faces are random embeddings of 5,000 people with one real crop, written in gallery format 2.
The largest person has a twentieth of them, and the 200 largest are named.
"""

import hashlib
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
from common import DATA, MIEN, in_turns, print_table, timed

import mien
from mien._core.linalg import unit
from mien.archive import Archive
from mien.methods import get_method

FACES, PEOPLE, NAMED = 100_000, 5000, 200
PHOTO = next(DATA.glob("lfw/*/*.jpg"))
OLD_FORMAT = Path(__file__).parents[1] / "tests/fixtures/gallery-format-2.sqlite"


def write_old_gallery(path):
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(2, PEOPLE + 2)
    people = rng.choice(PEOPLE, FACES, p=weights / weights.sum()).tolist()
    noise = 0.06 * rng.standard_normal((FACES, 128), np.float32)
    vectors = unit(unit(rng.standard_normal((PEOPLE, 128), np.float32))[people] + noise)
    with mien.Gallery(method="neural") as gallery:
        crop = gallery.face_picture(Archive(gallery).scan(PHOTO)[0].faces[0].id)
    shutil.copyfile(OLD_FORMAT, path)
    with closing(sqlite3.connect(path)) as database, database:
        run = database.execute
        for table in ("faces", "people", "fit", "found_crops", "found", "groups", "photos"):
            run(f"DELETE FROM {table}")
        recipe = f"{get_method('neural').embedder.fingerprint}; MeanTemplates()"
        run("UPDATE method SET name = 'neural', recipe = ?", [recipe])
        for person in range(1, PEOPLE + 1):
            if person <= NAMED:
                run("INSERT INTO people VALUES (?1, 'p' || ?1, 'p' || ?1)", [person])
            named = person if person <= NAMED and person % 2 else None  # The others are guessed.
            run("INSERT INTO groups VALUES (?, 2, ?)", (person, named))
        enrolled = set()
        for face, (person, vector) in enumerate(zip(people, vectors, strict=True), 1):
            photo, box = (face + 1) // 2, [300 * (face % 2), 0, 300 * (face % 2) + 100, 120]
            name = f"/photos/{photo}.jpg".encode()
            digest = hashlib.sha256(name).digest()
            run("REPLACE INTO photos VALUES (?, ?2, '', 1, ?, ?2)", (photo, digest, name))
            place = json.dumps([box, [[30, 40], [70, 40]], True])
            run("INSERT INTO found VALUES (?, ?, ?, NULL, ?)", (face, photo, place, person + 1))
            run("INSERT INTO found_crops VALUES (?, ?, NULL, ?)", (face, vector.tobytes(), crop))
            if person < NAMED and person not in enrolled:
                enrolled.add(person)
                row = person + 1, digest, json.dumps(box), vector.tobytes()
                run("INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, NULL, x'')", row)


def migrate(path):
    listing = MIEN, "people", "list", "-g", path
    with subprocess.Popen(listing, stderr=subprocess.PIPE) as doomed:
        doomed.stderr.readline()  # It says that it is upgrading.
        time.sleep(2)
        doomed.kill()
    with closing(sqlite3.connect(path)) as database:
        questions = "PRAGMA user_version", "PRAGMA quick_check", "SELECT count(*) FROM found_crops"
        left = [database.execute(question).fetchone()[0] for question in questions]
    megabytes, run = path.stat().st_size // 10**6, timed(*listing)
    row = f"{megabytes} MB", "format {}, {}, {:,} faces".format(*left), f"{run.seconds:.1f} s"
    print_table(
        ("File", "After a kill", "The next run", "Its peak memory"), [(*row, f"{run.megabytes} MB")]
    )


def seconds(work, runs=5):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def listings(path, api):
    with mien.Gallery(path) as gallery:
        archive = Archive(gallery)
        most, usual = (len(archive.find(name)) for name in ("p1", "p20"))
        ways = {
            "The first 30 groups": (
                lambda: archive.groups(limit=30),
                "groups?limit=30",
                ("groups", "list", "--limit", 30),
            ),
            "All groups": (archive.groups, "groups", ("groups", "list")),
            f"`find`, {usual} photos": (
                lambda: archive.find("p20"),
                "find?name=p20",
                ("find", "p20"),
            ),
            f"`find`, {most} photos": (lambda: archive.find("p1"), "find?name=p1", ("find", "p1")),
        }

        def identify():
            api.post("identify", files={"file": PHOTO.read_bytes()}).raise_for_status()

        def slowdown(route):
            alone, running = seconds(identify, 41), [True]

            def keep_listing():
                while running:
                    api.get(route).raise_for_status()

            with ThreadPoolExecutor(1) as pool:
                pool.submit(keep_listing)
                beside = seconds(identify, 41)
                running.clear()
            return f"{beside / alone:.1f}x"

        def row(title):
            call, route, command = ways[title]
            times = seconds(call), seconds(lambda: api.get(route))
            (process,) = in_turns((MIEN, *command, "-g", path), runs=3)
            return title, *(f"{time:.3f} s" for time in (*times, process)), slowdown(route)

        identify()
        header = "Listing", "Python", "HTTP", "Whole command", "Time of `identify` meanwhile"
        print_table(header, map(row, ways))
        group = archive.groups(limit=1, offset=300)[0]
        changes = {
            "Name a group": lambda: archive.name(group.id, "New"),
            "Reject a face": lambda: archive.reject(group.faces[:1]),
            "Forget a person": lambda: gallery.forget("New"),
        }
        print_table(
            ("Change", "Python"), ((k, f"{seconds(f, 1):.2f} s") for k, f in changes.items())
        )


with tempfile.TemporaryDirectory() as folder:
    write_old_gallery(path := Path(folder, "people.mien"))
    migrate(path)
    serve = sys.executable, "-m", "mien", "serve", "-g", path, "--port", "0"
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            link = httpx.URL(server.stdout.readline().decode().strip())
            token = {"Authorization": f"Bearer {link.params['token']}"}
            with httpx.Client(
                base_url=link.join("/api"), headers=token, trust_env=False, timeout=60
            ) as api:
                listings(path, api)
        finally:
            server.terminate()
