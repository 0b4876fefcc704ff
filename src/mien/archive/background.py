"""A scan of fixed folders that runs beside other work, and tells how far it is."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from mien.archive.collection import Archive
from mien.errors import GalleryError, MienError, UsageError
from mien.gallery.gallery import Gallery

log = logging.getLogger("mien")

_MOST_FAILURES = 100


@dataclass(frozen=True)
class ScanStatus:
    """How the latest scan stands."""

    folders: list[str]
    stage: Literal["idle", "looking", "reading", "grouping", "done", "stopped", "failed"] = "idle"
    done: int = 0
    total: int = 0
    """The new and changed files."""
    photos: int = 0
    faces: int = 0
    unreadable: int = 0
    failures: list[str] = field(default_factory=list)
    """The first of the unreadable files with their causes, or why the scan failed."""


class _StoppedError(Exception):
    pass


class BackgroundScan:
    """Runs one scan at a time, on a thread of its own.

    Args:
        gallery: Where the faces are stored.
        folders: What is scanned.
        afterwards: Called on that thread when a scan is complete.
    """

    def __init__(
        self,
        gallery: Gallery,
        folders: Iterable[str | os.PathLike[str]],
        afterwards: Callable[[], None],
    ) -> None:
        self._archive, self._afterwards = Archive(gallery), afterwards
        self._folders = [os.path.abspath(folder) for folder in folders]
        if missing := [folder for folder in self._folders if not os.path.isdir(folder)]:
            raise UsageError(f"{missing[0]} is not a folder.")
        self._running, self._stopping = threading.Lock(), threading.Event()
        self.status = ScanStatus(list(map(_printable, self._folders)))

    def start(self) -> None:
        """Begin a scan, unless one is running."""
        if not self._folders:
            raise GalleryError("There is nothing to scan. Start `mien serve` with --photos DIR.")
        if self._running.acquire(blocking=False):
            self._stopping.clear()
            self.status = ScanStatus(self.status.folders, "looking")
            threading.Thread(target=self._run, name="scan").start()

    def stop(self) -> None:
        """End the scan at its next file. The next scan goes on from what it has stored."""
        self._stopping.set()

    def _run(self) -> None:
        try:
            self.status = self._scanned()
        except _StoppedError:
            self.status = replace(self.status, stage="stopped")
        except Exception as error:  # Nobody else could tell the user.
            if not isinstance(error, MienError) and threading.main_thread().is_alive():
                log.exception("The scan failed.")
            self.status = replace(self.status, stage="failed", failures=[_printable(str(error))])
        finally:
            self._running.release()

    def _scanned(self) -> ScanStatus:
        reports = self._archive.scan(self._folders, progress=self._progress)
        self._afterwards()
        failures = [_printable(f"{r.file}: {r.error}") for r in reports if r.error]
        return replace(
            self.status,
            stage="done",
            photos=len(reports) - len(failures),
            faces=sum(len(report.faces) for report in reports),
            unreadable=len(failures),
            failures=failures[:_MOST_FAILURES],
        )

    def _progress(self, done: int, total: int) -> None:
        # A program that is ending would otherwise wait for the whole scan.
        if self._stopping.is_set() or not threading.main_thread().is_alive():
            raise _StoppedError
        stage: Literal["reading", "grouping"] = "reading" if done < total else "grouping"
        self.status = replace(self.status, stage=stage, done=done, total=total)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
