"""Pupils from valleys and edges: a reconstruction, after Kawaguchi and Rizon (2003).

Every pixel near an eye is scored as the centre of an iris, and the pupil is the mean place under
those scores. In place of the published mean two-eye template, which needs training faces, OpenCV's
eye cascades say where each eye is. That keeps brows, corners and spectacle frames out.
"""

import cv2
import numpy as np

from mien._core.linalg import Array
from mien.detect.scanner import Scanner
from mien.edges.filters import gradient, steer
from mien.media.photo import Photo, Pixels, grey

# Where the eyes usually lie in a cascade's box, as shares of its width.
TYPICAL_EYES = np.array([(0.312, 0.39), (0.69, 0.39)])

# Each eye is cut from the face box at a fixed scale, and the viewer's right one is mirrored, so
# that the nose is always to the right. The lengths below are pixels of those patches.
_BOX_WIDTH, _PATCH = 128, (52, 56)
_TYPICAL = np.array([26.0, 32.0])
_IRIS_RADIUS = 4.4

_OWN_EYE = Scanner.bundled("haarcascade_righteye_2splits.xml")
_OTHER_EYE = Scanner.bundled("haarcascade_lefteye_2splits.xml")
_SPECTACLED_EYE = Scanner.bundled("haarcascade_eye_tree_eyeglasses.xml")
_HIT_WIDTHS = (22, 36)
_UNDER_BROW, _CENTRED = (0.535, 0.68), (0.535, 0.51)  # Where the eye lies in their windows.
_SURE_HITS = 10
_SAME_EYE = 6

# How far a pupil strays, along x and y, from the cascades' eye and from the typical one.
_DETECTED_SPREAD, _TYPICAL_SPREAD = (1.7, 1.5), (4.0, 4.0)
_WEIGHTS = {"dark": 2.5, "valley": 0.5, "glint": 3, "separability": 1, "sides": 3.5}
_BELOW_THE_DARKEST = 0.8  # The lashes and the lid's shadow darken the top of an iris.
# Where no cascade detects an eye, a disc needs this separability to count as an iris.
_LEAST_SEPARABILITY = 0.45
_LAM, _TAU = 0.5, 0.5

