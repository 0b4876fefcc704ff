"""The command that analyses videos."""

import csv
import json
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import click

import mien
from mien.cli import options
from mien.cli.reports import inert, output_format
from mien.cli.terminal import counted, notice, print_row
from mien.errors import UsageError

_COLUMNS = ("name", "start", "end", "score")
_NUMBER_WIDTH = 8
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM)


@click.command()
@click.argument("source", metavar="VIDEO|CAMERA")
@options.gallery
@options.method
@options.false_alarms
@click.option("--json", "as_json", is_flag=True, help="Print JSON, one line a sighting.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, one row a sighting.")
@click.option("--events", is_flag=True, help="Also tell as soon as a face is named.")
@click.option("--draw", type=options.FILE, metavar="OUT.mp4", help="Write a marked copy.")
@click.option(
    "--learn-strangers",
    is_flag=True,
    help="Enrol a stranger who is seen three times. This stores the faces of people who did not "
    "ask for it.",
)
def watch(
    source: str,
    path: Path,
    method: str | None,
    false_alarms: float,
    as_json: bool,
    as_csv: bool,
    events: bool,
    draw: Path | None,
    learn_strangers: bool,
) -> None:
    """Follow and name the faces in a video or from a camera.

    CAMERA is a number: 0 is the first. Ctrl-C stops, and finishes the output.
    """
    form = output_format(as_json, as_csv)
    is_camera = source.isdecimal() and not Path(source).is_file()
    if draw and draw.resolve() == path.resolve():
        raise UsageError(f"{draw} is the gallery. Give the marked copy another name.")
    tell = _print_event if events and as_json else _notice_event if events or is_camera else None
    with ExitStack() as stack:
        gallery = stack.enter_context(mien.Gallery(path, method=method, create=learn_strangers))
        sightings = mien.watch(
            int(source) if is_camera else source,
            gallery,
            false_alarms=false_alarms,
            draw=draw,
            learn_strangers=learn_strangers,
            on_named=tell,
        )
        stack.enter_context(sightings)
        interrupts = _on_interrupt(sightings.stop)
        width = max(len(name) for name in ["unknown", *gallery.index().names])
        count, named = _print_sightings(sightings, form, width)
    stopped = "Stopped. " if interrupts else ""
    notice(f"{stopped}{counted(count, 'sighting')}, {named} named.")
    if sightings.ended_early:
        raise SystemExit(1)
    if interrupts and not is_camera:
        raise SystemExit(128 + interrupts[0])


def _on_interrupt(stop: Callable[[], None]) -> list[int]:
    """Make the first interrupt a request to stop, and the second final. The list records it."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        for interrupt in _INTERRUPTS:
            signal.signal(interrupt, signal.SIG_DFL)
        stop()

    for interrupt in _INTERRUPTS:
        signal.signal(interrupt, handle)
    return received


def _print_sightings(sightings: "mien.Watch", form: str, name_width: int) -> tuple[int, int]:
    """Print each as it comes, and count them all and the named."""
    table, widths = csv.writer(sys.stdout, lineterminator="\n"), [name_width, *[_NUMBER_WIDTH] * 3]
    if form == "csv":
        table.writerow(_COLUMNS)
    elif form == "table":
        print_row([column.upper() for column in _COLUMNS], widths)
    count = named = 0
    for seen in sightings:
        count, named = count + 1, named + (seen.name is not None)
        if form == "json":
            print(json.dumps(seen.to_json()))
        elif form == "csv":
            table.writerow(inert(getattr(seen, column)) for column in _COLUMNS)
        else:
            score = "-" if seen.score is None else f"{seen.score:.2f}"
            print_row(
                (seen.name or "unknown", f"{seen.start:.2f}", f"{seen.end:.2f}", score), widths
            )
        sys.stdout.flush()
    return count, named


def _print_event(seen: "mien.Sighting") -> None:
    print(json.dumps({"event": "named"} | seen.to_json()), flush=True)


def _notice_event(seen: "mien.Sighting") -> None:
    notice(f"{seen.name} is here, at {seen.end:.2f} s.")
