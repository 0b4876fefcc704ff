"""Growing a cascade, each stage on the false hits of those before it."""

import logging
from collections.abc import Sequence

import numpy as np

from mien._core.linalg import Array
from mien.detect.boosting import STAGES, haar
from mien.detect.boosting.committee import boost
from mien.detect.boosting.model import Stage, TrainedCascade
from mien.detect.boosting.samples import Backgrounds
from mien.errors import UsageError
from mien.media.photo import Pixels
from mien.types import Progress

log = logging.getLogger("mien")

LEAST_FACES = 20
_VALIDATING_EVERY = 5
_FACES_PASSED, _OTHERS_PASSED = 0.995, 0.5
_MOST_ROUNDS = 300
_LEAST_OTHERS, _FEW_OTHERS = 100, 1000
_SLACK = 1e-3  # This keeps a face that scores just the threshold safe from OpenCV's rounding.


def train(
    faces: Sequence[Pixels],
    backgrounds: Sequence[Pixels],
    *,
    stages: int = STAGES,
    floating: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> TrainedCascade:
    """Train a Haar cascade, each stage on the false hits of those before it.

    It ends before `stages` if the backgrounds run out of false hits, or a stage rejects none.

    Args:
        faces: The `face_windows` of each face. It needs 20 faces, and does well from about 1,000.
        backgrounds: Grey `uint8` images that show no face.
        stages: The most stages to train.
        floating: Whether to use FloatBoost instead of AdaBoost.
        seed: The seed for drawing background windows and features.
        progress: Called with the number of stages done and `stages`.

    Returns:
        The cascade.

    Raises:
        UsageError: There are too few faces, or not even one stage can be trained.
    """
    if stages < 1 or seed < 0:
        raise UsageError("A cascade needs at least one stage, and a seed of at least 0.")
    learning, validating = _split(faces)
    rng = np.random.default_rng(seed)
    mine = Backgrounds(backgrounds, rng)
    wanted = max(len(learning), _FEW_OTHERS)
    cascade, others = TrainedCascade(()), learning[:0]
    for number in range(1, stages + 1):
        others = np.vstack(
            [others, haar.normalised(mine.false_hits(cascade, wanted - len(others)))]
        )
        if len(others) < _LEAST_OTHERS:
            problem = "The backgrounds have too few false hits. Add more, and busier, photos."
            break
        stage = _stage(learning, validating, others, floating, int(rng.integers(2**32)))
        if (passed := stage.accepts(others)).all():
            problem = "Nothing tells the faces from the backgrounds. Do those show faces too?"
            break
        cascade = TrainedCascade((*cascade.stages, stage))
        learning, validating = (rows[stage.accepts(rows)] for rows in (learning, validating))
        others = others[passed]
        if progress:
            progress(number, stages)
    else:
        return cascade
    if not cascade.stages:
        raise UsageError(problem)
    log.info("Stopped after stage %d. %s", len(cascade.stages), problem)
    return cascade


def _split(faces: Sequence[Pixels]) -> tuple[Array, Array]:
    """Rows to learn from and rows to set thresholds on. The copies of a face stay together."""
    clear = [copies[haar.has_contrast(copies)] for copies in faces]
    usable = [haar.normalised(copies) for copies in clear if len(copies)]
    if len(usable) < LEAST_FACES:
        raise UsageError(
            f"A cascade needs at least {LEAST_FACES} clear faces, and does well from about 1,000. "
            f"There are {len(usable)}."
        )
    validating = usable[::_VALIDATING_EVERY]
    del usable[::_VALIDATING_EVERY]
    return np.vstack(usable), np.vstack(validating)


def _stage(faces: Array, validating: Array, others: Array, floating: bool, seed: int) -> Stage:
    checked = np.vstack([validating, others])
    for committee in boost(faces, others, _MOST_ROUNDS, floating=floating, seed=seed):
        face_scores, other_scores = np.split(committee.scores(checked), [len(validating)])
        threshold = min(0, float(np.quantile(face_scores, 1 - _FACES_PASSED, method="lower")))
        stage = Stage(committee, threshold - _SLACK)
        if np.mean(other_scores >= stage.threshold) <= _OTHERS_PASSED:
            break
    return stage
