"""Where copies go, and writing a file so that a crash leaves either the old one or the new one."""

import os
import platform
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".mien-"


def restrict_to_owner(path: Path) -> None:
    """Let nobody else read a file or a folder. Windows ignores modes, and has access lists."""
    if platform.system() != "Windows":
        path.chmod(0o700 if path.is_dir() else 0o600)
        return
    import subprocess

    icacls = Path(os.environ["SYSTEMROOT"], "System32", "icacls.exe")
    owner = f"*S-1-3-4:{'(OI)(CI)' * path.is_dir()}F"
    # It fails on disks that have no access lists, where chmod would do nothing either.
    subprocess.run(
        [icacls, path.absolute(), "/inheritance:r", "/grant:r", owner], capture_output=True
    )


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
