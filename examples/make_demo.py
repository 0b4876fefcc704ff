"""Makes the folder demo/, which the manual's examples use: python examples/make_demo.py"""

import shutil
from pathlib import Path

import cv2
import numpy as np

import mien

EXAMPLES, DEMO = Path(__file__).parent, Path("demo")
# As x + iy in half eye distances from between the eyes. The left half is the right one mirrored.
RIGHT_HALF = [
    *(1, 0.55 + 0.05j, 1 - 0.18j, 1.45 + 0.05j, 1 + 0.18j),  # Eye
    *(0.4 - 0.5j, 1 - 0.65j, 1.6 - 0.45j),  # Brow
    *(0.25 + 0.4j, 0.55 + 1.15j),  # Nose
    *(0.85 + 2j, 0.35 + 1.85j, 0.4 + 2.25j),  # Mouth
    *(2.1, 2.05 + 1j, 1.75 + 2.1j, 1 + 2.95j),  # Jaw
]
TEMPLATE = np.concatenate([RIGHT_HALF, -np.conj(RIGHT_HALF), [1.3j, 3.2j]])


def write_photos(folder):
    """JPEG copies, named as in LFW."""
    for source in EXAMPLES.glob("people/*/*.png"):
        name = source.parent.name
        (folder / name).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name / f"{name}_{source.stem:0>4}.jpg"), cv2.imread(str(source)))


def write_clip(path, visitors):
    """Each photo drifts across the picture for a second."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (320, 240))
    for visitor in visitors:
        photo = cv2.imread(str(EXAMPLES / f"visitors/{visitor}.png"))
        for step in range(25):
            move = np.array([(1.5, 0, 60 + 2 * step), (0, 1.5, 30)])
            writer.write(cv2.warpAffine(photo, move, (320, 240), borderValue=(60, 60, 60)))
    writer.release()


def write_landmarks(folder):
    """Rough points: a template on the mean face, carried to each photo by optical flow."""
    reports = list(mien.locate_all(EXAMPLES / "people", method="classic"))
    centre, unit = 48 + 36j, 18
    placements, crops = [], []
    for report in reports:
        left, right = (complex(*eye) for eye in report.faces[0].eyes)
        turn = (right - left) / 2 / unit
        shift = (left + right) / 2 - turn * centre
        matrix = np.array([(turn.real, -turn.imag, shift.real), (turn.imag, turn.real, shift.imag)])
        photo = cv2.imread(report.file, cv2.IMREAD_GRAYSCALE)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crops.append(cv2.warpAffine(photo, matrix, (96, 104), None, flags, cv2.BORDER_REPLICATE))
        placements.append((turn, shift))

    mean, template = np.mean(crops, axis=0).astype(np.uint8), centre + unit * TEMPLATE
    optical = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    for report, crop, (turn, shift) in zip(reports, crops, placements, strict=True):
        flow = optical.calc(mean, crop, None) @ (1, 1j)
        moved = template + flow[template.imag.astype(int), template.real.astype(int)]
        points = turn * moved + shift + (1 + 1j)  # A .pts file counts from 1.
        source = Path(report.file)
        copy = Path(shutil.copy(source, folder / f"{source.parent.name}-{source.name}"))
        rows = "".join(f"{point.real:.1f} {point.imag:.1f}\n" for point in points)
        copy.with_suffix(".pts").write_text(f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n")


def write_backgrounds(folder):
    """Clutter with no face in it."""
    random = np.random.default_rng(0)
    for number in range(6):
        image = np.full((200, 240), 128, np.uint8)
        blots = random.integers(0, (240, 200, 25, 9, 180, 255), (400, 6)).tolist()
        for x, y, length, width, angle, shade in blots:
            cv2.ellipse(image, (x, y), (length, width), angle, 0, 360, shade, -1)
        cv2.imwrite(str(folder / f"{number}.png"), cv2.GaussianBlur(image, (0, 0), 1.5))


def main():
    for name in ("marked", "backgrounds"):
        (DEMO / name).mkdir(parents=True, exist_ok=True)
    (DEMO / ".gitignore").write_text("*\n")
    write_photos(DEMO / "photos")
    write_clip(DEMO / "visit.mp4", ["s06-6", "stranger-s34-1", "s12-5"])
    write_clip(DEMO / "ada.mp4", ["stranger-s34-2"])
    write_landmarks(DEMO / "marked")
    write_backgrounds(DEMO / "backgrounds")


if __name__ == "__main__":
    main()
