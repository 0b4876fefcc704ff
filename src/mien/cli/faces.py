"""Commands that list and repair a gallery's faces."""

from pathlib import Path

import click

import mien
from mien._core.files import replacing
from mien.cli import options
from mien.cli.terminal import counted, print_json, print_table
from mien.errors import UsageError

_ids = click.argument("ids", metavar="ID...", type=options.ID, nargs=-1, required=True)


@click.group()
def faces() -> None:
    """List, move or remove single faces."""


@faces.command("list")
@click.argument("name", required=False)
@options.gallery
@options.limit
@options.offset
@click.option("--pictures", type=options.FOLDER, help="Write each face there, as ID.faces.jpg.")
@options.as_json
def list_faces(
    name: str | None,
    path: Path,
    limit: int | None,
    offset: int,
    pictures: Path | None,
    as_json: bool,
) -> None:
    """Show the faces of one person, or all. A name with ? was recognised, not given."""
    with mien.Gallery(path, create=False) as gallery:
        found = gallery.faces(name, limit=limit, offset=offset)
        if pictures:
            pictures.mkdir(parents=True, exist_ok=True)
            for face in found:
                with replacing(pictures / f"{face.id}.faces.jpg") as draft:
                    draft.write_bytes(gallery.face_picture(face.id))
    if as_json:
        print_json(*found)
        return
    rows = [
        (
            face.id,
            face.name + ("" if face.confirmed else "?") if face.name else "-",
            "yes" if face.enrolled else "no",
            "-" if face.quality is None else f"{face.quality:.2f}",
            face.group or "-",
            face.file or "-",
        )
        for face in found
    ]
    print_table([("ID", "NAME", "ENROLLED", "QUALITY", "GROUP", "FILE"), *rows])


@faces.command()
@_ids
@options.gallery
def remove(ids: tuple[int, ...], path: Path) -> None:
    """Erase faces. Someone who is left with no face is dropped."""
    with mien.Gallery(path, create=False) as gallery:
        gallery.remove_faces(ids)
    print(f"Removed {counted(len(set(ids)), 'face')}.")


@faces.command()
@_ids
@click.argument("name")
@options.gallery
def move(ids: tuple[int, ...], name: str, path: Path) -> None:
    """Enrol faces as the person NAME, who may be new."""
    with mien.Gallery(path, create=False) as gallery:
        if name.isdecimal() and name not in (person.name for person in gallery.people()):
            raise UsageError(f"{name} looks like one more id. End the list with a person's name.")
        gallery.move_faces(ids, name)
    print(f"Moved {counted(len(set(ids)), 'face')} to {name}.")
