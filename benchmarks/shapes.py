"""Rendered digits under affine maps, named by the nearest upright one. 6 and 9 are one class.

The Fourier descriptors of centroid distance get the same contours.
"""

import cv2
import numpy as np
from common import percent, print_table
from PIL import Image, ImageDraw, ImageFont

from mien.edges import outline, shape_descriptor

SIDE, PROBES_A_DIGIT = 200, 60
CLASSES = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 6])


def rendered(digit):
    image = Image.new("L", (SIDE, SIDE))
    font = ImageFont.load_default(80)
    ImageDraw.Draw(image).text((SIDE / 2, SIDE / 2), str(digit), 255, font, "mm", stroke_width=2)
    return np.asarray(image)


def distorted(image, rng, most_shear, noise):
    angle, shear = rng.uniform(0, 2 * np.pi), rng.uniform(-most_shear, most_shear)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = rng.uniform(0.5, 1.5) * turn @ [[1, shear], [0, 1]]
    matrix = np.column_stack([linear, SIDE / 2 - linear.sum(axis=1) * SIDE / 2])
    return cv2.warpAffine(image, matrix, (SIDE, SIDE)) + rng.normal(0, noise, image.shape)


def fourier(contour, whiten=False):
    moments = cv2.moments(contour.astype(np.float32))
    points = contour - np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    if whiten:
        second = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
        points = points @ np.linalg.cholesky(np.linalg.inv(second))
    loop = np.vstack([points, points[:1]]) @ (1, 1j)
    along = np.append(0, np.cumsum(np.abs(np.diff(loop))))
    distances = np.abs(np.interp(np.linspace(0, along[-1], 64, endpoint=False), along, loop))
    spectrum = np.abs(np.fft.rfft(distances))
    return spectrum[1:] / spectrum[0]


DESCRIPTORS = {
    "Gradient-based": shape_descriptor,
    "The same, no affine step": lambda *shape: shape_descriptor(*shape, affine=False),
    "Fourier": lambda _, contour: fourier(contour),
    "Fourier, with mien's affine step": lambda _, contour: fourier(contour, whiten=True),
}


def row(most_shear, noise):
    rng = np.random.default_rng(0)
    known = [rendered(digit) for digit in range(10)]
    probes = [distorted(image, rng, most_shear, noise) for image in known * PROBES_A_DIGIT]
    shapes = [(image, outline(image)) for image in known + probes]
    shares = []
    for describe in DESCRIPTORS.values():
        vectors = np.array([describe(*shape) for shape in shapes])
        nearest = np.linalg.norm(vectors[10:, None] - vectors[:10], axis=2).argmin(axis=1)
        shares.append(percent(CLASSES[nearest] == np.tile(CLASSES, PROBES_A_DIGIT)))
    return most_shear, noise, *shares


print_table(
    ("Shear up to", "Noise, in grey levels", *DESCRIPTORS),
    (row(*case) for case in ((0, 0), (0.3, 0), (0.6, 0), (0.6, 25))),
)
