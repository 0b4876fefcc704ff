"""Training a face detector of your own."""

from pathlib import Path

import click

from mien._core.files import replacing
from mien.cli import options
from mien.cli.terminal import counted, progress_bar
from mien.detect.boosting import STAGES

_PHOTOS = click.Path(exists=True, file_okay=False)


@click.group()
def cascade() -> None:
    """Train a Haar cascade, in OpenCV's format."""


@cascade.command()
@click.argument("faces", type=_PHOTOS)
@click.argument("backgrounds", type=_PHOTOS)
@options.output
@options.force
@options.cropped
@click.option(
    "--stages",
    type=click.IntRange(1),
    default=STAGES,
    show_default=True,
    help="Each halves the false hits, and loses a few faces.",
)
@click.option(
    "--boost",
    type=click.Choice(["adaboost", "floatboost"]),
    default="adaboost",
    show_default=True,
    help="FloatBoost needs fewer stumps, and trains more slowly.",
)
@options.seed
def train(
    faces: str,
    backgrounds: str,
    output: Path,
    force: bool,
    cropped: bool,
    stages: int,
    boost: str,
    seed: int,
) -> None:
    """Learn to find faces from a folder of FACES and one of BACKGROUNDS, which show none."""
    from mien.faces.cascade_training import train_cascade

    options.check_output(output, force)
    with progress_bar("Stages") as progress:
        trained = train_cascade(
            faces,
            backgrounds,
            cropped=cropped,
            stages=stages,
            floating=boost == "floatboost",
            seed=seed,
            progress=progress,
        )
    with replacing(output) as draft:
        draft.write_text(trained.to_xml(), "ascii")
    stumps = sum(len(stage.committee) for stage in trained.stages)
    print(f"Wrote {counted(len(trained.stages), 'stage')} with {counted(stumps, 'stump')}.")
