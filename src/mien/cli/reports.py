"""Printing a batch's reports as a table, JSON lines or CSV, and writing marked copies."""

import csv
import itertools
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import mien
from mien._core.files import common_folder, replacing
from mien._core.threads import cores, ordered_map
from mien.cli.terminal import counted, notice, print_row, printable
from mien.errors import PhotoError, UsageError
from mien.types import Face, Location, Report

Reports = Iterable[Report[Location]]

_ROWS_THAT_SET_WIDTHS = 50
_PLACE_COLUMNS = ("x1", "y1", "x2", "y2", "left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")
_NAME_COLUMNS = ("name", "score", "threshold", "reason")


def output_format(as_json: bool, as_csv: bool) -> str:
    """`json`, `csv` or `table`, from the command's flags."""
    if as_json and as_csv:
        raise UsageError("Give --json or --csv, not both.")
    return "json" if as_json else "csv" if as_csv else "table"


def tallied[Found: Location](
    reports: Iterable[Report[Found]], counts: Counter[str]
) -> Iterator[Report[Found]]:
    """Pass the reports on, counting what `finish` sums up."""
    for report in reports:
        counts["photos"] += 1
        counts["faces"] += len(report.faces)
        counts["named"] += sum(isinstance(f, Face) and f.name is not None for f in report.faces)
        counts["failed"] += bool(report.error)
        yield report


def print_reports(reports: Reports, form: str, naming: bool) -> Counter[str]:
    """Print each report as it comes, and count what they hold."""
    counts: Counter[str] = Counter()
    reports = tallied(reports, counts)
    if form == "json":
        for report in reports:
            print(json.dumps(report.to_json()), flush=True)
    elif form == "csv":
        _print_csv(reports, naming)
    else:
        _print_table(reports, naming)
    return counts


def finish(counts: Counter[str], naming: bool) -> None:
    """Print the summary, and exit with status 1 if any photo failed."""
    parts = [counted(counts["photos"], "photo"), counted(counts["faces"], "face")]
    parts += [f"{counts['named']} named"] if naming else []
    parts += [f"{counts['failed']} failed"] if counts["failed"] else []
    sys.stdout.flush()
    notice(", ".join(parts) + ".")
    if counts["failed"]:
        raise SystemExit(1)


def drawn[Found: Location](
    reports: Iterable[Report[Found]], photos: Sequence[str], folder: Path | None
) -> Iterable[Report[Found]]:
    """Pass the reports on, after writing each photo's marked copy under `folder`."""
    if folder is None:
        return reports
    from mien.media.files import MARKED_SUFFIX  # It loads NumPy, which --help does not need.

    folder.mkdir(parents=True, exist_ok=True)
    root = common_folder(photos)

    def write(report: Report[Found]) -> Report[Found]:
        if report.error:
            return report
        # The longer name keeps a copy from ever replacing an original.
        target = folder / f"{os.path.relpath(report.file, root)}{MARKED_SUFFIX}"
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as draft:
                picture = mien.draw(report.file, report.faces)
                picture.save(draft, "JPEG", quality=90, icc_profile=picture.info["icc_profile"])
        except (OSError, PhotoError) as error:
            return replace(report, error=f"could not write {target}: {error}")
        return report

    return ordered_map(write, reports, cores())  # Each thread holds a whole photo.


def _print_csv(reports: Reports, naming: bool) -> None:
    names = _NAME_COLUMNS if naming else ()
    columns = ("file", "status", *names, *_PLACE_COLUMNS, "error")
    writer = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
    writer.writeheader()
    for report in reports:
        photo = {"file": report.file, "status": report.status, "error": report.error}
        faces = [
            {column: getattr(face, column) for column in names}
            | dict(zip(_PLACE_COLUMNS, (*face.box, *face.eyes[0], *face.eyes[1]), strict=True))
            for face in report.faces
        ]
        for face in faces or [{}]:
            writer.writerow({column: inert(value) for column, value in (photo | face).items()})


def inert(value: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _print_table(reports: Reports, naming: bool) -> None:
    header = ("FILE", "NAME", "SCORE", "BOX", "NOTE") if naming else ("FILE", "BOX", "EYES", "NOTE")
    rows = itertools.chain([header], (row for report in reports for row in _rows(report, naming)))
    first = list(itertools.islice(rows, _ROWS_THAT_SET_WIDTHS))
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for row in itertools.chain(first, rows):
        print_row(row, widths)


def _rows(report: Report[Location], naming: bool) -> Iterator[tuple[str, ...]]:
    for face in report.faces:
        box = ",".join(map(str, face.box))
        if isinstance(face, Face):
            score = "-" if face.score is None else f"{face.score:.2f}"
            yield report.file, face.name or "unknown", score, box, face.reason or ""
        else:
            yield report.file, box, " ".join(f"{x:.0f},{y:.0f}" for x, y in face.eyes), ""
    if report.status != "ok":
        note = f"error: {report.error}" if report.error else "no face"
        yield report.file, *"-" * (3 if naming else 2), note
