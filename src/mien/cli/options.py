"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _share(text: str) -> float:
    text = str(text).strip()
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


GALLERY = typer.Option("--gallery", "-g", metavar="FILE", help="The gallery file.")
GalleryFile = Annotated[Path, GALLERY]
Photos = Annotated[
    list[str], typer.Argument(metavar="PHOTOS...", help="Photos, or folders of them.")
]
Method = Annotated[str | None, typer.Option(metavar="M", help="See `mien methods`.")]
Cropped = Annotated[
    bool, typer.Option("--cropped", help="Each photo is one cropped face: do not look for it.")
]
FalseAlarms = Annotated[
    float,
    typer.Option(
        metavar="SHARE", parser=_share, help="The most strangers that may get a name: 0.01 or 1%."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one line a record.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV, one row a face.")]
Draw = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Write copies with the faces marked."),
]
