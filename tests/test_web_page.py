"""The web page in a real browser, driven as a user drives it. One server does for most tests."""

import io
import re
import shutil
import sqlite3
import threading
from contextlib import closing

import av
import numpy as np
import pillow_heif
import pytest
import uvicorn
from albums import enlarge, rows, write_library
from conftest import PEOPLE, VISITORS, require, side_by_side
from fastapi import FastAPI
from PIL import ExifTags, Image
from playwright.sync_api import expect, sync_playwright
from serving import TOKEN, served

import mien
from mien.archive import Archive
from mien.archive.browsing import Library
from mien.web import create_app

S06, STRANGER = (VISITORS / f"{name}.png" for name in ("s06-6", "stranger-s40-1"))
# The camera opens when the test lets it, and every stream that it gives is kept.
SLOW_CAMERA = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
window.streams = [];
const allowed = new Promise((resume) => { window.allowCamera = resume; });
navigator.mediaDevices.getUserMedia = (wish) =>
    allowed.then(() => open(wish)).then((stream) => streams.push(stream) && stream);
undefined
"""
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    require(chromium := shutil.which("chromium"), "needs chromium")
    film = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    side_by_side(S06, STRANGER).convert("RGB").save(film, "JPEG", quality=95)
    camera = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    camera.append(f"--use-file-for-fake-video-capture={film}")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=chromium, args=[*camera, "--disable-quic"]
        )
        yield launched.new_context()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    original, _ = write_library(folder := tmp_path_factory.mktemp("library"))
    with served(path := shutil.copy(original, folder / "served.mien")) as link:
        yield original, path, link


@pytest.fixture
def gallery(site):
    """The served gallery, as it was at first."""
    original, path, _ = site
    with closing(sqlite3.connect(original)) as source, closing(sqlite3.connect(path)) as target:
        with source:  # Or the server would go on with the index of an earlier test.
            source.execute("UPDATE gallery SET revision = revision + 10000")
        source.backup(target)
    with mien.Gallery(path) as opened:
        yield opened


@pytest.fixture
def visit(browser, site, gallery):
    """Opens a tab. None may have an error in a script, or load anything from elsewhere."""
    faults, requests = [], []

    def opened(screen="", link=site[2], width=1000):
        page = browser.new_page()
        page.set_viewport_size({"width": width, "height": 760})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{link}#{screen}")
        return page

    yield opened
    for page in browser.pages:
        page.close()
    assert not faults
    assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in requests)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def visible(within, selector):
    return within.locator(f"{selector}:visible")


def says(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def save_name(within, name):
    within.get_by_label("Name", exact=True).fill(name)
    within.get_by_label("Name", exact=True).press("Enter")


def choose(page, photo):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a photo").click()
    chooser.value.set_files(photo)


def go(page, *links):
    for name in links:
        page.get_by_role("link", name=name).click()


def names(page):
    return page.locator(".choice strong")


def groups(gallery):
    return Library(gallery).groups(False, "", 99, "").items


def is_drawn(image):
    expect(image).not_to_have_js_property("naturalWidth", 0)


def test_the_picked_face_is_the_one_that_is_enrolled(visit, gallery, tmp_path):
    side_by_side(S06, STRANGER, scales=(2, 1.2)).save(photo := tmp_path / "party.png")
    page = visit()
    page.evaluate(
        """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "party.png"));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        list(photo.read_bytes()),
    )
    expect(names(page)).to_have_text(["s06", "Unknown"])
    expect(page.get_by_label("Name", exact=True)).to_have_count(0)
    page.locator(".mark").first.click()
    save_name(page, "<b>x</b>")
    expect(page.locator("dialog")).to_contain_text("plainly s06")
    button(page, "Cancel").click()
    page.locator(".mark").last.click()
    save_name(page, "<b>x</b>")
    expect(names(page)).to_have_text(["s06", "<b>x</b>"])
    assert gallery.faces("<b>x</b>")[0].box[0] > 240
    save_name(page, "<b>x</b>")
    says(page, "enrolled already, so nothing has changed")
    save_name(page, "unknown")
    says(page, "Nothing was enrolled")
    assert page.locator("b").count() == 0


