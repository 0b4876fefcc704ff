"""From marked photos to a model."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien._core.linalg import Array, Labels, spread_out
from mien._core.threads import ordered_map
from mien.aam import anatomy
from mien.aam.bands import EYES, SIDE, Crop, pyramid
from mien.aam.checks import checked_shapes
from mien.aam.landmarks import Marked, opened, read_marked
from mien.aam.lights import Appearance, photographed, random_lamps, read_lights, shaded
from mien.aam.mesh import Frame
from mien.aam.model import AAM
from mien.aam.pose import PoseModel
from mien.aam.search import Sampler, Search
from mien.aam.settings import TRIALS, Settings
from mien.aam.shapes import Shapes, aligned_to, as_complex, as_points, placement, procrustes_mean
from mien.aam.threads import one_blas_thread
from mien.aam.updates import LIGHT_MODES, Plan, Views, leading_axes, learn_search
from mien.detect.cascade import Cascade
from mien.errors import DataError, PhotoError
from mien.media.photo import Pixels
from mien.types import Progress

log = logging.getLogger("mien")

_WHOLE = Plan(levels=((14, 2), (24, 2), (36, 2)), margin=0.18, energy=0.999)
_PART = Plan(levels=((64, 2),), margin=0.15, energy=0.999)
_MOST_PHOTOS = 1000
_MOST_RELIT = 400
_MOST_DETECTED = 24
_START_TURN, _START_SHIFT = 0.06, 0.06
_LAMPS = 200
# A short training could not use more than one lamp, and one detected face, for so many trials.
_TRIALS_A_LAMP, _TRIALS_A_DETECTION = 8, 20
_LEAST_LAMPS, _LEAST_DETECTED, _LEAST_VIEWS = 2 * LIGHT_MODES, 5, 50
_IDENTITY_MODES = 30


@one_blas_thread
def train(
    faces: str | os.PathLike[str] | Sequence[Marked],
    settings: Settings | None = None,
    *,
    lights: str | os.PathLike[str] | None = None,
    trials: int = TRIALS,
    seed: int = 0,
    progress: Progress | None = None,
) -> AAM:
    """Learn an appearance model from marked photos.

    Args:
        faces: A folder for `read_marked`, or the marked photos themselves. It needs at least 3, and
            of over 1,000 it uses an evenly spaced 1,000.
        settings: The variant to train. None takes the default `Settings()`.
        lights: A folder with a subfolder for each person, whose head is still under many lights.
            With None, lamps on a plain head stand in.
        trials: The number of displaced shapes from which a cascade learns. Time grows by their
            square or more.
        seed: The seed of the random displacements and lights.
        progress: Called with the number of searches learnt (the whole face, then each part) and
            their total.

    Returns:
        The trained model.

    Raises:
        DataError: The landmarks or photos are unusable. The message says which.
    """
    marked = read_marked(faces) if isinstance(faces, str | os.PathLike) else faces
    settings, random = settings or Settings(), np.random.default_rng(seed)
    shapes = checked_shapes(marked)
    if len(marked) > _MOST_PHOTOS:
        log.info("Learning from %d photos, spread over the %d.", _MOST_PHOTOS, len(marked))
        kept = spread_out(len(marked), _MOST_PHOTOS)
        marked, shapes = [marked[number] for number in kept], shapes[kept]
    detected = int(np.clip(trials // _TRIALS_A_DETECTION, _LEAST_DETECTED, _MOST_DETECTED))
    mean, eye_weights = _upright_mean(marked, shapes, detected)
    crops = list(ordered_map(lambda pair: _crop(*pair, mean), zip(marked, shapes, strict=True)))
    pixels = [crop.pixels for crop in crops]
    shapes = np.array([crop.from_photo(shape) for crop, shape in zip(crops, shapes, strict=True)])
    photos = np.arange(len(marked))
    angles, people = (
        np.array([m.angles for m in marked], float),
        np.array([m.person for m in marked]),
    )

    if (order := anatomy.mirror_order(mean, shapes)) is not None:
        pixels += [np.ascontiguousarray(image[:, ::-1]) for image in pixels]
        shapes = np.vstack([shapes, SIDE - 1 - shapes[:, order].conj()])
        photos, angles = np.tile(photos, 2), np.vstack([angles, angles * (-1, 1)])
        people = np.append(people, np.char.add(people, " mirrored"))
    pose = PoseModel.learn(mean, shapes, angles, people)
    mean = aligned_to(EYES, eye_weights @ pose.frontal.mean, pose.frontal.mean)

    frame = Frame.around(mean, 28, 0.8)
    lamps = int(np.clip(trials // _TRIALS_A_LAMP, _LEAST_LAMPS, _LAMPS))
    shadings = random_lamps(frame, lamps, random) if lights is None else read_lights(lights, frame)
    appearance = _appearance(frame, pixels, shapes, shadings)
    judge = Sampler(Settings(light="none"), Frame.around(mean, 22, 0.05), np.zeros(0))
    edges = judge.maps([pyramid(image, "grey") for image in pixels], shapes).mean(axis=0)
    if settings.update == "cascade":  # It reads one view a trial, so more would go unused.
        used = spread_out(len(pixels), max(trials - _MOST_RELIT, trials // 2, _LEAST_VIEWS))
        pixels, shapes, photos = [pixels[number] for number in used], shapes[used], photos[used]
    views = _views(settings, pixels, shapes, photos, appearance, shadings, random)

    tried = np.resize(random.permutation(len(views.shapes)), trials)
    turn, shift = placement(EYES, views.shapes[tried] @ eye_weights.T)
    noise = as_complex(random.standard_normal((2, trials, 1, 2)))
    starts = turn * (mean * (1 + _START_TURN * noise[0]) + _START_SHIFT * noise[1]) + shift
    groups = [np.arange(len(mean)), *(anatomy.parts(mean) if settings.components else ())]
    searches: list[Search] = []
    for points in groups:
        plan = _PART if searches else _WHOLE
        search, ends = learn_search(settings, plan, views, mean, points, (tried, starts), random)
        starts = starts if searches else ends
        searches.append(search)
        if progress:
            progress(len(searches), len(groups))
    whole, *parts = searches
    return AAM(settings, eye_weights, whole, tuple(parts), judge, edges, appearance, pose)


def _upright_mean(marked: Sequence[Marked], shapes: Shapes, most: int) -> tuple[Shapes, Array]:
    """The mean shape with its eyes at `EYES`, and the eyes' weights, from up to `most` photos."""
    mean, cascade = procrustes_mean(shapes), Cascade()

    def detected_eyes(number: int) -> list[Shapes]:
        shape, centre = shapes[number], as_points(shapes[number].mean())
        try:
            faces = cascade.detect(opened(marked[number].photo))
        except PhotoError as error:
            raise DataError(f"{marked[number].photo}: {error}") from error
        own = [f for f in faces if (f.box[:2] < centre).all() and (centre < f.box[2:]).all()]
        return [aligned_to(mean, shape, as_complex(face.eyes)) for face in own]

    sample = spread_out(len(marked), most).tolist()
    detected = [eyes for found in ordered_map(detected_eyes, sample) for eyes in found]
    if not detected:
        raise DataError(
            f"No face was found under the landmarks, such as those of {marked[0].label}, so the "
            "eyes are unknown. Check that the points belong to these photos."
        )
    eyes = as_complex(np.median(as_points(np.array(detected)), axis=0))
    weights = anatomy.eye_weights(aligned_to(EYES, eyes, mean))
    return aligned_to(EYES, weights @ mean, mean), weights


