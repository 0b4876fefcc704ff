"""Commands for photo collections with no labels."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import mien
from mien import archive
from mien.cli import options
from mien.cli.terminal import counted, notice, print_json, print_table, printable, progress_bar
from mien.errors import UsageError
from mien.types import Report

if TYPE_CHECKING:
    from mien.gallery.records import GroupedFace

Reports = Sequence[Report["GroupedFace"]]

_xmp = click.option("--xmp", is_flag=True, help="Write the named faces to XMP sidecars.")
_short_names = click.option(
    "--short-names", is_flag=True, help="Name new sidecars photo.xmp, not photo.jpg.xmp."
)


@click.command()
@options.photos
@options.optional_gallery
@options.method
@options.cropped
@options.as_json
@_xmp
@_short_names
@click.option("--prune", is_flag=True, help="Also drop the photos of folders that are gone.")
@options.scheduler
def group(
    photos: tuple[str, ...],
    path: Path | None,
    method: str | None,
    cropped: bool,
    as_json: bool,
    xmp: bool,
    short_names: bool,
    prune: bool,
    scheduler: str | None,
) -> None:
    """Group the faces in photos by person.

    With -g the scan is kept, and next time only new and changed files are read.
    """
    if xmp and path is None:
        raise UsageError("--xmp writes names, which come from a gallery: give -g FILE.")
    with mien.Gallery(path, method=method) as gallery, progress_bar("Scanning") as progress:
        reports: Reports = archive.Archive(gallery).scan(
            photos, cropped=cropped, prune_folders=prune, progress=progress, scheduler=scheduler
        )
    reports = _tagged(reports, xmp, short_names)
    if not as_json:
        rows: list[Sequence[object]] = [("GROUP", "NAME", "FACE", "FILE", "NOTE")]
        faces = [(face, report.file) for report in reports for face in report.faces]
        for face, file in sorted(faces, key=lambda pair: (pair[0].group is None, pair[0].group)):
            rows.append((face.group or "-", face.name or "-", face.id, file, face.reason or ""))
        print_table(rows)
    found = [face.group for report in reports for face in report.faces]
    sizes = counted(len(reports), "photo"), counted(len(found), "face")
    _finish(reports, as_json, f"{', '.join(sizes)}, {counted(len(set(found) - {None}), 'group')}.")


@click.command()
@click.argument("name")
@options.gallery
@options.as_json
@_xmp
@_short_names
def find(name: str, path: Path, as_json: bool, xmp: bool, short_names: bool) -> None:
    """List the scanned photos of a person."""
    with mien.Gallery(path, create=False) as gallery:
        reports: Reports = archive.Archive(gallery).find(name)
        # A photo that no longer shows the person may still have their name in its sidecar.
        tagged = archive.Archive(gallery).find(None) if xmp else reports
    if not reports:
        notice("Only photos that `mien group -g` has scanned are searched.")
    theirs = {report.file for report in reports}
    tagged = _tagged(tagged, xmp, short_names, name)
    reports = [report for report in tagged if report.file in theirs or report.error]
    if not as_json:
        for report in reports:
            if report.file in theirs:
                print(printable(report.file))
    _finish(reports, as_json, f"{counted(len(theirs), 'scanned photo')} of {name}.")


@click.group()
def groups() -> None:
    """List, name or correct the groups of a scan."""


@groups.command("list")
@options.gallery
@options.limit
@options.offset
@options.as_json
def list_groups(path: Path, limit: int | None, offset: int, as_json: bool) -> None:
    """Show the groups, largest first. A name with ? was recognised, not given."""
    with mien.Gallery(path, create=False) as gallery:
        found = archive.Archive(gallery).groups(limit=limit, offset=offset)
    if as_json:
        print_json(*found)
    else:
        names = [g.name + ("" if g.confirmed else "?") if g.name else "-" for g in found]
        rows = [(g.id, len(g.faces), name) for g, name in zip(found, names, strict=True)]
        print_table([("GROUP", "FACES", "NAME"), *rows])


@groups.command("name")
@click.argument("number", metavar="GROUP", type=options.ID)
@click.argument("name")
@options.gallery
def name_group(number: int, name: str, path: Path) -> None:
    """Say who a group is, which enrols it."""
    with mien.Gallery(path, create=False) as gallery:
        archive.Archive(gallery).name(number, name)
    print(f"Group {number} is {name}.")


@groups.command()
@click.argument("number", metavar="GROUP", type=options.ID)
@options.gallery
def clear(number: int, path: Path) -> None:
    """Take a group's name away, whether it was given or recognised."""
    with mien.Gallery(path, create=False) as gallery:
        archive.Archive(gallery).clear(number)
    print(f"Group {number} has no name.")


@groups.command()
@click.argument("numbers", metavar="GROUPS...", type=options.ID, nargs=-1, required=True)
@options.gallery
def merge(numbers: tuple[int, ...], path: Path) -> None:
    """Join groups of one person."""
    with mien.Gallery(path, create=False) as gallery:
        print(f"Merged into group {archive.Archive(gallery).merge(numbers)}.")


@groups.command()
@click.argument("faces", type=options.ID, nargs=-1, required=True)
@options.gallery
def split(faces: tuple[int, ...], path: Path) -> None:
    """Move faces, which are one other person, to a new group."""
    with mien.Gallery(path, create=False) as gallery:
        print(f"They are now group {archive.Archive(gallery).split(faces)}.")


@groups.command()
@click.argument("faces", type=options.ID, nargs=-1, required=True)
@options.gallery
def reject(faces: tuple[int, ...], path: Path) -> None:
    """Say of each face: not this person."""
    with mien.Gallery(path, create=False) as gallery:
        archive.Archive(gallery).reject(faces)
    print(f"Took out {counted(len(faces), 'face')}.")


def _tagged(reports: Reports, xmp: bool, short_names: bool, only: str | None = None) -> Reports:
    if xmp:
        reports, written = archive.write_sidecars(reports, short_names, only)
        notice(f"Wrote {counted(written, 'sidecar')}.")
    elif short_names:
        notice("Wrote no sidecars: --short-names needs --xmp.")
    return reports


def _finish(reports: Reports, as_json: bool, summary: str) -> None:
    for report in reports:
        if as_json:
            print(json.dumps(report.to_json()))
        elif report.error:
            notice(f"{report.file}: {report.error}")
    notice(summary)
    if any(report.error for report in reports):
        raise SystemExit(1)
