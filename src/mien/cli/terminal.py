"""Notices and progress on stderr, and plain tables on stdout."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mien.types import Progress

_ESCAPED_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}


def printable(text: object) -> str:
    """A file's name must not be able to steer the terminal."""
    return str(text).translate(_ESCAPED_CONTROLS)


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def show_notices() -> None:
    log = logging.getLogger("mien")
    log.setLevel(logging.INFO)
    log.addHandler(_Notices())
    log.propagate = False
    warnings.filterwarnings("ignore", module="PIL")  # About odd tags, in photos that read well.
    warnings.showwarning = lambda message, *_, **__: notice(str(message))


def print_json(*records: Any) -> None:
    """One line for each dataclass."""
    for record in records:
        print(json.dumps(vars(record)))


def print_row(cells: Sequence[object], widths: Sequence[int]) -> None:
    padded = (printable(cell).ljust(width) for cell, width in zip(cells, widths, strict=True))
    print("  ".join(padded).rstrip())


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(printable(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print_row(row, widths)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
