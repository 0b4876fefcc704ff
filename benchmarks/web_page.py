"""The web page on a gallery of 100,000 scanned faces, timed in Chromium.

A quarter of the faces are strangers. The rest are random embeddings of 5,000 people, with one real
crop. The largest person has a twentieth of those. Of the 400 largest, the even ones are named, or
in every second case only guessed. The newest photos of the largest are JPEGs of 12 megapixels.
"""

import hashlib
import io
import json
import shutil
import sqlite3
import statistics
import tempfile
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from common import DATA, print_table
from endpoints import served
from PIL import Image
from playwright.sync_api import sync_playwright

import mien
from mien._core.linalg import unit
from mien.archive import Archive

FACES, PEOPLE, NAMED, REAL_PHOTOS, RUNS = 100_000, 5000, 200, 30, 5
PHOTO = min(DATA.glob("lfw/*/*.jpg"))
# Each resolves to the seconds until the frame after its condition holds.
CLOCK = """
window.until = (start, holds) => new Promise((done) => {
    const look = () => holds()
        ? setTimeout(() => done((performance.now() - start) / 1000)) : requestAnimationFrame(look);
    requestAnimationFrame(look);
});
window.isDrawn = (selector) => document.querySelector(selector) && [...document.images].every(
    (image) => image.naturalWidth || image.getBoundingClientRect().top > innerHeight);
window.timeMessage = () => {
    const message = document.querySelector("#message");
    message.replaceChildren();
    window.timed = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
        done(until(timeStamp, () => /[.]$/.test(message.querySelector("p")?.textContent)));
    }, { once: true, capture: true }));
};
"""


