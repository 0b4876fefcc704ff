"""The command line: parse, call the API, print."""

import gc
import importlib
import io
import os
import sys
from contextlib import suppress

import click

from mien._core.threads import cores
from mien.cli.terminal import notice, show_notices
from mien.errors import MienError, UsageError

# Each command's module, which is imported only to run it or to list it.
_COMMANDS = {
    "enroll": "people",
    "identify": "photos",
    "verify": "photos",
    "detect": "photos",
    "embed": "photos",
    "watch": "video",
    "blur": "blur",
    "group": "archive",
    "groups": "archive",
    "find": "archive",
    "serve": "web",
    "people": "people",
    "faces": "faces",
    "rebuild": "people",
    "evaluate": "research",
    "calibrate": "research",
    "reproduce": "research",
    "aam": "aam",
    "cascade": "cascade",
    "methods": "info",
    "models": "info",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        cmd_name = "enroll" if cmd_name == "enrol" else cmd_name
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"mien.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="mien")
def app() -> None:
    """Recognise faces on your own machine, and say "unknown" for strangers."""


def main() -> None:
    _start_quickly()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a redirected name in a code page that lacks most letters.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    show_notices()
    status = _run()
    # Every file is closed by now, and unloading the libraries would take a fifth of a short run.
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def _run() -> int:
    try:
        _keep_to_cores()
        try:
            app.main(prog_name="mien")
        except SystemExit as stop:  # Click always ends this way.
            sys.stdout.flush()
            return int(stop.code or 0)
    except (MienError, OSError) as error:
        notice(f"Error: {error}")
        return 2 if isinstance(error, UsageError) else 1


def _keep_to_cores() -> None:
    """OpenCV and BLAS have threads of their own, and know neither MIEN_THREADS nor a quota."""
    for setting in ("OPENCV_FOR_THREADS_NUM", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(setting, str(cores()))


def _start_quickly() -> None:
    """Process-wide settings, which a program may make and a library may not."""
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # Idle BLAS threads spin for 0.1 s.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # An unused converter.
