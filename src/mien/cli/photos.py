"""Commands that analyse photos."""

from pathlib import Path

import click

import mien
from mien.cli import options
from mien.cli.known import known_people
from mien.cli.reports import drawn, finish, output_format, print_reports
from mien.cli.terminal import notice, print_json, progress_bar


@click.command()
@options.photos
@options.optional_gallery
@options.known
@options.method
@options.cropped
@options.false_alarms
@options.as_json
@options.as_csv
@options.draw
@options.scheduler
def identify(
    photos: tuple[str, ...],
    path: Path | None,
    known: Path | None,
    method: str | None,
    cropped: bool,
    false_alarms: float,
    as_json: bool,
    as_csv: bool,
    draw: Path | None,
    scheduler: str | None,
) -> None:
    """Name the faces in photos, or in folders of them."""
    form = output_format(as_json, as_csv)
    with (
        known_people(path, known, method, cropped=cropped, scheduler=scheduler) as people,
        progress_bar("Identifying") as progress,
    ):
        reports = people.identify_all(
            photos,
            cropped=cropped,
            false_alarms=false_alarms,
            progress=progress,
            scheduler=scheduler,
        )
        counts = print_reports(drawn(reports, photos, draw), form, naming=True)
    if counts["failed"]:
        from mien.media.kinds import is_video

        if any(map(is_video, photos)):
            notice("For a video, use `mien watch`.")
    finish(counts, naming=True)


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@options.method
@options.cropped
@options.false_alarms
@options.as_json
def verify(
    first: str, second: str, method: str | None, cropped: bool, false_alarms: float, as_json: bool
) -> None:
    """Say whether two photos show the same person."""
    verdict = mien.verify(first, second, method=method, cropped=cropped, false_alarms=false_alarms)
    if as_json:
        print_json(verdict)
    else:
        print(
            f"{'same person' if verdict.same else 'different people'} "
            f"(score {verdict.score:.3f}, threshold {verdict.threshold:.3f}, {verdict.method})"
        )


@click.command()
@options.photos
@options.method
@options.as_json
@options.as_csv
@options.draw
def detect(
    photos: tuple[str, ...], method: str | None, as_json: bool, as_csv: bool, draw: Path | None
) -> None:
    """Find the faces and eyes in photos."""
    form = output_format(as_json, as_csv)
    with progress_bar("Detecting") as progress:
        reports = mien.locate_all(photos, method=method, progress=progress)
        counts = print_reports(drawn(reports, photos, draw), form, naming=False)
    finish(counts, naming=False)


@click.command()
@options.photos
@options.method
@options.cropped
@options.as_json
def embed(photos: tuple[str, ...], method: str | None, cropped: bool, as_json: bool) -> None:
    """Give each face's embedding, for a database of your own."""
    with progress_bar("Embedding") as progress:
        reports = mien.embed_all(photos, method=method, cropped=cropped, progress=progress)
        counts = print_reports(reports, "json" if as_json else "table", naming=False)
    if not as_json:
        notice("Add --json for the embeddings themselves.")
    finish(counts, naming=False)
