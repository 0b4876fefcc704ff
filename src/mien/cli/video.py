"""The command that analyses videos."""

import csv
import json
import re
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

import click

import mien
from mien.cli import options
from mien.cli.known import known_people
from mien.cli.reports import inert, output_format
from mien.cli.terminal import counted, notice, print_row
from mien.errors import UsageError

_COLUMNS = ("name", "start", "end", "score", "id", "source", "time", "end_time")
_BOX = ("x1", "y1", "x2", "y2")
_NUMBER_WIDTH = 8
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM)
_LABELLED = re.compile(r"([\w -]+)=(\w+://.*|\d+|-)", re.S)


@click.command()
@click.argument("given", metavar="SOURCE...", nargs=-1, required=True)
@options.optional_gallery
@options.known
@options.method
@options.false_alarms
@click.option("--json", "as_json", is_flag=True, help="Print JSON, one line a sighting.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, one row a sighting.")
@click.option("--events", is_flag=True, help="Also tell of each arrival and departure at once.")
@click.option("--webhook", multiple=True, metavar="URL", help="Post each event here, as JSON.")
@click.option("--mqtt", metavar="URL", help="Publish each event to mqtt://HOST[/PREFIX].")
@click.option(
    "--snapshots", type=options.FOLDER, metavar="DIR", help="Keep each sighting's best face here."
)
@click.option("--draw", type=options.FILE, metavar="OUT.mp4", help="Write a marked copy.")
@click.option(
    "--learn-strangers",
    is_flag=True,
    help="Enrol a stranger who is seen three times. This stores the faces of people who did not "
    "ask for it.",
)
def watch(
    given: tuple[str, ...],
    path: Path | None,
    known: Path | None,
    method: str | None,
    false_alarms: float,
    as_json: bool,
    as_csv: bool,
    events: bool,
    webhook: tuple[str, ...],
    mqtt: str | None,
    snapshots: Path | None,
    draw: Path | None,
    learn_strangers: bool,
) -> None:
    """Follow and name the faces in videos, streams and cameras.

    A SOURCE is a file, an rtsp:// or http:// address, a camera's number (0 is the first), or - for
    stdin. LABEL=SOURCE names a live one. In an address, ${NAME} is read from the environment.
    Ctrl-C stops, and finishes the output.
    """
    from mien.video.sources import is_file

    form, sources = output_format(as_json, as_csv), _sources(given)
    is_live = not all(map(is_file, sources.values()))
    if draw and path and draw.resolve() == path.resolve():
        raise UsageError(f"{draw} is the gallery. Give the marked copy another name.")
    with ExitStack() as stack:
        receivers: list[Callable[[mien.Event], None]] = [
            stack.enter_context(mien.Webhook(address)) for address in webhook
        ]
        if mqtt:
            receivers.append(stack.enter_context(mien.Mqtt(mqtt, sources, bool(snapshots))))
        gallery = stack.enter_context(known_people(path, known, method, create=learn_strangers))
        sightings = mien.watch_all(
            sources,
            gallery,
            false_alarms=false_alarms,
            draw=draw,
            snapshots=snapshots,
            learn_strangers=learn_strangers,
            on_event=lambda event: [receive(event) for receive in receivers],
        )
        stack.enter_context(sightings)
        interrupts = _on_interrupt(sightings.stop)
        width = max(len(name) for name in ["unknown", *gallery.index().names])
        show = _sighting_printer(form, width, with_source=len(sources) > 1)
        tell = _print_event if events and as_json else _notice if events or is_live else None
        count, named = _print_all(sightings.events, tell, show)
    stopped = "Stopped. " if interrupts else ""
    notice(f"{stopped}{counted(count, 'sighting')}, {named} named.")
    if sightings.ended_early:
        raise SystemExit(1)
    if interrupts and not is_live:
        raise SystemExit(128 + interrupts[0])


def _sources(given: Iterable[str]) -> dict[str, str | int]:
    from mien.video.several import distinct_labels
    from mien.video.sources import label_of

    pairs: list[tuple[str, str | int]] = []
    for text in given:
        is_file = Path(text).is_file()
        label, text = m.groups() if not is_file and (m := _LABELLED.fullmatch(text)) else ("", text)
        source = int(text) if text.isdecimal() and not is_file else text
        pairs.append((label or label_of(source), source))
    return distinct_labels(pairs)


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


def _print_all(
    events: Iterable[mien.Event],
    tell: Callable[[mien.Event], None] | None,
    show: Callable[[mien.Sighting], object],
) -> tuple[int, int]:
    """Print each as it comes, and count the sightings and the named ones."""
    count = named = 0
    sys.stdout.flush()
    for event in events:
        if tell:
            tell(event)
        if event.kind == "left":
            count, named = count + 1, named + (event.sighting.name is not None)
            show(event.sighting)
        sys.stdout.flush()
    return count, named


def _sighting_printer(
    form: str, name_width: int, with_source: bool
) -> Callable[[mien.Sighting], object]:
    """Print the header, and give the function that prints a row."""
    if form == "json":
        return lambda seen: print(json.dumps(seen.to_json()))
    if form == "csv":
        table = csv.DictWriter(
            sys.stdout, (*_COLUMNS, *_BOX, "snapshot"), extrasaction="ignore", lineterminator="\n"
        )
        table.writeheader()
        return lambda seen: table.writerow(
            {column: inert(value) for column, value in seen.to_json().items()}
            | dict(zip(_BOX, seen.box or (), strict=True))
        )
    columns = 4 + with_source
    widths = [name_width, *[_NUMBER_WIDTH] * (columns - 1)]
    print_row(("NAME", "START", "END", "SCORE", "SOURCE")[:columns], widths)
    return lambda seen: print_row(_cells(seen)[:columns], widths)


def _cells(seen: mien.Sighting) -> tuple[str, ...]:
    score = "-" if seen.score is None else f"{seen.score:.2f}"
    if seen.start_time and seen.end_time:
        start, end = f"{seen.start_time:%H:%M:%S}", f"{seen.end_time:%H:%M:%S}"
    else:
        start, end = f"{seen.start:.2f}", f"{seen.end:.2f}"
    return seen.name or "unknown", start, end, score, seen.source


def _print_event(event: mien.Event) -> None:
    print(json.dumps(event.to_json()))


def _notice(event: mien.Event) -> None:
    if event.kind != "left":  # Its row says that.
        seen = event.sighting
        when = (
            f"{seen.end_time:%H:%M:%S} on {seen.source}" if seen.end_time else f"{seen.end:.2f} s"
        )
        notice(f"{seen.name or 'A stranger'} is here, at {when}.")
