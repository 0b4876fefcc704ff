"""The command that serves the web app."""

import signal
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
    "--host",
    metavar="HOST",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs a strong MIEN_TOKEN.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks any."
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A name that clients use, such as a proxy's. It needs a strong MIEN_TOKEN.",
)
@click.option(
    "--photos",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder that the page may scan. Give it once for each folder.",
)
def serve(
    path: Path,
    method: str | None,
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    photos: tuple[Path, ...],
) -> None:
    """Serve a web page, a JSON API and CompreFace's API.

    The token is new at each start, unless MIEN_TOKEN fixes it.
    """
    from mien.web import server

    access = server.Access.resolve(host, allowed_hosts)
    # A request that runs Python for long then gives way to the others ten times as often.
    sys.setswitchinterval(0.0005)
    # A service manager's stop then closes the gallery and succeeds, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def announce(link: str) -> None:
        print(link, flush=True)
        if access.token():
            notice(
                "Requests need the token in MIEN_TOKEN. For the page, add ?token= and the token."
            )
        else:
            notice(
                "Open that link. Anyone on this machine who has it can use the gallery. "
                "Ctrl-C stops."
            )
        if not access.address.is_loopback:
            notice("Photos and the token cross the network unencrypted, unless a proxy adds TLS.")

    with suppress(KeyboardInterrupt), mien.Gallery(path, method=method) as gallery:
        server.serve(gallery, access, port, photos, announce)
