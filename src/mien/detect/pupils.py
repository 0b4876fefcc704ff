"""Pupils from valleys and edges: a reconstruction, after Kawaguchi and Rizon (2003).

Every pixel of the eye band is scored as the centre of an iris. The best pair is then chosen by
those scores and by where eyes lie in a face box. In place of the published pair's mean two-eye
template, which needs training faces, the edges of the upper lid take part in the score.
"""

import cv2
import numpy as np

from mien.linalg import Array
from mien.media.photo import Photo, Pixels, grey

# Where the eyes usually lie in a cascade's box, as shares of its width.
TYPICAL_EYES = np.array([(0.312, 0.39), (0.69, 0.39)])

# The band is cut from the face box at a fixed scale. The lengths below are its pixels.
_WIDTH, _TOP, _HEIGHT = 128, 24, 52
_IRIS_RADII = (4.0, 4.8)
_CANDIDATES_AN_EYE = 8
_EYE_SPREAD, _DISTANCE_SPREAD, _TILT_SPREAD = 4.5, 4.5, 7.4
_WEIGHTS = {"valley": 4, "separability": 2, "rim": 4, "lid": 6}

_Y, _X = np.mgrid[-15:16, -15:16]
_RADIUS = np.hypot(_X, _Y)
_OUTWARD_X, _OUTWARD_Y = _X / _RADIUS.clip(1), _Y / _RADIUS.clip(1)


def find_pupils(photo: Photo, box: Array) -> Array | None:
    """The pupils in a frontal face's box, the viewer's left first; None if it is featureless."""
    scale = _WIDTH / (box[2] - box[0])
    shift = -box[:2] * scale - (0, _TOP)
    band = grey(photo.warped(np.column_stack([np.eye(2) * scale, shift]), (_WIDTH, _HEIGHT)))
    if band.min() == band.max():
        return None
    pupils: Array = (_best_pair(_iris_scores(band)) - shift) / scale
    return pupils


def valleys(image: Array) -> Array:
    """How much darker each pixel is than the closing of the image by a disc larger than an iris."""
    return np.asarray(cv2.morphologyEx(image, cv2.MORPH_BLACKHAT, _disc_element(13)))


def separability(image: Array, radius: float) -> Array:
    """The share of local variance that a dark disc in a bright ring explains (Fukui's η)."""
    disc, whole = ((r >= _RADIUS).astype(float) for r in (radius, 1.6 * radius))
    disc_mean, mean = _average(image, disc), _average(image, whole)
    variance = _average(image * image, whole) - mean**2
    between = disc.sum() / (whole.sum() - disc.sum()) * np.maximum(mean - disc_mean, 0) ** 2
    explained: Array = np.clip(between / (variance + 1e-3), 0, 1)
    return explained


def _iris_scores(band: Pixels) -> Array:
    without_glints = cv2.morphologyEx(band, cv2.MORPH_OPEN, _disc_element(3))
    image = np.sqrt(without_glints.astype(np.float32) + 4)

    valley: Array = np.asarray(cv2.GaussianBlur(valleys(image), (0, 0), 2))
    for half in np.hsplit(valley, 2):  # One eye may be in shadow.
        half /= max(float(half.max()), 1e-3)

    slopes = _edge_directions(image)
    rims = []
    for radius in _IRIS_RADII:
        # The lids hide the top and bottom of an iris, but both of its sides must show.
        ring = np.exp(-((_RADIUS - radius) ** 2) / 1.28) * (_OUTWARD_Y > -0.4)
        sides = (_outward(slopes, ring * (sign * _OUTWARD_X > 0.6)) for sign in (-1, 1))
        rims.append(np.minimum(*sides))
    lid = np.exp(-((np.hypot(_X / 11, (_Y - 1) / 6) - 1) ** 2) / 0.08) * (_Y < 0)

    cues = {
        "valley": valley,
        "separability": np.mean([separability(image, radius) for radius in _IRIS_RADII], axis=0),
        "rim": np.mean(rims, axis=0),
        "lid": _outward(slopes, lid),
    }
    scores: Array = np.sum([_WEIGHTS[name] * cue for name, cue in cues.items()], axis=0)
    return scores.astype(np.float32)


def _best_pair(scores: Array) -> Array:
    rows, columns = np.nonzero(scores == cv2.dilate(scores, np.ones((5, 5), np.uint8)))
    peaks = np.column_stack([columns, rows]).astype(float)
    typical = TYPICAL_EYES * _WIDTH - (0, _TOP)
    distances = ((peaks - typical[:, None]) ** 2).sum(axis=2)
    merits = scores[rows, columns] - distances / _EYE_SPREAD**2
    left, right = np.argsort(-merits, axis=1)[:, :_CANDIDATES_AN_EYE]
    offsets = peaks[right] - peaks[left, None] - (typical[1] - typical[0])
    oddness = ((offsets / (_DISTANCE_SPREAD, _TILT_SPREAD)) ** 2).sum(axis=2)
    totals = merits[0, left, None] + merits[1, right] - oddness
    i, j = np.unravel_index(totals.argmax(), totals.shape)
    return peaks[[left[i], right[j]]]


def _edge_directions(image: Array) -> tuple[Array, Array]:
    """Gradients, with all strong edges made equally long."""
    smooth = cv2.GaussianBlur(image, (0, 0), 0.8)
    across, down = (np.asarray(cv2.Sobel(smooth, -1, *order)) for order in ((1, 0), (0, 1)))
    length = np.hypot(across, down)
    length += 0.7 * length.mean() + 1e-6
    return across / length, down / length


def _outward(slopes: tuple[Array, Array], weights: Array) -> Array:
    """How much the image brightens away from each pixel, over the weighted places around it."""
    weights = weights / weights.sum()
    return _filter(slopes[0], weights * _OUTWARD_X) + _filter(slopes[1], weights * _OUTWARD_Y)


def _average(image: Array, weights: Array) -> Array:
    return _filter(image, weights / weights.sum())


def _filter(image: Array, kernel: Array) -> Array:
    return np.asarray(cv2.filter2D(image, -1, kernel.astype(np.float32)))


def _disc_element(diameter: int) -> Pixels:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter)))
