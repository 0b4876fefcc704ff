"""The command that serves the web app."""

import sys
from contextlib import suppress
from pathlib import Path

import click

import mien
from mien.cli import options
from mien.cli.terminal import notice


@click.command()
@options.gallery
@options.method
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks any."
)
def serve(path: Path, method: str | None, port: int) -> None:
    """Serve a web page and a JSON API, to this machine only."""
    from mien.web import server

    # A request that runs Python for long then gives way to the others ten times as often.
    sys.setswitchinterval(0.0005)

    def announce(link: str) -> None:
        print(link, flush=True)
        notice(
            "Open that link. Anyone on this machine who has it can use the gallery. Ctrl-C stops."
        )

    with mien.Gallery(path, method=method) as gallery, suppress(KeyboardInterrupt):
        server.serve(gallery, port, announce)
