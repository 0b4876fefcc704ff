"""The command line: parse, call the API, print."""

import io
import sys

import typer

from mien.cli import faces, info, people
from mien.cli.terminal import notice, show_notices
from mien.errors import MienError, UsageError

app = typer.Typer(
    help="Recognise faces on your own machine, and say 'unknown' for strangers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help starts three times sooner.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (people.enroll, faces.identify, faces.verify, faces.detect, people.rebuild):
    app.command()(command)
app.command()(info.methods)
app.add_typer(people.app, name="people")
app.add_typer(info.models_app, name="models")
app.callback()(info.version_option)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # OpenVINO imports its model converter if it can, which is a tenth of a start.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    show_notices()
    try:
        app(prog_name="mien")
    except (MienError, OSError) as error:
        notice(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
