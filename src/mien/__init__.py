"""Face recognition on your own machine that says "unknown" for strangers."""

import importlib
from typing import TYPE_CHECKING

from mien.errors import FaceError, GalleryError, MienError, ModelError, PhotoError, UsageError
from mien.types import Candidate, Enrolment, Face, Location, Person, Report, Verdict

if TYPE_CHECKING:
    from mien.gallery.gallery import Gallery
    from mien.gallery.verify import verify
    from mien.media.draw import draw
    from mien.pipeline.batch import locate, locate_all
    from mien.pipeline.catalogue import methods

__all__ = [
    "Candidate",
    "Enrolment",
    "Face",
    "FaceError",
    "Gallery",
    "GalleryError",
    "Location",
    "MienError",
    "ModelError",
    "Person",
    "PhotoError",
    "Report",
    "UsageError",
    "Verdict",
    "draw",
    "locate",
    "locate_all",
    "methods",
    "verify",
]

# Imported on first use, so that `import mien` and `mien --help` load neither NumPy nor OpenCV.
_HOMES = {
    "Gallery": "mien.gallery.gallery",
    "draw": "mien.media.draw",
    "locate": "mien.pipeline.batch",
    "locate_all": "mien.pipeline.batch",
    "methods": "mien.pipeline.catalogue",
    "verify": "mien.gallery.verify",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
