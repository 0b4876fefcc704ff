"""`mien watch`: speed beside a frame-by-frame OpenCV loop, right names, and memory.

Usage: python video.py [PART...], from speed, david, signers, classic, memory and strangers.
The last takes longest, and runs only when asked for. Clips are encoded with PyAV.
"""

import csv
import itertools
import json
import os
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import inputs
import numpy as np
from common import DATA, MIEN, percent, photos_by_person, print_table, timed
from inputs import FPS, swaying
from PIL import Image

import mien
from mien._core.geometry.boxes import iou
from mien.media.video.files import read_file
from mien.models.files import in_use

SHOT_FRAMES, SHOTS = 90, 10


def imm():
    return photos_by_person("imm_frontal/*.jpg", lambda path: path.name[:2])


def shots(folder, method, size):
    """A gallery, a clip that cuts between people, and their names. The last two are strangers."""
    people = dict(itertools.islice(imm().items(), SHOTS))
    names = [*list(people)[:-2], None, None]
    gallery, clip = folder / f"{method}.mien", folder / f"{method}.mp4"
    with mien.Gallery(gallery, method=method) as enrolled:
        for name in filter(None, names):
            enrolled.enroll(name, people[name][:3])
    inputs.clip([Image.open(photos[-1]) for photos in people.values()], size, SHOT_FRAMES, clip)
    return gallery, clip, names


def watched(gallery, clip, names, **options):
    """The median time of the whole process, and a row about its answers."""
    runs = [timed(MIEN, "watch", clip, "-g", gallery, "--json", **options) for _ in range(3)]
    seen = [json.loads(line) for line in runs[0].output.splitlines()]
    right = sum(one["name"] == name for one, name in zip(seen, names, strict=False))
    late = max(abs(one["start"] - i * SHOT_FRAMES / FPS) for i, one in enumerate(seen))
    return statistics.median(run.seconds for run in runs), (len(seen), right, f"{late:.2f} s")


ANSWERS = (f"Sightings of {SHOTS}", "Right", "Worst start")


def speed(folder):
    np.save(folder / "known.npy", np.eye(SHOTS, 128, dtype=np.float32))
    loop = [Path(__file__).with_name("opencv_loop.py"), *(model.fetch() for model in in_use())]

    def row(size):
        gallery, clip, names = shots(folder, "neural", size)
        ours, answers = watched(gallery, clip, names)
        theirs = timed(sys.executable, *loop, folder / "known.npy", clip).seconds
        return f"{size[1]}p", f"{ours:.2f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}x", *answers

    header = "30 s of", "mien", "OpenCV loop", "Speed", *ANSWERS
    print_table(header, map(row, ((1280, 720), (1920, 1080))))


def classic(folder):
    def on_one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    def row(method):
        seconds, answers = watched(*shots(folder, method, (1280, 720)), preexec_fn=on_one_core)
        return method, f"{seconds:.2f} s", f"{SHOTS * SHOT_FRAMES / FPS / seconds:.1f}x", *answers

    header = "30 s of 720p, one core", "mien", "Real time", *ANSWERS
    print_table(header, map(row, ("classic", "robust")))


def david(folder):
    clip, frame = DATA / "video/david/david.mpg", 400  # Frontal, in a lit room.
    truth = np.genfromtxt(clip.with_name("gt.txt"), delimiter=",")
    others = folder / "others"
    for name, photos in list(photos_by_person("lfw/*/*.jpg").items())[:110]:
        (others / name).mkdir(parents=True)
        (others / name / photos[0].name).symlink_to(photos[0])

    def row(method):
        shown = []
        with mien.Gallery(method=method) as gallery:
            gallery.enroll_folder(others)
            gallery.enroll("David", next(itertools.islice(read_file(clip)[0], frame, None)).pixels)
            seen = list(mien.watch(clip, gallery, on_frame=lambda _, faces: shown.append(faces)))
            people = len(gallery.people()) - 1
        on_him = [
            [face for face in faces if iou(box, np.array([face.box]))[0] >= 0.25]
            for box, faces in zip(truth, shown, strict=True)
        ]
        names = [face.name for faces in shown for face in faces] + [one.name for one in seen]
        named = sum(one.end - one.start for one in seen if one.name == "David")
        wrong = sum(name not in (None, "David") for name in names)
        return method, people, len(seen), f"{named:.1f} s", wrong, percent([*map(bool, on_him)])

    header = "Other people", "Sightings", "Named, of 30.4 s", "Wrong names", "Frames followed"
    print_table((f"`david`, from frame {frame}", *header), map(row, ("neural", "classic")))


