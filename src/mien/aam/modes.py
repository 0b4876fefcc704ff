"""A picture of what a model has learnt."""

import numpy as np
from PIL import Image, ImageDraw

from mien._core.linalg import Array
from mien.aam.mesh import Frame, morph
from mien.aam.model import AAM
from mien.aam.settings import MOST_DEGREES
from mien.aam.shapes import RIGID, Shapes

_AMOUNTS = (-1, -0.5, 0, 0.5, 1)
_DEVIATIONS = 2.5
_MODES_A_KIND = 3
_LABEL_WIDTH = 70


def draw_modes(model: AAM) -> Image.Image:
    """Draw what a model has learnt about shape, identity, light and pose.

    Args:
        model: A trained appearance model.

    Returns:
        A grey picture with a row for each leading mode, from -2.5 to 2.5 standard deviations, and
        rows for yaw and pitch, from -20 to 20 degrees.
    """
    appearance, shape, mean = model.appearance, model.whole.shape, model.mean
    moves = shape.basis[RIGID:] * shape.deviations[:, None]
    kinds = {
        "shape": [(move, 0) for move in moves],
        "identity": list(zip(appearance.shape_of_identity, appearance.identity, strict=True)),
        "light": [(0, light) for light in appearance.light],
    }
    rows = {
        f"{kind} {number}": [
            (mean + a * _DEVIATIONS * move, appearance.mean + a * _DEVIATIONS * change)
            for a in _AMOUNTS
        ]
        for kind, modes in kinds.items()
        for number, (move, change) in enumerate(modes[:_MODES_A_KIND], 1)
    }
    for name, angles in zip(("yaw", "pitch"), MOST_DEGREES * np.eye(2), strict=True):
        rows[name] = [(model.pose.turned(mean, a * angles), appearance.mean) for a in _AMOUNTS]

    canvas = Frame.around(mean, 40, 0.3)
    tiles = np.block(
        [[_face(appearance.frame, canvas, *face) for face in row] for row in rows.values()]
    )
    picture = Image.fromarray(np.pad(tiles, [(0, 0), (_LABEL_WIDTH, 0)], constant_values=255))
    for number, name in enumerate(rows):
        ImageDraw.Draw(picture).text((6, (number + 0.5) * canvas.size[1]), name, 0, anchor="lm")
    return picture


def _face(frame: Frame, canvas: Frame, shape: Shapes, log_texture: Array) -> np.ndarray:
    face = frame.outside == 0
    grey = 190 * np.exp(log_texture - np.quantile(log_texture[face], 0.9))
    texture = np.where(frame.outside < 0.05, grey.clip(0, 255), 255).astype(np.uint8)
    source, target = frame.in_pixels(frame.spread @ frame.mean), frame.spread @ shape
    return morph(texture, source, canvas.in_pixels(target), canvas.size)
