"""Telling photos from videos. PyAV is imported only for a file that is no photo."""

import os
from contextlib import suppress
from pathlib import Path

from mien.errors import NotAPhotoError, PhotoError, VideoError
from mien.media.files import is_video_name
from mien.media.opening import check_header


def holds_video(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a video, if perhaps a damaged one, or else a photo.

    Raises:
        NotAPhotoError: It is neither.
        PhotoError: It cannot be read.
    """
    try:
        check_header(Path(path))
    except NotAPhotoError:
        if is_video_name(os.path.basename(path)) or _has_frames(path):
            return True
        raise
    return False


def is_video(path: str | os.PathLike[str]) -> bool:
    """Like `holds_video`, but False for whatever cannot be read."""
    with suppress(PhotoError):
        return holds_video(path)
    return False


def _has_frames(path: str | os.PathLike[str]) -> bool:
    from mien.media.video.files import read_file

    with suppress(VideoError):
        return next(read_file(path)[0], None) is not None
    return False
