"""Refusing landmarks that would spoil a model, by the name of their file."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mien.aam.landmarks import Marked
from mien.aam.shapes import Shapes, as_complex, centred, completed, procrustes_mean
from mien.errors import DataError

LEAST_PHOTOS, LEAST_POINTS = 3, 3
_MOST_POINTS = 1000
_LEAST_PIXELS, _LEAST_BREADTH = 1.0, 0.1
_LEAST_AGREEMENT = 0.85


def checked_shapes(marked: Sequence[Marked]) -> Shapes:
    """The shapes with hidden points filled in, or a `DataError` that names a bad file."""
    if len(marked) < LEAST_PHOTOS:
        raise DataError(f"Training needs {LEAST_PHOTOS} or more marked photos, not {len(marked)}.")
    count = Counter(len(face.points) for face in marked).most_common(1)[0][0]
    if count > _MOST_POINTS:
        label = next(face.label for face in marked if len(face.points) == count)
        raise DataError(f"{label} has {count:,} points, and a model takes {_MOST_POINTS:,}.")
    for face in marked:
        if len(face.points) != count:
            raise DataError(f"{face.label} has {len(face.points)} points; the others have {count}.")
        visible = face.points[np.isfinite(face.points).all(axis=1)]
        if len(visible) < LEAST_POINTS:
            raise DataError(f"{face.label} has fewer than {LEAST_POINTS} visible points.")
        long, short = (
            np.linalg.svd(visible - visible.mean(axis=0), compute_uv=False) / len(visible) ** 0.5
        )
        if short < max(_LEAST_PIXELS, _LEAST_BREADTH * long):
            raise DataError(f"{face.label} is collapsed: its points lie on one spot or one line.")

    shapes = np.array([as_complex(face.points) for face in marked])
    whole = np.isfinite(shapes).all(axis=1)
    if not whole.any():
        raise DataError(f"Every shape has hidden points, as {marked[0].label} does. One must not.")
    mean = procrustes_mean(shapes[whole])
    for face, shape in zip(marked, shapes, strict=True):
        visible = np.isfinite(shape)
        own, usual = centred(shape[visible]), centred(mean[visible])
        straight, mirrored = abs(np.vdot(usual, own)), abs(usual @ own)
        if mirrored > straight:
            raise DataError(f"{face.label} is mirrored: its left and right points are swapped.")
        if straight < _LEAST_AGREEMENT * np.linalg.norm(own) * np.linalg.norm(usual):
            raise DataError(f"{face.label} is unlike the other shapes. Check its points' order.")
    return completed(shapes)
