"""Writing a file so that a crash or a full disk leaves either the old one or the new one."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".mien-"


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
