"""Fitting an appearance model to the faces that a detector finds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mien.aam.editing import Portrait
from mien.aam.model import AAM
from mien.detect.detection import Detection
from mien.errors import FaceError
from mien.faces.batch import reports
from mien.faces.main_face import main_face
from mien.media.files import Sources, inputs
from mien.media.photo import Photo, Source, settled
from mien.methods.contracts import location
from mien.methods.recipes.appearance import fit_face
from mien.methods.registry import Wanted, ready_method
from mien.types import Location, Point, Progress, Report


@dataclass(frozen=True)
class FittedFace(Location):
    """A located face with the points of an appearance model.

    Attributes:
        points: The landmarks as (x, y) in the photo, in the order of the training landmarks.
        converged: Whether the fit succeeded. If not, `points` are only the last guess, and `eyes`
            are the detector's.
        reason: Why the fit failed, or None.
        likeness: The similarity to the mean face, from -1 to 1, as in `Fit.likeness`.
    """

    points: tuple[Point, ...]
    converged: bool
    reason: str | None
    likeness: float

    @property
    def marks(self) -> tuple[Point, ...]:
        """The points to draw, of which a failed fit has none."""
        return self.points if self.converged else ()


def fit_all(
    photos: Sources,
    model: AAM,
    *,
    method: Wanted = "classic",
    cropped: bool = False,
    bgr: bool = False,
    progress: Progress | None = None,
) -> Iterator[Report[FittedFace]]:
    """Fit the model to each face that a detector finds, on all cores.

    Args:
        photos: Photos or folders of them, as `mien.locate_all` takes them.
        model: An appearance model, such as the shipped one from `AAM.load()`.
        method: The method or recipe whose detector finds the faces.
        cropped: Whether a photo is already cropped to one face.
        bgr: Whether arrays have OpenCV's order of colours.
        progress: Called with the number of photos done and their total.

    Returns:
        An iterator with a report for each photo, in input order. Failed fits stay in it.
    """
    chosen = ready_method(method, embedding=False)

    def fitted(source: Source) -> list[FittedFace]:
        photo = Photo(source)
        return [_fitted(model, photo, face, cropped) for face in chosen.faces(photo, cropped)]

    return reports(fitted, inputs(photos, bgr), progress)


def portrait(
    photo: Source,
    model: AAM,
    *,
    method: Wanted = "classic",
    cropped: bool = False,
    bgr: bool = False,
) -> Portrait:
    """Fit the model to a photo's main face among those that it can fit, ready to relight or turn.

    Args:
        photo: The photo, in any form that `mien.locate` takes, such as a path or an RGB array.
        model: An appearance model, such as the shipped one from `AAM.load()`.
        method: The method or recipe whose detector finds the faces.
        cropped: Whether a photo is already cropped to one face.
        bgr: Whether an array has OpenCV's order of colours.

    Returns:
        The whole upright photo, with the points of that face.

    Raises:
        FaceError: No face was found, or every fit failed.
    """
    opened = Photo(settled(photo, bgr))
    faces = ready_method(method, embedding=False).faces(opened, cropped)
    fits = {face: _fitted(model, opened, face, cropped) for face in faces}
    if (main := main_face([face for face in faces if fits[face].converged], opened.size)) is None:
        raise FaceError(f"the fit failed: {fits[faces[0]].reason}" if faces else "no face found")
    return Portrait(model, opened.scaled(1), np.array(fits[main].points))


def _fitted(model: AAM, photo: Photo, face: Detection, cropped: bool) -> FittedFace:
    fit, _ = fit_face(model, photo, face, cropped)
    place = location(Detection(face.box, fit.eyes, 1) if fit.converged else face, photo.size)
    return FittedFace(
        **vars(place),
        points=tuple(map(tuple, fit.points.round(2).tolist())),
        converged=fit.converged,
        reason=fit.reason,
        likeness=round(fit.likeness, 3),
    )
