"""Following and naming, on scenes made of the example photos."""

import gc
import itertools
import threading
import time

import cv2
import numpy as np
import pytest
from conftest import PEOPLE, VISITORS
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mien
from mien.detect.detection import Detection
from mien.media.video.frames import Frame
from mien.video.flow import Pyramid, View
from mien.video.track import Observation, Track

FPS = 25
GRAIN = np.random.default_rng(0).normal(0, 2, (7, 200, 400, 1))


def portrait(path, size=(120, 146)):
    return np.asarray(Image.open(path).convert("RGB").resize(size))


S06, S12 = portrait(PEOPLE / "s06/1.png"), portrait(PEOPLE / "s12/2.png")
STRANGER, OTHER = (portrait(VISITORS / f"stranger-{who}-1.png") for who in ("s34", "s40"))


def scene(number, *placed):
    """A frame in which each (face, x) sways a little, the last in front."""
    canvas = np.full((200, 400, 3), 60, np.uint8)
    for face, x in placed:
        shift = np.array([[1, 0, x + 2 * np.sin(number / 5)], [0, 1, 25 + np.cos(number / 7)]])
        cv2.warpAffine(face, shift, (400, 200), canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return (canvas + GRAIN[number % 7]).clip(0, 255).astype(np.uint8)


def shots(*runs):
    """Hard cuts between runs of (face or None, frames), all on one spot."""
    faces = [face for face, count in runs for _ in range(count)]
    return [scene(i, *([] if face is None else [(face, 140)])) for i, face in enumerate(faces)]


def watched(frames, gallery, **options):
    shown = []
    seen = list(mien.watch(frames, gallery, on_frame=lambda _, f: shown.append(f), **options))
    return seen, shown


def spans(seen):
    return [(one.name, round(one.start * FPS), round(one.end * FPS)) for one in seen]


@pytest.fixture
def gallery(enrolled, method):
    with mien.Gallery(enrolled(method)) as opened:
        yield opened


@pytest.fixture
def classic(enrolled):
    with mien.Gallery(enrolled()) as opened:
        yield opened


@given(st.floats(-12, 12), st.floats(-12, 12), st.floats(-4, 4), st.floats(0.97, 1.03))
def test_flow_recovers_a_known_motion(across, down, degrees, growth):
    frame, eyes = scene(0, (S06, 140)), np.array([(178.0, 92), (222, 92)])
    face = Detection(np.array([145.0, 50, 255, 160]), eyes, 1)
    motion = cv2.getRotationMatrix2D((200, 105), degrees, growth)
    motion[:, 2] += across, down
    later = Pyramid(Frame(0, cv2.warpAffine(frame, motion, (400, 200))))
    view = View(face, Pyramid(Frame(0, frame)).patch(face)).followed(later)
    assert np.abs(view.face.eyes - cv2.transform(eyes[None], motion)[0]).max() < 0.7


def test_a_hard_cut_on_the_same_spot_hands_on_no_name(gallery):
    seen, shown = watched(shots((S06, 20), (STRANGER, 20), (S12, 20), (S06, 20)), gallery)
    assert spans(seen) == [("s06", 0, 19), (None, 20, 39), ("s12", 40, 59), ("s06", 60, 79)]
    names = [[face.name for face in faces] for faces in shown]
    assert names == [[name] for name in ("s06", None, "s12", "s06") for _ in range(20)]


def test_a_slow_dissolve_hands_on_no_name(gallery):
    shares = np.clip((np.arange(80) - 15) / 40, 0, 1)
    seen, _ = watched(
        shots(*((cv2.addWeighted(S06, 1 - w, OTHER, w, 0), 1) for w in shares)), gallery
    )
    assert [one.name for one in seen] == ["s06"] + [None] * (len(seen) - 1)
    assert seen[0].end < 55 / FPS
    assert seen[-1].end == 79 / FPS


@pytest.mark.parametrize("order", [1, -1], ids=["behind", "in front"])
def test_people_who_cross_keep_their_own_names(gallery, order):
    frames = [scene(i, *[(S06, 5 * i), (STRANGER, 280 - 5 * i)][::order]) for i in range(56)]
    seen, shown = watched(frames, gallery)
    assert set(spans(seen)) == {("s06", 0, 55), (None, 0, 55)}
    named = [(i, face) for i, faces in enumerate(shown) for face in faces if face.name]
    assert named[-1][0] == 55
    assert all(abs(np.mean(face.box[::2]) - 60 - 5 * i) < 40 for i, face in named)


@pytest.mark.parametrize(("face", "name"), [(S06, "s06"), (STRANGER, None)], ids=["known", "not"])
def test_only_a_long_absence_splits_a_sighting(gallery, face, name):
    runs = (face, 15), (None, 20), (face, 15), (None, 50), (face, 15)
    first, second = spans(mien.watch(shots(*runs), gallery))
    assert first == (name, 0, 49)
    assert second[0] == name
    assert 100 <= second[1] <= 108


def test_a_name_belongs_to_one_track_at_a_time(gallery):
    frames = [scene(i, (S06, 20), *[(S06, 240)] * (i < 20)) for i in range(100)]
    seen, shown = watched(frames, gallery)
    assert sorted(str(one.name) for one in seen) == ["None", "s06"]
    assert max(sum(face.name == "s06" for face in faces) for faces in shown) == 1


def test_a_stranger_is_not_named_by_their_luckiest_frame(models, enrolled):
    frames = shots(*((portrait(VISITORS / f"stranger-s34-{n}.png"), 10) for n in (1, 2, 1, 2)))
    with mien.Gallery(enrolled("neural")) as people:
        scores = [people.identify(frame)[0].score for frame in frames]
        people.set_threshold((np.mean(scores) + max(scores)) / 2, 0.001, trials=1)
        assert any(people.identify(frame, false_alarms=0.001)[0].name for frame in frames)
        seen, shown = watched(frames, people)
    assert spans(seen) == [(None, 0, 39)]
    assert not any(face.name for faces in shown for face in faces)


def test_events_and_sightings_come_before_the_source_ends(classic):
    taken, events = [], []
    frames = (taken.append(frame) or frame for frame in shots((S06, 10), (None, 150)))
    sightings = mien.watch(frames, classic, on_named=lambda s: events.append((s.name, len(taken))))
    assert next(sightings).name == "s06"
    assert events == [("s06", 1)]
    assert len(taken) < 80


def test_frames_may_bring_their_own_times(classic):
    frames = zip((5, 5.04, 5.5, 12), map(Image.fromarray, shots((S06, 4))), strict=True)
    assert [(s.name, s.start, s.end) for s in mien.watch(frames, classic)] == [("s06", 5, 12)]


def test_faces_too_small_to_judge_have_no_score(classic):
    seen = list(mien.watch(shots((portrait(PEOPLE / "s06/1.png", (30, 36)), 20)), classic))
    assert [(one.name, one.score) for one in seen] == [(None, None)]


@pytest.mark.parametrize(("enrolled_people", "name"), [(10, "s06"), (2, None)])
def test_a_recipe_s_method_names_once_it_can_calibrate(enrolled_people, name):
    with mien.Gallery(method="lbp") as people:
        for folder in sorted(PEOPLE.iterdir())[:enrolled_people]:
            people.enroll(folder.name, folder / "1.png")
        seen = spans(mien.watch(shots((S06, 10), (STRANGER, 10)), people))
    assert seen == [(name, 0, 9), (None, 10, 19)]


def test_a_live_source_drops_stale_frames(classic):
    frames, sent, lags = shots((S06, 7)), [], []

    def camera():
        for number in range(150):
            time.sleep(0.005)
            sent.append(number)
            yield number / 100, frames[number % 7]

    def slowly(at, _):
        lags.append(sent[-1] - round(at * 100))
        while len(sent) < min(150, round(at * 100) + 20):
            time.sleep(0.005)

    seen = list(mien.watch(camera(), classic, live=True, on_frame=slowly))
    assert [(one.name, one.end) for one in seen] == [("s06", 1.49)]
    assert len(lags) <= 10
    assert lags[-1] == 0


def test_stop_ends_the_wait_for_a_source_that_has_stalled(classic):
    released = threading.Event()

    def camera():
        yield scene(0, (S06, 140))
        released.wait(30)

    sightings = mien.watch(
        camera(),
        classic,
        live=True,
        on_named=lambda _: threading.Timer(0.05, sightings.stop).start(),
    )
    began = time.monotonic()
    assert [one.name for one in sightings] == ["s06"]
    assert time.monotonic() - began < 20
    released.set()


@pytest.mark.parametrize(("error", "live"), [(KeyboardInterrupt, False), (OSError, True)])
def test_open_sightings_come_before_a_source_s_error(classic, error, live):
    def frames():
        yield from shots((S06, 3))
        raise error

    sightings = mien.watch(frames(), classic, live=live)
    assert next(sightings).name == "s06"
    with pytest.raises(error):
        next(sightings)


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ([], mien.VideoError, "no frames"),
        (S06, mien.UsageError, "iterable of frames"),
        ([(1, S06), (0, S06)], mien.UsageError, "in order"),
        ([S06 / 255], mien.PhotoError, "uint8"),
    ],
)
def test_wrong_frames_get_a_clear_error(classic, source, error, words):
    with pytest.raises(error, match=words):
        list(mien.watch(source, classic))


