"""Every error that mien raises on purpose. Each message names the cause and, if known, the fix."""

import shlex
import sys


class MienError(Exception):
    """Base of all the errors below."""


class UsageError(MienError, ValueError):
    """An argument is outside what the call accepts."""


class PhotoError(MienError):
    """A photo is missing, damaged or over the size limit."""


class NotAPhotoError(PhotoError):
    """A file holds something other than a photo."""


class FaceError(MienError):
    """A photo lacks the one usable face that the call needs."""


class GalleryError(MienError):
    """A gallery cannot be opened, read or changed."""


class ModelError(MienError):
    """A model or its card is missing, altered or unusable."""


class ModelUnavailableError(ModelError):
    """A model is neither on disk nor downloadable."""


class DataError(MienError):
    """A labelled set of photos cannot be read, or holds too little for what was asked."""


class SettingError(UsageError):
    """An estimator's setting is wrong whatever the data."""


class ClusterError(MienError):
    """A Dask cluster cannot be reached or cannot do the work."""


class NotFoundError(GalleryError):
    """A gallery has no such person, group or face."""


class VideoError(MienError):
    """A video or a camera cannot be read, or a video cannot be written."""


class EndedEarlyError(VideoError):
    """A source gave some frames, and then broke off."""


class LoginError(VideoError):
    """A camera refused the user name or the password."""


def needs_extra(what: str, extra: str) -> str:
    """This interpreter's pip sees the installed mien, wherever it came from, and adds to it."""
    command = f'{shlex.quote(sys.executable)} -m pip install "mien[{extra}]"'
    return f"{what} needs the {extra} extra: {command}"
