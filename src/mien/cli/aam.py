"""Commands for active appearance models."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mien import aam as api
from mien._core.files import replacing
from mien.aam.settings import BANDS, LIGHTS, SHIPPED, TRIALS, UPDATES, Settings
from mien.cli import options
from mien.cli.reports import drawn, finish, print_reports, tallied
from mien.cli.terminal import counted, notice, print_table, progress_bar
from mien.errors import FaceError, PhotoError, UsageError
from mien.types import Report

if TYPE_CHECKING:
    from mien.pipeline.landmarks import FittedFace


_FOLDER = click.Path(exists=True, file_okay=False)
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")

_model = click.option(
    "--model",
    type=options.FILE,
    default=SHIPPED,
    help="From `mien aam train`. The default ships with mien.",
)
_method = click.option(
    "--method", metavar="M", default="classic", help="The method whose detector finds the faces."
)


def _choice(name: str, known: tuple[str, ...], text: str) -> Callable[[Any], Any]:
    kind = click.Choice(known, case_sensitive=False)
    return click.option(name, type=kind, default=known[0], show_default=True, help=text)


def _editing[Command: Callable[..., None]](command: Command) -> Command:
    for option in (
        options.cropped,
        _method,
        options.force,
        options.output,
        _model,
        click.argument("photo"),
    ):
        command = option(command)
    return command


@click.group()
def aam() -> None:
    """Fit landmarks, relight and turn faces with an appearance model."""


@aam.command()
@click.argument("folder", type=_FOLDER)
@options.output
@options.force
@_choice("--bands", BANDS, "What the model sees.")
@_choice("--light", LIGHTS, "How the search copes with light.")
@_choice("--update", UPDATES, "How the search moves.")
@click.option("--components/--no-components", default=True, help="Refine eyes, nose and mouth.")
@click.option("--lights", type=_FOLDER, help="Learn real lights: a folder a person, as in Yale B.")
@click.option(
    "--trials",
    type=click.IntRange(100, 10_000),
    default=TRIALS,
    show_default=True,
    help="Displaced shapes to learn from. Fewer train faster and fit a little worse.",
)
@options.seed
def train(
    folder: str,
    output: Path,
    force: bool,
    lights: str | None,
    trials: int,
    seed: int,
    **settings: Any,
) -> None:
    """Learn from the photos in FOLDER and their .pts, .asf or MUCT .csv landmarks."""
    options.check_output(output, force)
    marked = api.read_marked(folder)
    with progress_bar("Searches") as progress:
        model = api.train(
            marked, Settings(**settings), lights=lights, trials=trials, seed=seed, progress=progress
        )
    model.save(output)
    print(f"Wrote a model of {len(model.mean)} points from {counted(len(marked), 'photo')}.")
    for side, points in zip(("left", "right"), model.eye_points, strict=True):
        print(f"Points on the {side} eye, from 0: {', '.join(map(str, points)) or 'none'}.")


@aam.command()
@options.photos
@_model
@_method
@options.cropped
@options.as_json
@options.draw
def fit(
    photos: tuple[str, ...],
    model: Path,
    method: str,
    cropped: bool,
    as_json: bool,
    draw: Path | None,
) -> None:
    """Place the model's points on each face, and say whether the fit converged."""
    from mien.pipeline.landmarks import fit_all

    loaded, outcomes = api.AAM.load(model), Counter[str]()

    def counting(reports: Iterable[Report[FittedFace]]) -> Iterator[Report[FittedFace]]:
        for report in tallied(reports, outcomes):
            outcomes.update(diverged=sum(not face.converged for face in report.faces))
            yield report

    with progress_bar("Photos") as progress:
        reports = fit_all(photos, loaded, method=method, cropped=cropped, progress=progress)
        reports = counting(drawn(reports, photos, draw))
        if as_json:
            print_reports(reports, "json", naming=False)
        else:
            print_table([("FILE", "BOX", "FIT"), *(row for r in reports for row in _rows(r))])
    if outcomes["diverged"]:
        notice(f"{counted(outcomes['diverged'], 'fit')} did not converge.")
    finish(outcomes, naming=False)


@aam.command()
@_editing
@click.option("--azimuth", type=float, help="Light from so many degrees to the picture's right.")
@click.option("--elevation", type=float, help="Light from so many degrees above.")
@click.option("--like", metavar="PHOTO", help="Take the light from the face in this photo.")
def relight(
    photo: str,
    model: Path,
    output: Path,
    force: bool,
    azimuth: float | None,
    elevation: float | None,
    like: str | None,
    **finding: Any,
) -> None:
    """Remove the light from the largest face in PHOTO, or apply another."""
    from mien.pipeline.landmarks import portrait

    lamp = azimuth is not None or elevation is not None
    if lamp and like:
        raise UsageError("Give --like or a lamp's angles, not both.")
    _check_picture(output, force)
    loaded = api.AAM.load(model)
    with _naming(photo):
        face = portrait(photo, loaded, **finding)
    light = face.lamp(azimuth or 0, elevation or 0) if lamp else None
    if like:
        with _naming(like):
            light = portrait(like, loaded, **finding).light
    _save(face.relit(light), output)


@aam.command()
@_editing
@click.option("--yaw", type=float, help="Degrees towards the picture's right, -20 to 20.")
@click.option("--pitch", type=float, help="Degrees upwards, -20 to 20.")
def turn(
    photo: str,
    model: Path,
    output: Path,
    force: bool,
    yaw: float | None,
    pitch: float | None,
    **finding: Any,
) -> None:
    """Turn the largest face in PHOTO by an angle. With no angle, make it frontal."""
    from mien.aam.pose import check_angles
    from mien.pipeline.landmarks import portrait

    check_angles(yaw or 0, pitch or 0)
    _check_picture(output, force)
    with _naming(photo):
        face = portrait(photo, api.AAM.load(model), **finding)
        to_front = yaw is None and pitch is None
        _save(face.frontal() if to_front else face.turned(yaw or 0, pitch or 0), output)
    notice("The face was at a yaw of {:.0f} and a pitch of {:.0f} degrees.".format(*face.angles))


@aam.command()
@_model
@options.output
@options.force
def modes(model: Path, output: Path, force: bool) -> None:
    """Draw the model's modes of shape, identity, light and pose."""
    _check_picture(output, force)
    picture = api.draw_modes(api.AAM.load(model))
    with replacing(output) as draft:
        picture.save(draft)


def _check_picture(output: Path, force: bool) -> None:
    if output.suffix.lower() not in _PICTURES:
        raise UsageError(f"{output} must end in one of {', '.join(_PICTURES)}.")
    options.check_output(output, force)


def _save(face: api.Portrait, output: Path) -> None:
    from PIL import Image

    with replacing(output) as draft:
        Image.fromarray(face.pixels).save(draft, quality=95)


@contextmanager
def _naming(photo: str) -> Iterator[None]:
    try:
        yield
    except (FaceError, PhotoError) as error:
        raise type(error)(f"{photo}: {error}") from None


def _rows(report: Report[FittedFace]) -> Iterator[tuple[str, str, str]]:
    for face in report.faces:
        outcome = "converged" if face.converged else f"failed: {face.reason}"
        yield report.file, ",".join(map(str, face.box)), outcome
    if report.status != "ok":
        yield report.file, "-", f"error: {report.error}" if report.error else "no face"
