"""Limits on two-sided sizes, for estimators whose cost grows faster than a side."""

from typing import Any

from mien._core.estimator import Shape, check_number, check_shape
from mien._core.linalg import Array
from mien.errors import SettingError

LONGEST_SIDE = 1024
_MOST_ELONGATION = 16


def check_sides(name: str, value: Any, most: int) -> Shape:
    """Return a setting as (height, width), refusing a side that is longer than `most`."""
    shape = check_shape(name, value)
    check_number(f"Each side of {name}", max(shape), 1, most, whole=True)
    return shape


def proportioned(images: Array) -> Array:
    """Return a stack unchanged, or raise a `SettingError` if its images are long and thin.

    A row that was not given a `shape` counts as an image of one long line, which would take minutes
    or gigabytes.
    """
    short, long = sorted(images.shape[1:])
    if long > max(LONGEST_SIDE, _MOST_ELONGATION * short):
        raise SettingError(
            f"Images of shape {images.shape[1:]} are too long and thin. If they are rows, give "
            "their shape; in a recipe, put the stages for images first."
        )
    return images