def _crop(face: Marked, shape: Shapes, mean: Shapes) -> Crop:
    photo, points = opened(face.photo), as_points(shape)
    if ((points < 0) | (points > photo.size)).any(axis=1).mean() > 0.5:
        raise DataError(f"{face.label}: most of the points lie outside {face.photo}.")
    turn, shift = placement(mean, shape)
    try:
        return Crop.at(photo, turn * EYES + shift)
    except PhotoError as error:
        raise DataError(f"{face.photo}: {error}") from error


def _appearance(frame: Frame, pixels: list[Pixels], shapes: Shapes, shadings: Array) -> Appearance:
    blank = Appearance(frame, *[np.zeros(0)] * 4)
    sample, face = spread_out(len(shapes), 300), frame.outside == 0
    textures = np.array([blank.log_texture(pixels[number], shapes[number]) for number in sample])
    mean = textures.mean(axis=0)

    def modes(images: Array, most: int) -> tuple[Array, Array]:
        """Found on the face alone and carried on past its edge, and each image's amounts."""
        images = images - images[:, face].mean(axis=1)[:, None, None]
        axes, deviations = leading_axes(images[:, face], most)
        amounts = images[:, face] @ axes.T / deviations / len(images)
        return np.tensordot(amounts, images, (0, 0)).astype(np.float32), amounts

    identity, amounts = modes(textures - mean, _IDENTITY_MODES)
    moves = amounts.T @ (aligned_to(frame.mean, shapes[sample]) - frame.mean)
    light = modes(shadings, LIGHT_MODES)[0]
    return replace(blank, mean=mean, identity=identity, light=light, shape_of_identity=moves)


def _views(
    settings: Settings,
    pixels: list[Pixels],
    shapes: Shapes,
    photos: Labels,
    appearance: Appearance,
    shadings: Array,
    random: np.random.Generator,
) -> Views:
    """The crops, then relit copies of some."""
    images, marks, sources = list(pixels), list(shapes), list(photos)
    extra = min(len(images), _MOST_RELIT)
    unlit = list(range(len(images)))
    for view in spread_out(len(images), extra if settings.light == "model" else 0):
        shading = np.asarray(random.choice(shadings))
        light = shaded(images[view], marks[view], appearance.frame, shading)
        images.append(photographed(light, random))
        marks.append(marks[view])
        sources.append(sources[view])
        unlit.append(view)
    pyramids = list(ordered_map(lambda image: pyramid(image, settings.bands), images))
    return Views(pyramids, np.array(marks), np.array(sources), np.array(unlit))
