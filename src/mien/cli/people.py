"""Commands that change or list a gallery."""

import dataclasses
import json
from collections import Counter
from typing import Annotated

import typer

import mien
from mien.cli import options
from mien.cli.terminal import counted, print_table, printable, progress_bar
from mien.errors import FaceError

app = typer.Typer(help="List, rename, merge or forget people.", no_args_is_help=True)


def enroll(
    folders: Annotated[
        list[str],
        typer.Argument(
            metavar="PEOPLE...",
            help="A folder laid out as PEOPLE/<name>/<photos>; with --name, photos or folders.",
        ),
    ],
    gallery: options.GalleryFile,
    name: Annotated[str | None, typer.Option(help="Whose photos these all are.")] = None,
    method: options.Method = None,
    cropped: options.Cropped = False,
    as_json: options.Json = False,
) -> None:
    """Add people to a gallery, which is created if need be."""
    with mien.Gallery(gallery, method=method) as people, progress_bar("Enrolling") as progress:
        if name is not None:
            outcomes = people.enroll(name, folders, cropped=cropped, progress=progress)
        else:
            outcomes = []
            for folder in folders:
                outcomes += people.enroll_folder(folder, cropped=cropped, progress=progress)
        total = len(people.people())
    if not outcomes:
        raise FaceError(f"There are no photos in {', '.join(folders)}.")
    counts = Counter(outcome.status for outcome in outcomes)
    if as_json:
        for outcome in outcomes:
            print(json.dumps(dataclasses.asdict(outcome)))
    else:
        print(
            f"Added {counted(counts['added'], 'face')}; {counts['already_enrolled']} already "
            f"enrolled, {counts['skipped']} skipped. "
            f"{printable(gallery)} holds {counted(total, 'person', 'people')}."
        )
    if counts["skipped"]:
        raise typer.Exit(1)


def rebuild(gallery: options.GalleryFile, method: options.Method = None) -> None:
    """Describe a gallery's faces again, perhaps with another method."""
    with mien.Gallery(gallery, create=False) as people, progress_bar("Rebuilding") as progress:
        people.rebuild(method, progress=progress)
        everyone, method = people.people(), people.method
    usable, faces = sum(p.usable for p in everyone), sum(p.faces for p in everyone)
    print(f"Rebuilt with {method}, which can use {usable} of {counted(faces, 'stored face')}.")


@app.command("list")
def list_people(gallery: options.GalleryFile, as_json: options.Json = False) -> None:
    """Show who is enrolled."""
    with mien.Gallery(gallery, create=False) as people:
        everyone = people.people()
    if as_json:
        for person in everyone:
            print(json.dumps(dataclasses.asdict(person)))
    else:
        print_table([("NAME", "FACES", "USABLE"), *map(dataclasses.astuple, everyone)])


@app.command()
def rename(name: str, new_name: str, gallery: options.GalleryFile) -> None:
    """Change a person's name."""
    with mien.Gallery(gallery, create=False) as people:
        people.rename(name, new_name)
    print(f"Renamed {name} to {new_name}.")


@app.command()
def merge(name: str, into: str, gallery: options.GalleryFile) -> None:
    """Join two entries of one person: NAME's faces go to INTO."""
    with mien.Gallery(gallery, create=False) as people:
        people.merge(name, into)
    print(f"Merged {name} into {into}.")


@app.command()
def forget(
    name: str,
    gallery: options.GalleryFile,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase a person and all that was learnt from them."""
    with mien.Gallery(gallery, create=False) as people:
        if not yes:
            typer.confirm(f"Erase {name} from {gallery} for good?", abort=True, err=True)
        people.forget(name)
    print(f"Forgot {name}.")
