"""OpenCV's scanner for cascade files, made safe to share between threads."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from mien._core.linalg import Array
from mien._core.threads import Pool
from mien.detect.cascade_checks import check_cascade
from mien.errors import ModelError
from mien.media.photo import Pixels

_NO_CASCADES = (
    "This OpenCV has no Haar cascades. Uninstall the other OpenCV wheels, then: "
    "pip install --force-reinstall opencv-contrib-python-headless"
)
_NOT_A_CASCADE = "This is not an OpenCV cascade in XML, such as `mien cascade train` writes."
_FINER = 4  # OpenCV merges boxes in whole numbers, so they are scaled up to keep precision.


class Scanner:
    """Runs the cascade whose XML text `read` returns. Nothing is read before it is needed."""

    def __init__(self, read: Callable[[], str], trusted: bool = False) -> None:
        # A classifier holds the picture that it is scanning, so each thread borrows its own.
        self._classifiers = Pool(lambda: _parse(read(), trusted))

    @classmethod
    def bundled(cls, name: str) -> Self:
        """One of the cascades that come with OpenCV."""

        def read() -> str:
            try:
                return (Path(cv2.__file__).with_name("data") / name).read_text("latin-1")
            except FileNotFoundError:
                raise ModelError(_NO_CASCADES) from None

        return cls(read, trusted=True)

    @property
    def window(self) -> int:
        """The width in pixels of the cascade's window, which is the smallest that it detects."""
        with self._classifiers.borrowed() as classifier:
            return classifier.getOriginalWindowSize()[0]

    def load(self) -> None:
        """Read and parse the cascade now instead of on first use."""
        with self._classifiers.borrowed():
            pass

    def scan(self, image: Pixels, growth: float = 1.1, widths: tuple[int, int] = (0, 0)) -> Array:
        """Every accepted window of a grey image, as x, y, width and height.

        Each size of window is `growth` times the last, and `widths` bounds them.
        """
        least, most = ((width, width) for width in widths)
        with self._classifiers.borrowed() as classifier:
            found = classifier.detectMultiScale(image, growth, 0, 0, least, most)
        return np.reshape(found, (-1, 4)).astype(float)


def merged(windows: Array, least_hits: int) -> tuple[Array, Array]:
    """A box for each place where at least so many windows agree, and their number."""
    # OpenCV's threads report in any order.
    ordered = sorted((windows * _FINER).round().astype(int).tolist())
    found, hits = cv2.groupRectangles(ordered, least_hits - 1, 0.2)
    corners, sides = np.hsplit(np.reshape(found, (-1, 4)) / _FINER, 2)
    return np.hstack([corners, corners + sides]), np.array(hits, float).ravel()


def _parse(xml: str, trusted: bool) -> cv2.CascadeClassifier:
    if not hasattr(cv2, "CascadeClassifier"):
        raise ModelError(_NO_CASCADES)
    classifier, storage = cv2.CascadeClassifier(), cv2.FileStorage()
    try:
        if not trusted:
            check_cascade(xml)
        usable = storage.open(xml, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        usable = usable and classifier.read(storage.getFirstTopLevelNode())
    except (cv2.error, ValueError) as error:
        raise ModelError(_NOT_A_CASCADE) from error
    if not usable or classifier.empty():
        raise ModelError(_NOT_A_CASCADE)
    return classifier
