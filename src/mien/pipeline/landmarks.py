"""Fitting an appearance model to the faces that a detector finds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mien.aam.editing import Portrait
from mien.aam.model import AAM
from mien.detect.detection import Detection
from mien.errors import FaceError
from mien.faces.batch import reports
from mien.media.files import Sources
from mien.media.photo import Photo, Source
from mien.methods.contracts import location
from mien.methods.registry import ready_method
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
    method: str = "classic",
    cropped: bool = False,
    progress: Progress | None = None,
) -> Iterator[Report[FittedFace]]:
    """Fit the model to each face that a detector finds, on all cores.

    Args:
        photos: Photos or folders of them, as `mien.locate_all` takes them.
        model: A trained appearance model.
        method: The method or recipe whose detector finds the faces.
        cropped: Whether a photo is already cropped to one face.
        progress: Called with the number of photos done and their total.

    Returns:
        An iterator with a report for each photo, in input order. Failed fits stay in it.
    """
    fitter = _fitter(model, method, cropped)
    return reports(lambda photo: fitter(Photo(photo)), photos, progress)


def portrait(
    photo: Source, model: AAM, *, method: str = "classic", cropped: bool = False
) -> Portrait:
    """Fit the model to a photo's largest face that it can fit, ready to relight or turn.

    Args:
        photo: The photo, in any form that `mien.locate` takes, such as a path or an RGB array.
        model: A trained appearance model.
        method: The method or recipe whose detector finds the faces.
        cropped: Whether a photo is already cropped to one face.

    Returns:
        The whole upright photo, with the points of that face.

    Raises:
        FaceError: No face was found, or every fit failed.
    """
    opened = Photo(photo)
    faces = _fitter(model, method, cropped)(opened)
    if not (good := [face for face in faces if face.converged]):
        raise FaceError(f"the fit failed: {faces[0].reason}" if faces else "no face found")
    largest = max(good, key=lambda face: face.box[2] - face.box[0])
    return Portrait(model, opened.scaled(1), np.array(largest.points))


def _fitter(model: AAM, name: str, cropped: bool) -> Callable[[Photo], list[FittedFace]]:
    method = ready_method(name, embedding=False)

    def fitted(photo: Photo, face: Detection) -> FittedFace:
        fit = model.fit(photo, face.steady_eyes)
        place = location(Detection(face.box, fit.eyes, 1) if fit.converged else face, photo.size)
        points = tuple(map(tuple, fit.points.round(2).tolist()))
        likeness = round(fit.likeness, 3)
        return FittedFace(
            **vars(place),
            points=points,
            converged=fit.converged,
            reason=fit.reason,
            likeness=likeness,
        )

    return lambda photo: [fitted(photo, face) for face in method.faces(photo, cropped)]