def test_every_format_is_shown_upright_with_its_box_on_the_face(visit, tmp_path):
    picture, page = side_by_side(S06).convert("RGB"), visit()
    (tags := Image.Exif())[ExifTags.Base.Orientation] = 6
    picture.rotate(90, expand=True).save(tmp_path / "turned.webp", exif=tags, lossless=True)
    pillow_heif.from_pillow(picture).save(tmp_path / "a.heic", quality=95)
    picture.save(tmp_path / "a.tiff")
    picture.convert("L").save(tmp_path / "a.pgm")
    for name in ("turned.webp", "a.heic", "a.tiff", "a.pgm"):
        choose(page, {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
        expect(page.locator("main")).to_contain_text("Not a photo")
        choose(page, tmp_path / name)
        expect(names(page)).to_have_text(["s06"])
        is_drawn(image := page.locator(".frame img"))
        whole, mark = image.bounding_box(), page.locator(".mark").bounding_box()
        centre = [
            (mark[start] + mark[side] / 2 - whole[start]) / whole[side]
            for start, side in (("x", "width"), ("y", "height"))
        ]
        assert centre == pytest.approx([89 / 240, 125 / 300], abs=0.08)
        assert whole["width"] / whole["height"] == pytest.approx(240 / 300, rel=0.01)


def test_a_crowd_has_labels_that_are_apart_and_tell_weak_from_strong(visit, tmp_path):
    Image.new("L", (600, 2400)).save(photo := tmp_path / "tall.png")
    faces = [
        {"box": [300 * n, 0, 300 * n + 295, 300], "name": "Wolfeschlegelstein " * 3, "score": score}
        | {"threshold": 0.45}
        for n, score in enumerate((0.5, 0.99))
    ]
    page = visit()
    page.route("**/api/identify", lambda route: route.fulfill(json={"faces": faces}))
    choose(page, photo)
    expect(page.locator(".choice small")).to_have_text(["Weak match, 0.50", "Strong match, 0.99"])
    first, second = page.locator(".mark").all()
    expect(first).to_have_css("border-style", "dashed")
    expect(second).to_have_css("border-style", "solid")
    left, right = (mark.locator(".tag").bounding_box() for mark in (first, second))
    assert left["x"] + left["width"] <= right["x"]
    whole = page.locator(".frame img").bounding_box()
    assert whole["height"] / whole["width"] == pytest.approx(4, rel=0.01)


def test_a_forgotten_person_leaves_no_picture_and_no_name(visit, gallery):
    page = visit()
    choose(page, S06)
    expect(names(page)).to_have_text(["s06"])
    go(page, "People")
    is_drawn(cover := page.locator(".person", has_text="s06").locator("img"))
    old = cover.get_attribute("src")
    go(page, "s06")
    button(page, "Forget").click()
    expect(page.locator("dialog")).to_contain_text("4 enrolled faces and 2 scanned faces")
    button(page.locator("dialog"), "Forget").click()
    expect(page.locator(".person")).to_have_count(6)
    go(page, "Identify")
    expect(names(page)).to_have_text(["Unknown"])
    gallery.enroll("s06", S06, force=True)
    choose(page, S06)
    expect(names(page)).to_have_text(["s06"])
    gallery.rename("s06", "Bea")
    choose(page, S06)
    expect(names(page)).to_have_text(["Bea"])
    gallery.rename("Bea", "s06")
    go(page, "People")
    is_drawn(cover)
    assert cover.get_attribute("src") != old


def test_a_face_before_the_camera_is_named_on_a_still(visit):
    page = visit()
    page.evaluate(SLOW_CAMERA)
    page.evaluate("allowCamera()")
    button(page, "Use the camera").dblclick()
    expect(names(page)).to_have_text(["s06", "Unknown"])
    button(page, "Stop the camera").click()
    assert page.evaluate("streams.map((stream) => stream.active)") == [False]
    button(page, "Use the camera").click()
    button(page, "Take a photo to name someone").click()
    expect(page.locator(".frame img")).to_be_visible()
    page.locator(".mark").last.click()
    page.keyboard.type("Ad")
    assert page.evaluate("streams.map((stream) => stream.active)") == [False, False]
    page.keyboard.type("a\n")
    expect(names(page)).to_have_text(["s06", "Ada"])


def test_the_camera_stays_off_if_the_screen_changes_while_it_opens(visit):
    page = visit()
    page.evaluate(SLOW_CAMERA)
    button(page, "Use the camera").click()
    go(page, "People")
    expect(page.locator(".person")).to_have_count(7)
    assert page.evaluate(
        """async () => {
            allowCamera();
            while (!streams.length) await new Promise((resume) => setTimeout(resume, 10));
            return streams.every((stream) => !stream.active);
        }"""
    )
    go(page, "Identify")
    missing = "Promise.reject(new DOMException('Requested device not found', 'NotFoundError'))"
    page.evaluate(f"() => {{ navigator.mediaDevices.getUserMedia = () => {missing}; }}")
    button(page, "Use the camera").click()
    expect(page.locator("main")).to_contain_text("No camera was found")


def test_a_persons_faces_are_seen_by_date_moved_and_removed(visit, gallery):
    page = visit("people")
    expect(page.locator(".person")).to_have_count(7)
    page.keyboard.type("/S05")
    expect(page.locator(".person")).to_have_text(["s056 faces"])
    go(page, "s05")
    expect(page.locator(".month h2")).to_have_text(["June 2022", "May 2022", "No date"])
    faces = visible(page, ".face")
    faces.first.locator(".tick").click()
    button(page, "Move to…").click()
    save_name(page.locator("dialog"), "s10")
    says(page, "Named 1 face s10")
    expect(page.locator(".about")).not_to_contain_text("6 faces")
    faces.last.click()
    expect(page.locator(".viewer")).to_contain_text("only its crop is kept")
    is_drawn(page.locator(".lone-crop"))
    button(page, "Close").click()
    expect(faces.last).to_be_focused()
    keys(page, " ", "Delete", "Enter")
    assert gallery.erasure("s05").enrolled == 4  # Enter alone cancels.
    keys(page, "Delete", "Tab", "Enter")
    expect(faces).to_have_count(4)
    assert [gallery.erasure(name).enrolled for name in ("s05", "s10")] == [3, 5]
    keys(page, "u")
    says(page, "nothing to undo")
    go(page, "People")
    page.get_by_label("Search").fill("s06")
    go(page, "s06", "Photos")
    expect(page.locator(".whole")).to_be_visible()
    expect(faces.first.locator("img")).to_have_js_property("naturalHeight", 112)


def test_renaming_changes_case_and_offers_to_merge(visit, gallery):
    before, page = rows(gallery.store.label), visit("people")
    go(page, "s05")
    for name, words in (("S05", "Renamed s05 to S05"), ("s06", "Merged S05 into s06")):
        button(page, "Rename").click()
        page.keyboard.type(f"{name}\n")
        if name == "s06":
            button(page, "Merge").click()
        says(page, words)
        expect(page.locator("h1")).to_have_text(name)
    expect(page.locator(".about")).to_contain_text("faces")
    assert len(gallery.people()) == 6
    button(page, "Undo").click()
    button(page, "Undo more").click()
    says(page, "Undone: Renamed")
    assert rows(gallery.store.label) == before
    go(page, "Review")
    save_name(page.locator(".card").first, "S05")
    says(page, "Named 4 faces s05.")


def test_what_the_check_finds_is_put_right(visit, gallery):
    gallery.move_faces([misfiled := gallery.faces("s16")[0].id], "s05")
    findings = [
        {"kind": "misfiled", "name": "s05", "face": misfiled, "other": "s16"},
        {"kind": "duplicate", "name": "s11", "face": None, "other": "s10"},
    ]
    page = visit("people")
    page.route("**/api/people/check?*", lambda route: route.fulfill(json=findings))
    go(page, "Check")
    button(page, "Keep the name s11").click()
    says(page, "Merged s10 into s11")
    button(page, "Move to s16").click()
    expect(page.get_by_text("Nothing looks wrong")).to_be_visible()
    assert misfiled in [face.id for face in gallery.faces("s16")]
    keys(page, "u")
    expect(page.get_by_text("filed under s05")).to_be_visible()
    expect(page.get_by_text("Nothing looks wrong")).to_be_hidden()


def test_a_large_group_is_corrected_by_keyboard_in_its_place(visit, gallery):
    enlarge(gallery.store.label, groups(gallery)[0].id, 531)
    before, page = rows(gallery.store.label), visit("review")
    card = page.locator(".card").first
    faces = visible(card, ".face")
    for count in (132, 252, 372, 492):
        button(card, "More faces").press("Enter")
        expect(faces).to_have_count(count)
    expect(page.locator(".card .face[tabindex='0']")).to_have_count(3)
    faces.nth(400).focus()
    place, following = page.evaluate("scrollY"), faces.nth(403).get_attribute("data-face")
    keys(page, "Shift+ArrowRight", "Shift+ArrowRight", "x")
    says(page, "Took out 3 faces")
    expect(faces).to_have_count(489)
    expect(card).to_contain_text("528 faces")
    expect(page.locator(":focus")).to_have_attribute("data-face", following)
    assert page.evaluate("scrollY") == place > 1000
    keys(page, "Control+z")
    expect(faces).to_have_count(492)
    assert rows(gallery.store.label) == before

    page.keyboard.type("nAda\n")
    says(page, "Named 531 faces Ada")
    expect(visible(page, ".card").first.get_by_label("Name")).to_be_focused()
    go(page, "People")
    expect(page.locator(".person").first).to_contain_text("531 faces")
    go(page, "Ada", "Groups")
    button(page, "Clear the name").click()
    says(page, "Cleared the name of 531 faces")
    assert "Ada" not in [person.name for person in gallery.people()]


def test_ticks_and_typed_names_outlast_other_work(visit, gallery):
    enlarge(gallery.store.label, large := groups(gallery)[0].id, 40)
    spare = [face.id for face in Library(gallery).faces_in(large, 99, "").items[10:]]
    for start in range(0, 24, 2):
        Archive(gallery).split(spare[start : start + 2])
    page = visit("review")
    cards = visible(page, ".card")
    cards.nth(0).get_by_label("Name").fill("Half typ")
    cards.nth(0).locator(".face .tick").first.click()
    cards.nth(2).get_by_label("Select the group").click()
    save_name(cards.nth(1), "Ada")
    says(page, "Named 4 faces Ada")
    for count in (9, 14):
        page.mouse.wheel(0, 9999)
        expect(cards.nth(count - 1)).to_be_attached()
    expect(cards.first.get_by_label("Name")).to_have_value("Half typ")
    expect(page.locator(".bar")).to_contain_text(["1 face selected", "1 group selected"])

    cards.nth(3).get_by_label("Select the group").click(modifiers=["Shift"])
    button(page, "Merge").click()
    expect(page.locator("dialog img")).to_have_count(3)
    button(page.locator("dialog"), "Merge").click()
    expect(cards.nth(1)).to_contain_text("8 faces")
    expect(cards).to_have_count(12)
    button(page, "Undo").click()
    expect(cards).to_have_count(14)
    expect(cards.nth(1)).to_contain_text("4 faces")
    button(page, "Split off").click()
    expect(cards.nth(1)).to_contain_text("1 face")

    cards.first.get_by_label("Select the group").click()
    page.get_by_label("Search").fill("S26-")
    expect(cards).to_have_count(1)
    expect(visible(page, ".bar")).to_have_count(0)


def test_guesses_are_accepted_once_and_refused(visit, gallery):
    page = visit("review/guesses")
    cards = visible(page, ".card")
    expect(cards.locator("h2")).to_have_text(["Is this s05?", "Is this s06?"])
    button(cards.first, "Accept").dblclick(delay=150)
    says(page, "Accepted s05")
    expect(cards.locator("h2")).to_have_text(["Is this s06?"])
    keys(page, "x")
    expect(page.get_by_text("No guesses wait")).to_be_visible()
    confirmed = [[face.confirmed for face in gallery.faces(name)] for name in ("s05", "s06")]
    assert confirmed == [[True] * 6, [True] * 4]


def test_a_lone_face_opens_its_photo_and_is_named_there(visit, gallery):
    page = visit("review/lone")
    faces = visible(page, ".face")
    expect(faces).to_have_count(2)
    box = faces.first.bounding_box()
    page.mouse.move(box["x"] + 50, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 62, box["y"] + 58, steps=4)
    page.mouse.up()
    expect(page.locator(".caption")).to_contain_text("party.pngDecember 31, 2023")
    assert page.url.endswith("#review/lone")
    expect(page.locator(".mark")).to_have_count(2)
    page.keyboard.type("nAda\n")
    expect(names(page)).to_have_text(["Unknown", "Ada"])
    page.go_back()
    expect(page.locator(".viewer")).to_have_count(0)
    expect(faces).to_have_count(1)
    expect(faces.first).to_be_focused()
    assert gallery.faces("Ada")[0].box[0] > 240


def test_an_older_tab_overwrites_nothing(visit, gallery):
    older, newer = visit("review"), visit("review")
    expect(older.locator(".card")).to_have_count(3)
    save_name(newer.locator(".card").first, "Ada")
    says(newer, "Named 4 faces Ada")
    save_name(older.locator(".card").first, "Bea")
    says(older, "has been named Ada since")
    older.locator(".face .tick").first.click()
    button(older, "Not this person").click()
    says(older, "This face has been named Ada since")
    button(older, "Refresh").click()
    expect(older.locator(".card")).to_have_count(2)
    gallery.rename("Ada", "Cleo")
    keys(newer, "Control+z")
    says(newer, "cannot be undone")
    assert len(gallery.faces("Cleo")) == 4


def test_waiting_a_stopped_server_and_an_old_link_have_words(visit, site):
    page, held = visit("scan"), []
    expect(page.locator("main")).to_contain_text("--photos DIR")
    page.route("**/api/library/groups?*", lambda route: held.append(route))
    with page.expect_request("**/api/library/groups?*"):
        go(page, "Review")
    expect(page.locator("main")).to_have_text("Loading…")
    held[0].abort("connectionrefused")
    expect(page.locator("main")).to_contain_text("The server does not answer")
    page.route("**/api/library/people?*", lambda route: route.fulfill(status=401))
    go(page, "People")
    expect(page.locator("main")).to_contain_text("This link no longer works")
    old = visit(link=site[2].copy_set_param("token", "old"))
    expect(old.locator("h1")).to_have_text("This link no longer works")


def test_every_screen_fits_a_phone(visit, gallery):
    gallery.rename("s05", "W" * 60)
    page = visit(width=390)
    choose(page, S06)
    for screen, part in {
        "identify": ".mark",
        "people": ".person",
        "person/1": ".face",
        "review": ".card",
        "review/guesses": ".card h2",
        "review/lone": ".month",
        "api": "#endpoints",
    }.items():
        page.evaluate("(screen) => { location.hash = screen; }", screen)
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390, screen
    tabs = [tab.bounding_box()["y"] for tab in page.locator("header a").all()]
    assert len(set(tabs)) == 1


def test_the_page_works_under_a_prefix(visit, gallery):
    (app := FastAPI()).mount("/faces", create_app(gallery, token=TOKEN))
    config = uvicorn.Config(app, host="127.0.0.1", port=0, log_level="warning", ws="none")
    with config.bind_socket() as listener:
        listener.listen()
        server, root = uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}/faces"
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            is_drawn(visit("people", f"{root}?token={TOKEN}").locator(".person img").first)
            endpoints = visit(link=f"{root}/docs?token={TOKEN}").locator("#endpoints")
            expect(endpoints).to_contain_text(re.compile("POST /api/identify.*: file"))
        finally:
            server.should_exit = True
            thread.join()


def test_a_scan_is_started_from_an_empty_gallery_and_shows_a_videos_frame(visit, tmp_path):
    photos, clips = shutil.copytree(PEOPLE / "s12", tmp_path / "photos"), tmp_path / "clips"
    (photos / "broken.jpg").write_bytes(b"\xff\xd8")
    clips.mkdir()
    with av.open(clips / "visit.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=240, height=300)
        scene = np.asarray(side_by_side(S06).convert("RGB"))
        for step in range(30):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene * (step >= 20))))
        container.mux(stream.encode())
    options = "--method", "classic", "--photos", photos, "--photos", clips
    with served(tmp_path / "new.mien", *options) as link:
        page = visit("people", link)
        expect(page.locator("main")).to_contain_text("Nobody has a name yet")
        go(page, "Scan")
        button(page, "Scan now").dblclick()
        expect(page.locator("progress")).to_be_visible()
        expect(page.locator("main")).to_contain_text("5 faces in 5 files")
        expect(page.locator(".failures")).to_contain_text("broken.jpg")
        go(page, "Review the faces", "Lone faces")
        page.locator(".face", has_text="0:02").click()
        expect(page.locator(".caption")).to_contain_text("at 0:02")
        shown = Image.open(io.BytesIO(page.locator(".frame img").screenshot()))
        assert np.median(shown) == pytest.approx(60, abs=10)  # The first frames are black.
        keys(page, "Escape")
        expect(page.locator(".viewer")).to_have_count(0)
        for number in range(100):
            Image.open(S06).rotate(number / 50).save(photos / f"more-{number}.png")
        go(page, "Scan")
        button(page, "Scan now").click()
        expect(page.locator("progress")).to_be_visible()
    # The server has stopped cleanly in the middle of that scan.
    go(page, "People")
    expect(page.locator("main")).to_contain_text("The server does not answer")
