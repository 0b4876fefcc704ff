"""The command that covers faces."""

import json
from contextlib import nullcontext
from pathlib import Path

import click

import mien
from mien.cli import options
from mien.cli.known import known_people
from mien.cli.terminal import counted, notice, print_table, progress_bar
from mien.errors import PhotoError, UsageError


@click.command()
@options.photos
@click.option(
    "--output", "-o", type=options.FOLDER, required=True, help="The folder for the copies."
)
@click.option("--keep", multiple=True, metavar="NAME", help="Leave this person's face showing.")
@options.optional_gallery
@options.known
@options.as_json
def blur(
    photos: tuple[str, ...],
    output: Path,
    keep: tuple[str, ...],
    path: Path | None,
    known: Path | None,
    as_json: bool,
) -> None:
    """Copy photos and videos with their faces covered.

    A face can be missed, so look at the copies before you share them. Originals are never changed.
    """
    if keep and not (path or known):
        raise UsageError("--keep needs -g FILE or --known PEOPLE, to know that person by.")
    people = known_people(path, known, None) if keep else nullcontext()
    with people as gallery, progress_bar("Blurring") as progress:
        results = mien.blur(photos, output, gallery=gallery, keep=keep, progress=progress)
    if not results:
        raise PhotoError(f"There are no photos or videos in {', '.join(photos)}.")
    if as_json:
        print(*(json.dumps(result.to_json()) for result in results), sep="\n", flush=True)
    else:
        rows = [
            (r.file, r.covered, r.doubtful, r.kept, r.copy or f"error: {r.error}") for r in results
        ]
        print_table([("FILE", "COVERED", "DOUBTFUL", "KEPT", "COPY"), *rows])
    failed = sum(result.error is not None for result in results)
    covered, kept = (sum(getattr(r, count) for r in results) for count in ("covered", "kept"))
    notice(
        f"{counted(covered, 'face')} covered and {kept} kept, in "
        f"{counted(len(results) - failed, 'copy', 'copies')}{f'; {failed} failed' * bool(failed)}. "
        "A face may have been missed: look at the copies before you share them."
    )
    if failed:
        raise SystemExit(1)
