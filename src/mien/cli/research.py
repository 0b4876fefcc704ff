"""Commands that measure."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

import mien
from mien import evaluate as api
from mien._core.files import replacing
from mien.cli import options
from mien.cli.terminal import counted, notice, print_json, print_table, printable, progress_bar


@click.command()
@click.argument("data")
@click.option("--probes", metavar="DATA", help="Enrol all of the first DATA, and test with these.")
@click.option("--method", "methods", metavar="M", multiple=True, help="Give it once a method.")
@click.option(
    "--protocol",
    metavar="P",
    help="random, first, leave-one-out, light-subsets, open-set, pairs or fixed. "
    "DATA sets the default.",
)
@click.option("--train", metavar="K", type=int, help="Photos enrolled a person.")
@click.option("--repeats", type=int, default=10, show_default=True, help="Random splits.")
@options.seed
@click.option(
    "--false-accepts",
    type=options.share,
    default=0.01,
    show_default=True,
    help="The share of false accepts at which to give the true accepts.",
)
@options.false_alarms
@options.cropped
@options.as_json
@click.option("--report", type=options.FILE, help="Write an HTML report.")
def evaluate(
    data: str,
    probes: str | None,
    methods: tuple[str, ...],
    protocol: str | None,
    train: int | None,
    repeats: int,
    seed: int,
    false_accepts: float,
    false_alarms: float,
    cropped: bool,
    as_json: bool,
    report: Path | None,
) -> None:
    """Compare methods on labelled photos.

    DATA is a folder of people's folders, a CSV with the columns file and name, the ORL, Yale or
    Yale B set, or a pair list such as LFW's pairs.txt. Each method after the first is tested
    against the first.
    """
    from mien.evaluate.tables import tables

    # A missing extra or folder should show before the long work.
    html_report = api.html_report if report else None
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar("Evaluating") as progress:
        evaluation = api.evaluate(
            data,
            methods,
            api.Protocol(protocol, train, repeats, seed),
            probes=probes,
            cropped=cropped,
            false_accepts=false_accepts,
            false_alarms=false_alarms,
            progress=progress,
        )
    if as_json:
        print(json.dumps(evaluation.to_json()))
    else:
        for table in tables(evaluation):
            _print(*table)
    if report and html_report:
        with replacing(report) as draft:
            draft.write_text(html_report(evaluation), encoding="utf-8", errors="replace")
        notice(f"Wrote {report}.")
    if evaluation.failed:
        raise SystemExit(1)


@click.command()
@click.argument("data")
@options.gallery
@options.false_alarms
@options.cropped
@click.option("--dry-run", is_flag=True, help="Measure, but leave the gallery as it is.")
@options.as_json
def calibrate(
    data: str, path: Path, false_alarms: float, cropped: bool, dry_run: bool, as_json: bool
) -> None:
    """Measure a gallery's threshold on your own photos, and keep it.

    DATA is labelled as for `evaluate`. People who are not in the gallery are the strangers.
    """
    with mien.Gallery(path, create=False) as gallery, progress_bar("Calibrating") as progress:
        found = api.calibrate(
            data,
            gallery,
            cropped=cropped,
            false_alarms=false_alarms,
            save=not dry_run,
            progress=progress,
        )
    if as_json:
        print_json(found)
    else:
        print(
            f"The threshold {'would be' if dry_run else 'is now'} {found.threshold:.4f}; "
            f"it was {found.previous:.4f}, which named {found.strangers_named_before} of "
            f"{counted(found.strangers, 'stranger photo')}.\n"
            f"It names {found.known_named} of {counted(found.known, 'photo')} of enrolled people."
        )
    if found.strangers < found.strangers_needed:
        notice(f"It can fall only on the evidence of {found.strangers_needed} photos of strangers.")
    if found.unreadable:
        raise SystemExit(1)


@click.command()
@click.option(
    "--data",
    required=True,
    type=options.FOLDER,
    help="Holds the folders orl, yale, yaleb and muct.",
)
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="wavelets, fisher, light, nnda, edges, aam, pose or shadows.",
)
@click.option("--runs", type=int, default=30, show_default=True, help="Random splits.")
@options.as_json
def reproduce(data: Path, only: tuple[str, ...], runs: int, as_json: bool) -> None:
    """Run the papers' experiments, beside what they published."""
    for table in api.reproduce(data, only, runs):
        if as_json:
            print(json.dumps(table._asdict()), flush=True)
        else:
            _print(*table)


def _print(title: str, rows: Sequence[Sequence[str]], notes: Sequence[str]) -> None:
    print(printable(title), end="\n\n")
    print_table(rows)
    print(*(f"\n{note}" for note in notes), sep="", end="\n\n" if notes else "\n", flush=True)