_Y, _X = np.mgrid[-7:8, -7:8]
_RADIUS = np.hypot(_X, _Y)
# The lids hide the top and the bottom of an iris, so only its sides count.
_SIDE = (
    np.exp(-((_RADIUS - _IRIS_RADIUS) ** 2) / 1.5) * (_X > 0.6 * _RADIUS) * (_Y > -0.4 * _RADIUS)
)
_SEARCHED = (35, 29)
_OFFSETS = np.stack(np.meshgrid(*(np.arange(side) - side // 2 for side in _SEARCHED)), axis=-1)


def find_pupils(photo: Photo, box: Array) -> Array | None:
    """Locate the pupils of a frontal face. For a closed eye it gives the lids' middle, or None.

    Args:
        photo: The opened photo.
        box: The face's box x1, y1, x2, y2 in pixels, framed as `Cascade` frames it.

    Returns:
        The pupils as (x, y), of shape (2, 2), the viewer's left first; None unless both eyes show.
    """
    scale = _BOX_WIDTH / (box[2] - box[0])
    pupils = []
    for typical, mirror in zip(TYPICAL_EYES, (1, -1), strict=True):
        factors = np.array([mirror * scale, scale])
        shift = _TYPICAL - factors * (box[:2] + typical * (box[2] - box[0]))
        patch = grey(photo.warped(np.column_stack([np.diag(factors), shift]), _PATCH))
        if (pupil := _pupil(patch)) is None:
            return None
        pupils.append((pupil - shift) / factors)
    return np.array(pupils)


def valleys(image: Array) -> Array:
    """How much darker each pixel is than the closing of the image by a disc larger than an iris."""
    return np.asarray(cv2.morphologyEx(image, cv2.MORPH_BLACKHAT, _disc_element(13)))


def separability(image: Array, radius: float) -> Array:
    """The share of local variance that a dark disc in a bright ring explains (Fukui's η)."""
    reach = int(1.6 * radius)
    distances = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1])
    disc, whole = ((distances <= r).astype(float) for r in (radius, 1.6 * radius))
    disc_mean, mean = _average(image, disc), _average(image, whole)
    variance = _average(image * image, whole) - mean**2
    between = disc.sum() / (whole.sum() - disc.sum()) * np.maximum(mean - disc_mean, 0) ** 2
    explained: Array = np.clip(between / (variance + 1e-3), 0, 1)
    return explained


def iris_sides(image: Array) -> Array:
    """How well each pixel lies between the two sides of an iris, by the weaker of them.

    These are goal-directed edges: a fine filter, steered across so that the lids give nothing.
    """
    slopes = gradient(image, _LAM, _TAU)
    strength = np.hypot(*slopes)
    # Dividing by the strength makes all strong edges count about equally.
    across = steer(slopes, 0) / (strength + 0.7 * strength.mean() + 1e-6)
    across = across.astype(np.float32)
    return np.minimum(_average(across, _SIDE), _average(-across, _SIDE[:, ::-1]))


def _pupil(patch: Pixels) -> Array | None:
    if patch.min() == patch.max():
        return None
    image = np.sqrt(patch.astype(np.float32) + 4)
    eye = _eye(image)
    centre, spread = (_TYPICAL, _TYPICAL_SPREAD) if eye is None else (eye, _DETECTED_SPREAD)
    centre_pixel = centre.round()
    places = centre_pixel + _OFFSETS
    cues = _cues(np.asarray(cv2.getRectSubPix(image, _SEARCHED, tuple(centre_pixel))))
    scores = sum(_WEIGHTS[name] * cue for name, cue in cues.items())
    scores -= (((places - centre) / spread) ** 2).sum(axis=2) / 2
    chances = np.exp(scores - scores.max())
    chances /= chances.sum()
    if eye is None and (chances * cues["separability"]).sum() < _LEAST_SEPARABILITY:
        return None
    pupil = np.tensordot(chances, places)
    pupil[1] += 0 if eye is None else _BELOW_THE_DARKEST
    return pupil


def _eye(image: Array) -> Array | None:
    """The middle of the eye, from the many windows that the cascades accept around it."""
    pixels = np.round(255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
    mirrored = _hits(_OTHER_EYE, pixels[:, ::-1].copy(), (1 - _UNDER_BROW[0], _UNDER_BROW[1]))
    mirrored[:, 0] = _PATCH[0] - 1 - mirrored[:, 0]
    hits = np.vstack([_hits(_OWN_EYE, pixels, _UNDER_BROW), mirrored])
    if len(hits) < _SURE_HITS:
        hits = np.vstack([hits, _hits(_SPECTACLED_EYE, pixels, _CENTRED)])
    if not len(hits):
        return None
    hits = hits[np.lexsort(hits.T)]  # OpenCV's threads report in any order.
    together = np.linalg.norm(hits[:, None] - hits, axis=2) < _SAME_EYE
    middle: Array = hits[together[together.sum(axis=1).argmax()]].mean(axis=0)
    return middle


def _hits(scanner: Scanner, pixels: Pixels, place: tuple[float, float]) -> Array:
    windows = scanner.scan(pixels, widths=_HIT_WIDTHS)
    places: Array = windows[:, :2] - 0.5 + place * windows[:, 2:]
    return places


def _cues(image: Array) -> dict[str, Array]:
    matte: Array = np.asarray(cv2.morphologyEx(image, cv2.MORPH_OPEN, _disc_element(3)))
    dark = -_blurred(matte, 1.5)
    contrast = dark[9:-9, 8:-8].std() + 1e-3
    return {
        "dark": dark / contrast,
        "valley": _blurred(valleys(matte), 2) / contrast,
        "glint": np.minimum(_blurred(image - matte, 1.5) / contrast, 0.5),
        "separability": separability(matte, _IRIS_RADIUS),
        "sides": iris_sides(matte),
    }


def _blurred(image: Array, sigma: float) -> Array:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))


def _average(image: Array, weights: Array) -> Array:
    return np.asarray(cv2.filter2D(image, -1, (weights / weights.sum()).astype(np.float32)))


def _disc_element(diameter: int) -> Pixels:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter)))
