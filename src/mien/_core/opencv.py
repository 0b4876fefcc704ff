"""OpenCV's four wheels all install as `cv2`, and the last one silently takes the others' place."""

import functools
import logging
from pathlib import Path

import cv2

log = logging.getLogger("mien")

_OURS = "opencv-contrib-python-headless"


@functools.cache
def tell_of_replaced_wheel() -> None:
    """Say so if mien's wheel has overwritten another, whose owner will miss its windows."""
    records = Path(cv2.__file__).parents[1].glob("opencv_*.dist-info")
    wheels = [record.stem.replace("-", "==").replace("_", "-") for record in records]
    others = [wheel for wheel in wheels if not wheel.startswith(_OURS)]
    build = getattr(cv2, "version", None)
    if others and build and build.contrib and build.headless:
        log.warning(
            "%s, which came with mien, has replaced the files of %s. To have that back, run: "
            "pip install --force-reinstall --no-deps %s",
            *(_OURS, others[0], others[0]),
        )
