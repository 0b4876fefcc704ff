"""Draws the pictures of docs/stages.md and docs/aam.md from the example photos.

python examples/make_demo.py && python docs/pictures/draw.py
"""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from mien import aam, edges
from mien.classify import BunchGraphMatching, NeuralNetwork
from mien.detect.boosting import boost, face_windows, haar, normalised
from mien.detect.cascade import Cascade
from mien.detect.pupils import iris_sides, separability, valleys
from mien.media.photo import Photo, grey
from mien.pipeline.landmarks import portrait
from mien.subspace import Eigenfaces

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
PATHS = sorted(EXAMPLES.glob("people/*/*.png"))
NAMES = [path.parent.name for path in PATHS]
FACES = np.array([grey(Photo(path).scaled(1)) for path in PATHS]) / 255
FACE = FACES[0]


def panels(*pictures):
    """A row of axes, each with a title and an image or None."""
    figure = Figure((1.7 * len(pictures), 2.2), layout="constrained")
    row = figure.subplots(1, len(pictures))
    for axes, (title, image) in zip(row, pictures, strict=True):
        axes.set_title(title, size=9)
        axes.set_axis_off()
        if image is not None:
            axes.imshow(image, cmap="gray")
    return row


def pupils():
    (face,) = Cascade().detect(Photo(PATHS[0]))
    image = np.sqrt(cv2.resize(FACE, None, fx=128 / face.size, fy=128 / face.size) * 255 + 4)
    row = panels(
        ("Pupils", FACE),
        ("Valleys", valleys(image)),
        ("Separability", separability(image, 4.4)),
        ("Iris sides", iris_sides(image).clip(0)),
    )
    row[0].plot(*face.eyes.T, "r+", markersize=9)
    return row


def filters():
    slopes = edges.gradient(FACE, lam=1)
    steered = ((f"Steered to {a}°", edges.steer(slopes, np.radians(a))) for a in (0, 45, 90))
    row = panels(("R, λ = 4", None), ("G, λ = 4", None), *steered)
    for axes, make in zip(row, (edges.smoothing_filter, edges.edge_filter), strict=False):
        for tau in (0, 0.5, 1):
            taps = make(4, tau)
            axes.plot(np.arange(len(taps)) - len(taps) // 2, taps, label=f"τ = {tau}")
        axes.set_xlim(-10, 10)
    row[1].legend(fontsize=7, frameon=False, handlelength=1, loc="lower left")
    return row


def hills():
    slopes, found = edges.gradient(FACE, lam=1), edges.edge_map(FACE, lam=1)
    row = panels(
        ("Thinned", np.sqrt(edges.thin(slopes))),
        ("Linked", found),
        ("Traced", 0 * FACE),
        ("Prominent", edges.prominent_edges(found, np.hypot(*slopes))),
        ("Hills", edges.hill_image(found)),
    )
    for contour in edges.trace(found):
        row[2].plot(*contour.points.T, linewidth=1)
    return row


def shapes():
    upright = cv2.putText(np.zeros((120, 120), np.uint8), "2", (35, 85), 0, 2.5, 255, 4)
    sheared = cv2.warpAffine(upright, np.array([(0.6, -0.9, 78), (0.7, 0.3, 0)]), (120, 120))
    pictures = []
    for title, image in (("Upright", upright), ("Turned and sheared", sheared)):
        spectrum = np.sqrt(edges.shape_descriptor(image)).reshape(-1, 8)
        signature = np.repeat(edges.shape_signature(image), 4, axis=1)
        pictures += [(title, image), ("Signature", signature), ("Descriptor", spectrum)]
    row = panels(*pictures)
    for axes, image in ((row[0], upright), (row[3], sheared)):
        axes.plot(*edges.outline(image).T, "r", linewidth=1)
    return row


def cascade():
    rng, detector = np.random.default_rng(0), Cascade()
    photos = map(Photo, PATHS)
    windows = np.vstack([face_windows(p, face, rng) for p in photos for face in detector.detect(p)])
    others = np.vstack([np.rot90(windows, turns, (1, 2)) for turns in (1, 2, 3)])
    *_, committee = boost(normalised(windows), normalised(others), 4)
    mean = windows.mean(axis=0)
    row = panels(("Mean window", mean), *((f"Stump {n}", mean) for n in range(1, 5)))
    for axes, stump in zip(row[1:], committee, strict=True):
        kernel = np.sign(stump.vote * haar.kernels([stump.feature])).reshape(24, 24)
        axes.imshow(np.ma.masked_equal(kernel, 0), cmap="coolwarm", alpha=0.6)
    return row


def graphs():
    matcher = BunchGraphMatching().fit(FACES[::4], NAMES[::4])
    row = panels(("In the bunch", FACE), *(("Fitted", face) for face in FACES[1:4]))
    for axes, nodes in zip(row, matcher.locate(FACES[:4]), strict=True):
        for x, y in (nodes.T, nodes.transpose(2, 0, 1)):
            axes.plot(x, y, "y.-", linewidth=0.6, markersize=2)
    return row


def network():
    pca = Eigenfaces().fit(FACES)
    weights = NeuralNetwork().fit(pca.transform(FACES), NAMES).hidden_weights_
    units = (weights.T @ pca.components_).reshape(-1, *FACE.shape)
    return panels(*((f"Hidden unit {n}", units[n]) for n in range(1, 5)))


def edits():
    face = portrait(EXAMPLES / "visitors/s10-5.png", aam.train("demo/marked"))
    row = panels(
        ("Photo", face.pixels),
        ("Fit", face.pixels),
        ("Yaw -15°", face.turned(-15).pixels),
        ("Yaw 15°", face.turned(15).pixels),
        ("Under a lamp", face.relit(face.lamp(60, 20)).pixels),
    )
    row[1].plot(*face.points.T, "r.", markersize=3, scalex=False, scaley=False)
    return row


for draw in (pupils, filters, hills, shapes, cascade, graphs, network, edits):
    path = HERE / f"{draw.__name__}.png"
    draw()[0].figure.savefig(path, dpi=90, bbox_inches="tight")
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )
