"""Commands that enrol people, and that list, check or change them."""

import dataclasses
from collections import Counter
from pathlib import Path

import click

import mien
from mien.cli import options
from mien.cli.terminal import counted, notice, print_json, print_table, printable, progress_bar
from mien.errors import FaceError, UsageError


@click.command()
@click.argument("folders", metavar="PEOPLE...", nargs=-1, required=True)
@options.gallery
@click.option("--name", help="Whose photos these all are.")
@click.option(
    "--face",
    type=click.IntRange(1),
    metavar="N",
    help="With --name: which face of the photo is theirs, counting from 1 at the left.",
)
@click.option(
    "--force", is_flag=True, help="Enrol a face even if it is plainly not them, or plainly another."
)
@options.method
@options.cropped
@options.as_json
@options.scheduler
def enroll(
    folders: tuple[str, ...],
    path: Path,
    name: str | None,
    face: int | None,
    force: bool,
    method: str | None,
    cropped: bool,
    as_json: bool,
    scheduler: str | None,
) -> None:
    """Add people to a gallery, which is created if need be.

    PEOPLE is a folder laid out as PEOPLE/<name>/<photos>. With --name, it is that person's photos,
    or video clips of them alone.
    """
    from mien.media.kinds import is_video

    clips = [given for given in folders if name is not None and is_video(given)]
    if face and (name is None or clips):
        raise UsageError("--face picks a face in a photo, and needs --name for it.")
    with mien.Gallery(path, method=method) as gallery, progress_bar("Enrolling") as progress:
        if name is not None:
            photos = [given for given in folders if given not in clips]
            outcomes = gallery.enroll(
                name,
                photos,
                face=face,
                force=force,
                cropped=cropped,
                progress=progress,
                scheduler=scheduler,
            )
            for clip in clips:
                outcomes += mien.enroll_clip(gallery, name, clip, force=force)
        else:
            outcomes = []
            for folder in folders:
                outcomes += gallery.enroll_folder(
                    folder, force=force, cropped=cropped, progress=progress, scheduler=scheduler
                )
        total = len(gallery.people())
    if not outcomes:
        raise FaceError(f"There are no photos in {', '.join(folders)}.")
    counts = Counter(outcome.status for outcome in outcomes)
    if as_json:
        print_json(*outcomes)
    else:
        print(
            f"Added {counted(counts['added'], 'face')}; {counts['already_enrolled']} already "
            f"enrolled, {counts['skipped']} skipped. "
            f"{printable(path)} holds {counted(total, 'person', 'people')}."
        )
    if counts["skipped"]:
        raise SystemExit(1)


@click.command()
@options.gallery
@options.method
def rebuild(path: Path, method: str | None) -> None:
    """Embed a gallery's faces again, perhaps with another method."""
    with mien.Gallery(path, create=False) as gallery, progress_bar("Rebuilding") as progress:
        gallery.rebuild(method, progress=progress)
        everyone, method = gallery.people(), gallery.method
    usable, faces = sum(p.usable for p in everyone), sum(p.faces for p in everyone)
    print(f"Rebuilt with {method}, which can use {usable} of {counted(faces, 'stored face')}.")


@click.group()
def people() -> None:
    """List, check, rename, merge or forget people."""


@people.command("list")
@options.gallery
@options.as_json
def list_people(path: Path, as_json: bool) -> None:
    """Show who is enrolled."""
    with mien.Gallery(path, create=False) as gallery:
        everyone = gallery.people()
    if as_json:
        print_json(*everyone)
    else:
        print_table([("NAME", "FACES", "USABLE"), *map(dataclasses.astuple, everyone)])


@people.command()
@options.gallery
@options.as_json
def check(path: Path, as_json: bool) -> None:
    """Find misfiled faces, and one person under two names."""
    with mien.Gallery(path, create=False) as gallery:
        findings = gallery.check()
    if as_json:
        print_json(*findings)
    elif findings:
        rows = [(f.kind, f.name, f.face or "-", f.other or "-", f"{f.score:.2f}") for f in findings]
        print_table([("KIND", "NAME", "FACE", "PLAINLY", "SCORE"), *rows])
    advice = " See `mien faces move`, `mien faces remove` and `mien people merge`."
    notice(f"{counted(len(findings), 'finding')}.{advice if findings else ''}")


@people.command()
@click.argument("name")
@click.argument("new_name")
@options.gallery
def rename(name: str, new_name: str, path: Path) -> None:
    """Change a person's name."""
    with mien.Gallery(path, create=False) as gallery:
        gallery.rename(name, new_name)
    print(f"Renamed {name} to {new_name}.")


@people.command()
@click.argument("name")
@click.argument("into")
@options.gallery
def merge(name: str, into: str, path: Path) -> None:
    """Join two entries of one person: NAME's faces go to INTO."""
    with mien.Gallery(path, create=False) as gallery:
        gallery.merge(name, into)
    print(f"Merged {name} into {into}.")


@people.command()
@click.argument("name")
@options.gallery
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(name: str, path: Path, yes: bool) -> None:
    """Erase a person and all that was learnt from them."""
    with mien.Gallery(path, create=False) as gallery:
        erased = gallery.erasure(name)
        notice(
            f"This erases {erased.name}: {counted(erased.enrolled, 'enrolled face')} and "
            f"{counted(erased.scanned, 'scanned face')}, from {counted(erased.photos, 'photo')}. "
            "The photos themselves stay."
        )
        if not yes:
            click.confirm(f"Erase {erased.name} from {path} for good?", abort=True, err=True)
        gallery.forget(name)
    print(f"Forgot {name}.")
