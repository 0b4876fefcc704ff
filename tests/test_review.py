"""Browsing, correcting and undoing, below the web page."""

import gc
import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
from albums import enlarge, rows, write_library
from conftest import PEOPLE, VISITORS, run
from PIL import Image

import mien
from mien._core.linalg import unit
from mien.archive import Archive
from mien.archive.browsing import Library
from mien.archive.review import Review
from mien.errors import GalleryError, NotFoundError, VideoError
from mien.gallery import guesses
from mien.gallery.storage.journal import Journal
from mien.media.video.files import read_file
from mien.media.video.seeking import frame_at


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_library(tmp_path_factory.mktemp("library"))[0]


@pytest.fixture
def path(original, tmp_path):
    return Path(shutil.copy(original, tmp_path))


@pytest.fixture
def gallery(path):
    with mien.Gallery(path) as opened:
        yield opened


def groups(gallery, guessed=False):
    return Library(gallery).groups(guessed, "", 1000, "").items


def shown(faces):
    return {face.id: face.name for face in faces}


def any_correction(gallery, review, rng):
    """One that the page might offer in the gallery's present state."""
    library = Library(gallery)

    def some(items, most=2):
        return [items[place] for place in rng.permutation(len(items))[: rng.integers(most) + 1]]

    def names(chosen):
        return {group.id: group.name for group in chosen}

    person, other = rng.choice(library.people(), 2)
    unnamed, guessed = groups(gallery), groups(gallery, guessed=True)
    theirs = library.faces_of(person.id, False, 50, "").items
    lone = library.lone_faces("", 50, "").items
    faces = some([theirs, lone, *(group.faces.items for group in some(unnamed + guessed))], 1)[0]
    named, name = library.groups_of(person.id, 9, "").items, [other.name, f"n{rng.integers(99)}"]
    name, faces = name[rng.integers(2)], shown(some(faces, 4))
    return [
        lambda: review.name_groups([group.id for group in some(unnamed + guessed)], name),
        lambda: review.judge_guesses(names(some(guessed)), accept=True),
        lambda: review.judge_guesses(names(some(guessed)), accept=False),
        lambda: review.clear_names(names(named)),
        lambda: review.merge_groups([group.id for group in some(unnamed, 3)]),
        lambda: review.name_faces(faces, name),
        lambda: review.reject_faces(faces),
        lambda: review.split_faces(faces),
        lambda: review.rename_person(person.name, name),
        lambda: review.merge_people(person.name, other.name),
    ][rng.integers(10)]()


def corrections(gallery, review, seed, tries):
    """Each that succeeds, with the rows before it. One that is refused must change nothing."""
    rng, path = np.random.default_rng(seed), gallery.store.label
    for _ in range(tries):
        before = rows(path)
        try:
            yield any_correction(gallery, review, rng), before
        except mien.MienError:
            assert rows(path) == before


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_corrections_is_undone_step_by_step(gallery, path, seed):
    review, photo = Review(gallery), VISITORS / "s05-5.png"
    answer = gallery.identify(photo)
    done = list(corrections(gallery, review, seed, 20))
    assert len(done) > 7
    for correction, before in reversed(done):
        review.history.undo(correction.undo)
        assert rows(path) == before
    assert gallery.identify(photo) == answer


def test_undo_restores_a_tag_and_a_name_that_was_had_before(gallery, path):
    review, (face, *_) = Review(gallery), groups(gallery)[0].faces.items
    gallery.move_faces([face.id], "Ada")
    with gallery.changing():
        gallery.store.tags.note(face.id, "Ada", "a.jpg", in_force=True)
    gallery.rename("s05", "Carl")
    gallery.rename("s06", "s05")
    before = rows(path)
    done = review.name_faces({face.id: "Ada"}, "Bea"), review.rename_person("s05", "Dora")
    for correction in done:
        review.history.undo(correction.undo)
    assert rows(path) == before


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda gallery, group, other: gallery.rename("Ada", "Bea"),
        lambda gallery, group, other: Archive(gallery).name(other.id, "Ada"),
        lambda gallery, group, other: gallery.move_faces([other.faces.items[0].id], "Ada"),
        lambda gallery, group, other: Archive(gallery).reject([group.faces.items[0].id]),
        lambda gallery, group, other: gallery.merge("Ada", "s05"),
    ],
)
def test_undo_refuses_to_overwrite_a_later_change(gallery, path, meanwhile):
    review, (group, other, _) = Review(gallery), groups(gallery)
    correction = review.name_groups([group.id], "Ada")
    with mien.Gallery(path) as second:
        meanwhile(second, group, other)
    before = rows(path)
    with pytest.raises(GalleryError, match="changed since"):
        review.history.undo(correction.undo)
    assert rows(path) == before


def test_undo_puts_no_face_back_into_a_group_that_has_been_named(gallery):
    review, (group, other, _) = Review(gallery), groups(gallery)
    taken = [review.reject_faces(shown(each.faces.items[:1])) for each in (group, other)]
    review.name_groups([group.id], "Ada")
    with pytest.raises(GalleryError, match="changed since"):
        review.history.undo(taken[0].undo)
    review.history.undo(taken[1].undo)
    assert Library(gallery).group(other.id).size == other.size


