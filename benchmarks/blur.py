"""`mien blur`: the share of faces covered, who is still named in the copies, and its time."""

import csv
import itertools
import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import DATA, held_out, percent, print_table
from PIL import Image

import mien
from mien._core.geometry.boxes import iou
from mien.media.video.files import read_file

LAX = 0.5
LEAST_SHARE_COVERED = 0.8
WIDER = json.loads((DATA / "wider_val/boxes.json").read_text())


def changed(original, copy):
    """Where a lossless copy differs in any colour."""
    return (np.asarray(Image.open(original)) != np.asarray(Image.open(copy))).any(axis=2)


def region(box, margin=0.0):
    box = box + margin * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1)
    x1, y1, x2, y2 = np.maximum(0, box).round().astype(int)
    return slice(y1, y2), slice(x1, x2)


def wider(title, names, folder):
    folder.mkdir()
    photos = [folder / f"{name}.png" for name in names]
    for name, photo in zip(names, photos, strict=True):
        Image.open(DATA / "wider_val/images" / name).convert("RGB").save(photo)
    heights, hidden, detected, needless = [], [], [], []
    for name, result in zip(names, mien.blur(photos, folder / "copies"), strict=True):
        mask, boxes = changed(result.file, result.copy), np.reshape(WIDER[name]["boxes"], (-1, 4))
        found = np.reshape([face.box for face in mien.locate(result.file)], (-1, 4))
        for box in boxes[boxes[:, 3] - boxes[:, 1] >= 20]:
            heights.append(box[3] - box[1])
            hidden.append(mask[region(box)].mean() >= LEAST_SHARE_COVERED)
            detected.append(iou(box, found).max(initial=0) >= 0.5)
        for box in boxes:
            mask[region(box, 0.5)] = False
        needless.append(mask.mean())
    large = np.compress(np.array(heights) >= 40, hidden)
    return title, percent(hidden), percent(large), percent(detected), f"{np.mean(needless):.1%}"


def lfw(folder):
    people, _ = held_out(300)
    probes = {photo: name for name, photos in people.items() for photo in photos[3:]}
    with mien.Gallery() as gallery:
        for name, photos in people.items():
            gallery.enroll(name, photos[:3])
        began, results = time.perf_counter(), mien.blur(list(probes), folder)
        seconds = time.perf_counter() - began

        def named(photos):
            reports = gallery.identify_all(photos, false_alarms=LAX)
            pairs = zip(reports, probes.values(), strict=True)
            return sum(name in [face.name for face in report.faces] for report, name in pairs)

        before, after = named(list(probes)), named([result.copy for result in results])
    return "LFW photos", len(probes), before, after, f"{len(probes) / seconds:.0f}"


def clips(title, of_people, folder):
    """Every frame is identified as a photo. Each person is enrolled from frames of their clips."""
    frames = before = after = seconds = 0
    with mien.Gallery() as gallery:
        for name, files in of_people.items():
            mien.enroll_clip(gallery, name, files[0], force=True)
        for name, files in of_people.items():

            def named(clip, name=name):
                pictures = (frame.pixels for frame in read_file(clip)[0])
                for batch in itertools.batched(pictures, 64, strict=False):
                    for report in gallery.identify_all(batch, false_alarms=LAX):
                        yield name in [face.name for face in report.faces]

            for file in files:
                began, (result,) = time.perf_counter(), mien.blur(file, folder)
                seconds += time.perf_counter() - began
                original = list(named(file))
                frames, before = frames + len(original), before + sum(original)
                after += sum(named(result.copy))
    return title, frames, before, after, f"{frames / seconds:.0f}"


def signers():
    of_people = defaultdict(list)
    with (DATA / "video/signers/identities.csv").open() as file:
        for entry in csv.DictReader(file):
            of_people[entry["subject"]].append(DATA / "video/signers" / entry["file"])
    return of_people


def recognition(folder):
    yield lfw(folder)
    yield clips("Frames of `david`", {"David": [DATA / "video/david/david.mpg"]}, folder)
    yield clips("Frames of `signers` (model-labelled)", signers(), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        halves = {"Held out": list(WIDER)[1::2], "Settings were chosen on": list(WIDER)[::2]}
        print_table(
            ("WIDER", "Covered, from 20 px", "From 40 px", "`detect` finds", "Other area covered"),
            (wider(title, names, Path(temporary, title)) for title, names in halves.items()),
        )
        print_table(
            ("At 50% false alarms", "Count", "Own name before", "After", "Blurred a second"),
            recognition(Path(temporary)),
        )