def signers(_):
    """Who is who in these clips is model-labelled."""
    clips = defaultdict(list)
    with (DATA / "video/signers/identities.csv").open() as file:
        for entry in csv.DictReader(file):
            clips[entry["subject"]].append(DATA / "video/signers" / entry["file"])
    enrolled = list(clips)[:-2]

    def row(method):
        counts = Counter()
        with mien.Gallery(method=method) as gallery:
            for name in enrolled:
                mien.enroll_clip(gallery, name, clips[name][0])
            for name, theirs in clips.items():
                for clip in theirs[name in enrolled :]:
                    names = [one.name for one in mien.watch(clip, gallery)]
                    counts.update(known=name in enrolled, strangers=name not in enrolled)
                    counts.update(named=name in names, wrong=bool({*names} - {name, None}))
                    counts.update(single=len(names) == 1)
        named = f"{counts['named']} of {counts['known']}"
        return method, named, counts["strangers"], counts["wrong"], counts["single"]

    header = "Clips named", "Strangers' clips", "Wrong names", "Clips with one sighting"
    print_table(("`signers` (model-labelled)", *header), map(row, ("neural", "classic")))


def memory(_):
    """An hour at 2 frames a second, with another face every 20 seconds."""
    people, fps, rows = imm(), 2, []
    scenes = [
        list(swaying(Image.open(photos[-1]), (192, 144), 20 * fps)) for photos in people.values()
    ]

    def frames():
        for i, frame in enumerate(itertools.cycle(itertools.chain(*scenes))):
            minute, rest = divmod(i, 60 * fps)
            if minute in (5, 20, 40, 60) and not rest:
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                rows.append((minute, f"{pages * os.sysconf('SC_PAGESIZE') / 2**20:.1f} MB"))
            if minute == 60:
                return
            yield frame

    with mien.Gallery(method="neural") as gallery:
        for name in list(people)[::2]:
            gallery.enroll(name, people[name][:3])
        count = sum(1 for _ in mien.watch(frames(), gallery, fps=fps))
    print_table((f"Minute ({count} sightings)", "Resident memory"), rows)


def strangers(_):
    """Each stranger's track runs through all their photos, with its views and lights."""
    people = list(photos_by_person("muct/*/*.jpg").items())

    def row(false_alarms):
        live, final, any_frame = [], [], []
        with mien.Gallery(method="neural") as gallery:
            for name, photos in people[:20]:
                gallery.enroll(name, photos[::5])
            for _, photos in people[20:]:
                frames = [next(swaying(Image.open(photo), (240, 320), 1)) for photo in photos]
                events, options = [], {"false_alarms": false_alarms}
                seen = list(mien.watch(frames, gallery, fps=3, on_named=events.append, **options))
                live.append(bool(events))
                final.append(any(one.name for one in seen))
                reports = gallery.identify_all(frames, **options)
                any_frame.append(any(face.name for report in reports for face in report.faces))
        ever = np.logical_or(live, final)
        return f"{false_alarms:.0%}", percent(ever), percent(final), percent(any_frame)

    header = "Target", "Strangers ever named", "In a sighting", "Frame by frame"
    print_table(header, map(row, (0.01, 0.1, 0.3)))


PARTS = {part.__name__: part for part in (speed, david, signers, classic, memory, strangers)}

if __name__ == "__main__":
    for part in sys.argv[1:] or list(PARTS)[:-1]:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[part](Path(temporary))
