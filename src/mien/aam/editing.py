"""Relighting and turning a fitted face. Each gives a new picture and leaves the old one alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien._core.linalg import Array
from mien.aam.bands import Crop
from mien.aam.lights import lamp
from mien.aam.mesh import morph
from mien.aam.model import AAM
from mien.aam.pose import check_angles, reshaped
from mien.aam.settings import MOST_DEGREES
from mien.aam.shapes import as_complex, as_points
from mien.errors import FaceError, UsageError
from mien.media.photo import Photo, Pixels

_MOST_GAIN = 10
_ESTIMATE_ERROR = 5  # An estimated angle may be off by this many degrees.
_FOREHEAD = 0.92 * np.exp(-1j * np.linspace(0, np.pi, 9)) - 0.15j
_FADE = 0.12  # A change of light dies away over this many eye distances beyond the face.


@dataclass(frozen=True, eq=False)
class Portrait:
    """A picture with a fitted face, which can be relit and turned.

    Attributes:
        model: The appearance model that was fitted.
        pixels: The picture, as RGB `uint8` of shape (height, width, 3).
        points: The model's landmarks as (x, y) in the picture, of shape (points, 2).
    """

    model: AAM
    pixels: Pixels
    points: Array

    @property
    def angles(self) -> Array:
        """The yaw (towards the picture's right) and the pitch (up), in degrees."""
        return self.model.pose.angles(as_complex(self.points))

    @property
    def light(self) -> Array:
        """The shading on the face, which `relit` can give to another."""
        appearance = self.model.appearance
        crop = Crop.at(Photo(self.pixels), as_complex(self.model.eye_weights @ self.points))
        shape = crop.from_photo(as_complex(self.points))
        return appearance.shading(appearance.log_texture(crop.pixels, shape))

    def lamp(self, azimuth: float, elevation: float = 0) -> Array:
        """Compute the shading that a distant lamp casts on a plain head.

        Args:
            azimuth: The lamp's angle towards the picture's right, from -90 to 90 degrees.
            elevation: Its angle upwards, from -90 to 90 degrees.

        Returns:
            A shading for `relit`: the log of the light's gain, in the model's frame.
        """
        if not (abs(azimuth) <= 90 and abs(elevation) <= 90):
            raise UsageError(f"A lamp's angles are -90 to 90, not {azimuth:g} and {elevation:g}.")
        frame = self.model.appearance.frame
        shading = lamp(frame, azimuth, elevation)
        return np.asarray(shading - np.quantile(shading[frame.outside == 0], 0.85)).clip(max=0)

    def relit(self, light: Array | None = None) -> Portrait:
        """Replace the light on the face.

        Args:
            light: Another portrait's `light`, or a `lamp`. None lights the face as the training
                faces were lit.

        Returns:
            A new portrait with the same points.
        """
        frame = self.model.appearance.frame
        change = (0 if light is None else light) - self.light
        share = (1 - frame.distances(np.append(frame.mean, _FOREHEAD)) / _FADE).clip(0)
        change = (change * share).clip(max=np.log(_MOST_GAIN)).astype(np.float32)
        change = cv2.GaussianBlur(change, (0, 0), 1)
        change[[0, -1]] = change[:, [0, -1]] = 0

        vertices = frame.spread @ as_complex(self.points)
        corners = as_points(vertices)
        box = np.append(corners.min(axis=0), corners.max(axis=0) + 1)
        x1, y1, x2, y2 = box.clip(0, self.pixels.shape[1::-1] * 2).astype(int).tolist()
        source, target = frame.in_pixels(frame.spread @ frame.mean), vertices - complex(x1, y1)
        gain = np.exp(morph(change, source, target, (x2 - x1, y2 - y1)))
        pixels = self.pixels.copy()
        pixels[y1:y2, x1:x2] = (pixels[y1:y2, x1:x2] * gain[..., None]).clip(0, 255).round()
        return Portrait(self.model, pixels, self.points)

    def turned(self, yaw: float = 0, pitch: float = 0) -> Portrait:
        """Turn the face from its present pose.

        Args:
            yaw: Degrees towards the picture's right, from -20 to 20.
            pitch: Degrees upwards, from -20 to 20.

        Returns:
            A new portrait with moved points.
        """
        check_angles(yaw, pitch)
        start = self.angles
        shape = self.model.pose.turned(as_complex(self.points), np.add(start, (yaw, pitch)), start)
        return self.reshaped(as_points(shape))

    def frontal(self, partly: bool = False) -> Portrait:
        """Turn the face towards the camera, by at most 20 degrees about each axis.

        Args:
            partly: Whether a face that is turned too far is turned part of the way, not refused.

        Returns:
            A new portrait with moved points.

        Raises:
            FaceError: The face is turned by over 25 degrees, and `partly` is False.
        """
        angles = self.angles
        if not partly and np.abs(angles).max() > MOST_DEGREES + _ESTIMATE_ERROR:
            raise FaceError(
                f"the face is turned by about {np.abs(angles).max():.0f} degrees, and hidden skin "
                f"cannot be recovered beyond {MOST_DEGREES}"
            )
        return self.turned(*-angles.clip(-MOST_DEGREES, MOST_DEGREES))

    def reshaped(self, points: Array) -> Portrait:
        """Warp the face to another shape. Its surroundings give way.

        Args:
            points: Where each landmark should lie, as (x, y) of shape (points, 2).

        Returns:
            A new portrait with those points.
        """
        pixels = reshaped(self.pixels, as_complex(self.points), as_complex(points))
        return Portrait(self.model, pixels, points)
