"""Commands that look at photos."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

import typer

import mien
from mien.cli import options
from mien.cli.reports import drawn, finish, output_format, print_reports
from mien.cli.terminal import progress_bar
from mien.errors import FaceError, UsageError
from mien.types import FALSE_ALARMS


def identify(
    photos: options.Photos,
    gallery: Annotated[Path | None, options.GALLERY] = None,
    known: Annotated[
        Path | None,
        typer.Option(metavar="PEOPLE", help="Use PEOPLE/<name>/<photos>, and store nothing."),
    ] = None,
    method: options.Method = None,
    cropped: options.Cropped = False,
    false_alarms: options.FalseAlarms = FALSE_ALARMS,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    draw: options.Draw = None,
) -> None:
    """Name the faces in photos."""
    if (gallery is None) == (known is None):
        raise UsageError("Give either -g FILE or --known PEOPLE.")
    form = output_format(as_json, as_csv)
    with mien.Gallery(gallery, method=method, create=False) as people:
        if known:
            with progress_bar("Enrolling") as progress:
                people.enroll_folder(known, cropped=cropped, progress=progress)
            if not people.people():
                raise FaceError(f"Nobody could be enrolled from {known}/<name>/<photos>.")
        with progress_bar("Identifying") as progress:
            reports = people.identify_all(
                photos, cropped=cropped, false_alarms=false_alarms, progress=progress
            )
            counts = print_reports(drawn(reports, photos, draw), form, naming=True)
    finish(counts, naming=True)


def verify(
    first: Annotated[str, typer.Argument(metavar="A")],
    second: Annotated[str, typer.Argument(metavar="B")],
    method: options.Method = None,
    cropped: options.Cropped = False,
    false_alarms: options.FalseAlarms = FALSE_ALARMS,
    as_json: options.Json = False,
) -> None:
    """Say whether two photos show the same person."""
    verdict = mien.verify(first, second, method=method, cropped=cropped, false_alarms=false_alarms)
    if as_json:
        print(json.dumps(dataclasses.asdict(verdict)))
    else:
        print(
            f"{'same person' if verdict.same else 'different people'} "
            f"(score {verdict.score:.3f}, threshold {verdict.threshold:.3f}, {verdict.method})"
        )


def detect(
    photos: options.Photos,
    method: options.Method = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    draw: options.Draw = None,
) -> None:
    """Find the faces and eyes in photos."""
    form = output_format(as_json, as_csv)
    with progress_bar("Detecting") as progress:
        reports = mien.locate_all(photos, method=method, progress=progress)
        counts = print_reports(drawn(reports, photos, draw), form, naming=False)
    finish(counts, naming=False)
