"""Finding faces, with no gallery and no embedder."""

from collections.abc import Iterator
from functools import partial

from mien.faces.batch import reports
from mien.media.files import Sources, inputs
from mien.media.photo import Photo, Source, settled
from mien.methods.contracts import Method, location
from mien.methods.registry import Wanted, ready_method
from mien.types import Location, Progress, Report


def locate(photo: Source, *, method: Wanted | None = None, bgr: bool = False) -> list[Location]:
    """Find the faces in one photo.

    Args:
        photo: A path, bytes, an open file, a PIL image or a uint8 array.
        method: Whose detector to use; by default that of `neural`.
        bgr: Whether an array has OpenCV's order of colours.

    Returns:
        The faces, from left to right.
    """
    return _located(ready_method(method, embedding=False), settled(photo, bgr))


def locate_all(
    photos: Sources,
    *,
    method: Wanted | None = None,
    progress: Progress | None = None,
    bgr: bool = False,
) -> Iterator[Report[Location]]:
    """Find the faces in many photos, on all cores.

    Args:
        photos: A photo, a folder, or a list of them.
        method: Whose detector to use; by default that of `neural`.
        progress: Called with the number of photos done and their total.
        bgr: Whether arrays have OpenCV's order of colours.

    Returns:
        A report for each photo, in input order.
    """
    work = partial(_located, ready_method(method, embedding=False))
    return reports(work, inputs(photos, bgr), progress)


def _located(method: Method, source: Source) -> list[Location]:
    photo = Photo(source)
    return [location(face, photo.size) for face in method.faces(photo)]
