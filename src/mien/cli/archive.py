"""Commands for photo collections with no labels."""

import json
import os
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

import mien
from mien import archive
from mien.cli import options
from mien.cli.terminal import counted, notice, print_json, print_table, printable, progress_bar
from mien.errors import UsageError
from mien.gallery.names import name_key
from mien.types import Report

if TYPE_CHECKING:
    from mien.gallery.records import GroupedFace

type Reports = Sequence[Report[GroupedFace]]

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
    """Group the faces in photos and videos by person, and learn the names in their face tags.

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
            note = face.reason or _clock(face.time)
            rows.append((face.group or "-", face.name or "-", face.id, file, note))
        print_table(rows)
    found = [face.group for report in reports for face in report.faces]
    sizes = _files(reports), counted(len(found), "face")
    _finish(reports, as_json, f"{', '.join(sizes)}, {counted(len(set(found) - {None}), 'group')}.")


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@options.gallery
@options.as_json
@click.option(
    "--copy",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Copy the files into this folder, never over another.",
)
@_xmp
@_short_names
def find(
    names: tuple[str, ...],
    path: Path,
    as_json: bool,
    folder: Path | None,
    xmp: bool,
    short_names: bool,
) -> None:
    """List the scanned photos and videos that show all these people."""
    with mien.Gallery(path, create=False) as gallery:
        reports: Reports = archive.Archive(gallery).find(*names)
        # A photo that no longer shows the person may still have their name in its sidecar.
        everything = archive.Archive(gallery).find(None) if xmp else []
    if not reports:
        notice("Only photos that `mien group -g` has scanned are searched.")
    summary = f"{_files(reports, 'scanned ')} of {' and '.join(names)}."
    if not as_json:
        for report in reports:
            _print_found(report, names)
    if folder:
        reports, copied = archive.copy_files(reports, folder)
        notice(f"Copied {counted(copied, 'file')} to {folder}.")
    failed = [report for report in _tagged(everything, xmp, short_names, names) if report.error]
    _finish(
        list({report.file: report for report in (*reports, *failed)}.values()), as_json, summary
    )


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


def _files(reports: Reports, kind: str = "") -> str:
    videos = sum(any(face.time is not None for face in report.faces) for report in reports)
    photos = counted(len(reports) - videos, f"{kind}photo")
    return f"{photos} and {counted(videos, 'video')}" if videos else photos


def _clock(seconds: float | None) -> str:
    return "" if seconds is None else str(timedelta(seconds=int(seconds)))


def _print_found(report: Report[GroupedFace], names: Sequence[str]) -> None:
    """A path and, after a tab, the times at which a video shows these people."""
    wanted = set(map(name_key, names))
    times = [_clock(face.time) for face in report.faces if name_key(face.name or "") in wanted]
    line = f"{printable(report.file)}\t{' '.join(dict.fromkeys(times))}".removesuffix("\t")
    if sys.stdout.isatty():
        print(line)
    else:  # Another program needs the path's own bytes, whatever their encoding.
        sys.stdout.buffer.write(os.fsencode(line + os.linesep))


def _tagged(
    reports: Reports, xmp: bool, short_names: bool, only: Sequence[str] | None = None
) -> Reports:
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