def write_faces(run, crop):
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(2, PEOPLE + 2)
    people = rng.choice(PEOPLE, FACES, p=weights / weights.sum())
    people[::4] = PEOPLE + np.arange(FACES // 4)
    centres = unit(rng.standard_normal((people.max() + 1, 128), np.float32))
    vectors = unit(centres[people] + 0.06 * rng.standard_normal((FACES, 128), np.float32))
    for person, size in enumerate(np.bincount(people).tolist(), 1):
        run("INSERT INTO groups (id, state) VALUES (?, ?)", (person, 2 if size > 1 else 1))
    for face, (person, vector) in enumerate(zip(people.tolist(), vectors, strict=True), 1):
        photo, left = (face + 1) // 2, 1500 * (face % 2) + 500
        if face % 2:
            name = f"/photos/{photo}.jpg".encode()
            digest, date = (
                hashlib.sha256(name).digest(),
                datetime(2010, 1, 1) + timedelta(photo / 10),
            )
            row = photo, digest, date.isoformat()
            run("INSERT INTO media (id, digest, taken_at) VALUES (?, ?, ?)", row)
            run("INSERT INTO locations VALUES (?, '', 1, ?, ?, '')", (digest, photo, name))
        run(
            "INSERT INTO faces (id, media, box, landmarks, quality, scanned, in_group) "
            "VALUES (?, ?, ?, '[[0, 0], [9, 0]]', 0.9, 1, ?)",
            (face, photo, json.dumps([left, 900, left + 900, 2000]), person + 1),
        )
        run("INSERT INTO crops VALUES (?, NULL, NULL, ?)", (face, crop))
        run("INSERT INTO embeddings VALUES (?, ?)", (face, vector.tobytes()))


def write_photos(run, folder):
    Image.open(PHOTO).resize((4000, 3000)).save(large := io.BytesIO(), "JPEG", quality=95)
    newest = "SELECT DISTINCT media FROM faces WHERE in_group = 1 ORDER BY media DESC LIMIT ?"
    for (photo,) in run(newest, [REAL_PHOTOS]).fetchall():
        (file := folder / f"{photo}.jpg").write_bytes(content := large.getvalue() + b"%d" % photo)
        run("UPDATE media SET digest = ? WHERE id = ?", (hashlib.sha256(content).digest(), photo))
        run("UPDATE locations SET path = ? WHERE media = ?", (bytes(file), photo))


def write_gallery(path):
    with mien.Gallery(path, method="neural") as gallery:
        archive = Archive(gallery)
        crop = gallery.face_picture(archive.scan(PHOTO)[0].faces[0].id)
        with closing(sqlite3.connect(path)) as database, database:
            for table in ("crops", "embeddings", "faces", "groups", "locations", "media"):
                database.execute(f"DELETE FROM {table}")
            write_faces(database.execute, crop)
            write_photos(database.execute, path.parent)
        with gallery.changing():
            for group in range(1, 2 * NAMED, 2):
                if group % 4 == 1:
                    faces = gallery.store.faces.in_groups([group])[:3]
                    gallery.move_faces([face.id for face in faces], f"p{group}")
                else:
                    archive.name(group, f"p{group}")


def row(title, times):
    return title, f"{statistics.median(times):.2f} s", f"{max(times):.2f} s"


def views(page, link):
    def opened(address, selector):
        page.goto("about:blank")
        page.goto(f"{link}#{address}", wait_until="commit")
        return page.evaluate("(selector) => until(0, () => isDrawn(selector))", selector)

    def reached(address, selector):
        opened("scan", "main h1")
        script = """([address, selector]) => {
            location.hash = address;
            return until(performance.now(), () => isDrawn(selector));
        }"""
        return page.evaluate(script, [address, selector])

    def photo(place):
        opened("person/1", ".face")
        script = """(place) => {
            document.querySelectorAll(".face")[place].click();
            return until(performance.now(), () => isDrawn(".viewer .mark"));
        }"""
        return page.evaluate(script, place)

    for title, *where in (
        ("Identify", "identify", ".drop"),
        ("People", "people", ".person"),
        ("People, Check", "people/check", ".tabs"),
        ("The largest person's faces", "person/1", ".face"),
        ("Their photos", "person/1/photos", ".face"),
        ("Review, Groups", "review", ".face"),
        ("Review, Guesses", "review/guesses", ".face"),
        ("Review, Lone faces", "review/lone", ".face"),
    ):
        within, fresh = ([way(*where) for _ in range(RUNS)] for way in (reached, opened))
        yield *row(title, within), row(title, fresh)[1]
    yield *row("A photo", [photo(place) for place in range(RUNS)]), ""


def corrections(page, link):
    def timed(key):
        page.wait_for_timeout(300)
        page.evaluate("timeMessage()")
        page.keyboard.press(key)
        seconds = page.evaluate("timed")
        assert not page.locator(".failed").count(), page.locator("#message").inner_text()
        return seconds

    def select(selector, count):
        for place in range(count):
            page.locator(f"{selector}:visible").nth(place).press(" ")

    def type_name(name):
        page.keyboard.press("n")
        page.keyboard.type(name)

    def card(place):
        page.locator(".card:visible").nth(place).focus()

    def press(label):
        page.get_by_role("button", name=label, exact=True).click()

    def rename():
        press("Rename")
        page.keyboard.type("New")

    def merge():
        press("Merge into…")
        page.keyboard.type("p7\n")
        page.get_by_role("button", name="Merge", exact=True).focus()

    for title, address, key, *steps in (
        ("Name the largest unnamed group", "review", "Enter", (card, 0), (type_name, "New")),
        ("Merge the two largest", "review", "Enter", (select, ".card", 2), (press, "Merge")),
        ("Split off 10 faces", "review", "g", (select, ".face", 10)),
        ("Name a lone face", "review/lone", "Enter", (select, ".face", 1), (type_name, "New")),
        ("Accept the fifth largest guess", "review/guesses", "y", (card, 4)),
        ("Accept the largest guess", "review/guesses", "y", (card, 0)),
        ("Refuse the largest guess", "review/guesses", "x", (card, 0)),
        ("Take 10 faces from the largest person", "person/1", "x", (select, ".face", 10)),
        ("Move 10 of theirs", "person/1", "Enter", (select, ".face", 10), (type_name, "p3")),
        ("Rename them", "person/1", "Enter", (rename,)),
        ("Merge two people", "person/2", "Enter", (merge,)),
    ):
        done, undone = [], []
        for _ in range(RUNS):
            page.goto("about:blank")
            page.goto(f"{link}#{address}")
            for step, *arguments in steps:
                step(*arguments)
            done.append(timed(key))
            page.locator("main").focus()
            undone.append(timed("u"))
        yield *row(title, done), row(title, undone)[1]
    for title, verb, step in (
        ("Remove a face", "Remove", lambda: select(".face", 1)),
        ("Forget a person", "Forget", lambda: None),
    ):
        page.goto(f"{link}#person/3")
        step()
        press(verb)
        page.locator("dialog").get_by_role("button", name=verb).focus()
        yield *row(title, [timed("Enter")]), ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_gallery(path := Path(folder, "people.mien"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.add_init_script(CLOCK)
        with served(path) as (_, link):
            header = "First view", "Median", "Slowest", "With loading the page"
            print_table(header, views(page, link.geturl()))
            header = "Correction", "Median", "Slowest", "Its undo"
            print_table(header, corrections(page, link.geturl()))
