"""Options that several commands share."""

import functools
import os
from pathlib import Path

import click

from mien.errors import UsageError
from mien.types import FALSE_ALARMS


def share(text: str | float) -> float:
    text = str(text).strip()
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


FILE = click.Path(dir_okay=False, path_type=Path)
ID = click.IntRange(1, 2**63 - 1)
FOLDER = click.Path(file_okay=False, path_type=Path)

_gallery = functools.partial(
    click.option, "--gallery", "-g", "path", type=FILE, help="The gallery file."
)
gallery, optional_gallery = _gallery(required=True), _gallery()
known = click.option(
    "--known", type=FOLDER, metavar="PEOPLE", help="Use PEOPLE/<name>/<photos>, and store nothing."
)
photos = click.argument("photos", nargs=-1, required=True)
method = click.option(
    "--method", metavar="M", help="See `mien methods`. By default the gallery's, or neural."
)
cropped = click.option(
    "--cropped", is_flag=True, help="Each photo is one cropped face: do not look for it."
)
false_alarms = click.option(
    "--false-alarms",
    type=share,
    default=FALSE_ALARMS,
    show_default=True,
    help="The largest share of strangers that may get a name, such as 0.001 or 0.1%.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one line a record.")
as_csv = click.option("--csv", "as_csv", is_flag=True, help="Print CSV, one row a face.")
draw = click.option("--draw", type=FOLDER, help="Write copies with the faces marked.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Do the per-photo work on this Dask cluster."
)
limit = click.option("--limit", type=click.IntRange(0), metavar="N", help="List at most N.")
offset = click.option(
    "--offset", type=click.IntRange(0), default=0, metavar="N", help="Pass over the first N."
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, help="Another gives other random draws."
)
output = click.option("--output", "-o", type=FILE, required=True, help="The new file.")
force = click.option("--force", is_flag=True, help="Replace that file if it exists.")


def check_output(output: Path, force: bool) -> None:
    """Both faults are better known before minutes of work than after."""
    if output.exists() and not force:
        raise UsageError(f"{output} exists. Pass --force to replace it.")
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise UsageError(f"{output.parent} is not a folder that you can write to.")