@pytest.mark.parametrize("elsewhere", [False, True])
def test_forgetting_leaves_no_record(gallery, path, elsewhere):
    review = Review(gallery)
    correction = review.rename_person("s05", "Zebedee")
    if elsewhere:
        run("people", "forget", "Zebedee", "-g", path, "--yes")
        review.history.heed_erasures()
    else:
        review.forget("Zebedee")
    gc.collect()
    journals = [each for each in gc.get_objects() if type(each) is Journal]
    assert "Zebedee" not in str([journal.changes() for journal in journals])
    assert b"Zebedee" not in path.read_bytes()
    with pytest.raises(NotFoundError):
        review.history.undo(correction.undo)


def test_pages_miss_nothing_when_items_are_corrected_away(gallery, path):
    library, review, (group, *others) = Library(gallery), Review(gallery), groups(gallery)
    enlarge(path, group.id, 30)
    everything = library.faces_in(group.id, 99, "").items
    assert [face.taken_at for face in everything[3:5]] == ["2021-01-01T12:00:00", None]
    seen, after = [], ""
    while after is not None:
        page = library.faces_in(group.id, 3, after)
        review.reject_faces(shown(page.items[:1]))
        seen, after = seen + page.items, page.next
    assert seen == everything
    first = library.groups(False, "", 1, "")
    review.name_groups([group.id], "Ada")
    assert library.groups(False, "", 9, first.next).items == others


def test_a_photo_is_shown_only_while_a_file_has_its_content(tmp_path):
    copies = [Path(shutil.copy(PEOPLE / "s12/1.png", tmp_path / f"{n}.png")) for n in "ab"]
    with mien.Gallery(method="classic") as gallery:
        library, face = Library(gallery), Archive(gallery).scan(tmp_path)[0].faces[0].id
        for copy in copies:
            rendering = library.picture(face, 56)
            assert (Image.open(io.BytesIO(rendering.jpeg)).size, rendering.size) == (
                (46, 56),
                (92, 112),
            )
            shutil.copy(PEOPLE / "s22/1.png", copy)
        with pytest.raises(NotFoundError, match="changed"):
            library.picture(face, 56)


@pytest.mark.parametrize("kind", ["mp4", "ts", "h264"])
def test_seeking_gives_the_frame_that_reading_does(tmp_path, kind):
    with av.open(clip := tmp_path / f"clip.{kind}", "w") as container:
        stream = container.add_stream("libx264", 25, width=64, height=48, options={"g": "10"})
        for step in range(35):
            picture = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 7 * step, np.uint8))
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    frames = list(read_file(clip)[0])
    for frame in frames[::4] + frames[-1:]:
        assert np.array_equal(frame_at(clip, frame.time).pixels, frame.pixels)
    with pytest.raises(VideoError, match="no frame"):
        frame_at(clip, 9)


@pytest.fixture
def crowd(models, tmp_path, monkeypatch):
    """Random faces of 150 people, three to a photo. Each person has several groups."""
    monkeypatch.setattr(guesses, "_MANY_FACES", 1)
    rng = np.random.default_rng(0)
    people, parts = rng.zipf(1.3, 1500) % 150, rng.integers(3, size=1500)
    noise = rng.uniform(0.05, 0.2, (1500, 1)) * rng.standard_normal((1500, 128))
    vectors = unit(unit(rng.standard_normal((150, 128)))[people] + noise).astype("<f4")
    with mien.Gallery(path := tmp_path / "crowd.mien", method="neural") as gallery:
        gallery.enroll("s05", PEOPLE / "s05/1.png")
        with closing(sqlite3.connect(path)) as database, database:
            for face, (group, vector) in enumerate(
                zip(3 * people + parts + 1, vectors, strict=True), 9
            ):
                database.executescript(
                    f"""PRAGMA synchronous = OFF; BEGIN;
                    INSERT OR IGNORE INTO groups (id, state) VALUES ({group}, 2);
                    INSERT OR IGNORE INTO media (id) VALUES ({face // 3});
                    INSERT INTO faces (id, media, box, quality, scanned, in_group)
                        VALUES ({face}, {face // 3}, '[0, 0, 9, 9]', 0.9, 1, {group});
                    INSERT INTO crops VALUES ({face}, NULL, NULL, x'00');
                    INSERT INTO embeddings VALUES ({face}, x'{vector.tobytes().hex()}'); COMMIT"""
                )
        yield gallery


def test_counting_few_votes_again_gives_the_guesses_of_counting_all(crowd, monkeypatch):
    review, path, full_counts = Review(crowd), crowd.store.label, []
    review.prepare()
    settle = guesses.settle
    monkeypatch.setattr(guesses, "settle", lambda *all: full_counts.append(settle(*all)))

    def check():
        quick = rows(path)
        with mien.Gallery(shutil.copy(path, f"{path}.copy")) as copy, copy.store.transaction(True):
            settle(copy.store, copy.stored_method())
        assert quick == rows(f"{path}.copy")

    for number in range(14):
        review.name_groups([groups(crowd)[0].id], f"p{number}")
        check()
    assert len(groups(crowd, guessed=True)) > 10
    for step, (correction, _) in enumerate(corrections(crowd, review, 0, 40)):
        check()
        if step % 3 == 0:
            review.history.undo(correction.undo)
            check()
    assert not full_counts

    with mien.Gallery(path) as other:
        Archive(other).split([groups(crowd, guessed=True)[0].faces.items[0].id])
    review.name_groups([groups(crowd)[0].id], "Last")
    assert len(full_counts) == 2
    check()
