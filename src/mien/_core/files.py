"""Where copies go, and writing a file so that a crash leaves either the old one or the new one."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".mien-"


def common_folder(paths: Iterable[str | os.PathLike[str]]) -> str:
    """The deepest folder that holds all these files and folders. Copies keep their paths in it."""
    given = [Path(os.path.abspath(path)) for path in paths]  # Keeps links.
    return os.path.commonpath(
        [path if path.is_dir() else path.parent for path in given] or [Path()]
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden draft to write, which takes the place of `path` if the block ends well.

    The draft has the same suffix and lies in the same folder, so it gets that folder's permissions,
    or else those of the file that it replaces. A link is followed, and stays a link.
    """
    path = path.resolve()
    draft = path.with_name(f"{DRAFT_PREFIX}{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