def test_ended_tracks_are_not_kept(classic):
    faces = itertools.cycle([S06, STRANGER, S12, OTHER, portrait(PEOPLE / "s10/1.png")])
    pairs = itertools.islice(itertools.pairwise(faces), 40)
    frames = (scene(0, *[(a, 20), (b, 240)][:: (-1) ** i]) for i, (a, b) in enumerate(pairs))
    alive = []
    for number, _ in enumerate(mien.watch(frames, classic, fps=0.5)):
        if number in (10, 35):
            gc.collect()
            alive.append(sum(type(thing) in (Track, Observation) for thing in gc.get_objects()))
    assert alive[1] <= alive[0] + 2


def visits(*faces):
    return shots(*(run for face in faces for run in ((face, 1), (None, 3))))


def test_a_stranger_is_learnt_at_the_third_visit_and_only_if_asked(enrolled, method):
    path = enrolled(method)
    before = path.read_bytes()
    frames = visits(STRANGER, OTHER, STRANGER, S06, OTHER, STRANGER, STRANGER)
    with mien.Gallery(path) as people:
        assert [one.name for one in mien.watch(frames, people, fps=1)].count(None) == 6
        assert path.read_bytes() == before
        seen = list(mien.watch(frames, people, fps=1, learn_strangers=True))
        (learnt,) = (p.name for p in people.people() if p.name.startswith("stranger-"))
        assert [one.name for one in seen] == [None, None, None, "s06", None, None, learnt]
        people.rename(learnt, "Ada")
        assert people.identify(frames[0])[0].name == "Ada"
        people.forget("Ada")
        assert people.identify(frames[0])[0].name is None
