"""Measuring a gallery's threshold on the user's own photos."""

import logging
import math
import os
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from mien._core.linalg import Array
from mien.errors import DataError
from mien.evaluate.dataset import load
from mien.evaluate.embedded import embed_set
from mien.gallery.gallery import Gallery
from mien.gallery.names import name_key
from mien.types import FALSE_ALARMS, Progress

log = logging.getLogger("mien")

_CONFIDENCE = 0.95
_STEP = 1e-4


@dataclass(frozen=True)
class Calibrated:
    """What `calibrate` measured."""

    threshold: float
    previous: float
    false_alarms: float
    strangers: int
    """Faces of people who are not enrolled."""
    strangers_needed: int
    """With fewer, the threshold may rise but not fall."""
    strangers_named_before: int
    known: int
    """Photos of enrolled people, including any that are themselves enrolled."""
    known_named: int
    unreadable: int


def calibrate(
    data: str | os.PathLike[str],
    gallery: Gallery,
    *,
    cropped: bool = False,
    false_alarms: float = FALSE_ALARMS,
    save: bool = True,
    progress: Progress | None = None,
) -> Calibrated:
    """Find the lowest threshold that these labelled photos show to meet the target.

    Args:
        data: A folder of `<name>/<photos>`, or a label list. Most people in it should be strangers.
        gallery: The gallery whose threshold is measured.
        cropped: Whether each photo is one tightly cropped face.
        false_alarms: The largest share of strangers that may get a name (the FPIR).
        save: Whether the gallery keeps the new threshold.
        progress: Called with the number of photos done and their total.

    Returns:
        The threshold before and after, and the counts behind it.
    """
    index, dataset = gallery.index(), load(data)
    previous = index.calibration.threshold(false_alarms)
    if not index.names or math.isinf(previous):
        raise DataError("The gallery holds too few people to have a threshold. Enrol more first.")
    faces = embed_set(index.method, dataset.samples, cropped, progress, only="probing")
    for row, error in faces.errors.items():
        log.warning("Skipped %s: %s", dataset.samples[row].file, error)
    if not faces.sound.any():
        raise DataError(f"No usable face was found in {data}. If they are crops, add --cropped.")

    keys = np.array([name_key(sample.person) for sample in dataset.samples])
    enrolled = np.isin(keys, list(map(name_key, index.names)))
    own, rival = np.full((2, len(keys)), -np.inf)
    for row in np.flatnonzero(faces.sound).tolist():
        scores = index.scores(faces.probing[row : row + 1])
        # Scores are taken less what this face needs above the least, so that one limit fits all.
        extra = index.thresholds(false_alarms, scores, faces.qualities[row : row + 1])[0] - previous
        ranking = index.ranking(scores[0])
        for name, score in reversed(ranking):
            margin = round(score - float(extra), 4)
            if name_key(name) != keys[row]:
                rival[row] = margin
            elif name == ranking[0].name:
                own[row] = margin

    strangers = rival[~enrolled & faces.sound]
    needed = math.ceil(math.log(1 - _CONFIDENCE) / math.log(1 - false_alarms))
    if len(strangers) >= needed:
        # So few alarms would be a 1 in 20 fluke if the true rate were at the target.
        allowed = int(binom.ppf(1 - _CONFIDENCE, len(strangers), false_alarms)) - 1
        threshold = _admitting(strangers, max(allowed, 0))
    else:
        # Against everyone but themselves, enrolled people are strangers too, if easy ones.
        sets = strangers, rival[faces.sound]
        raised = [_admitting(s, int(false_alarms * len(s))) for s in sets if len(s)]
        threshold = max(previous, *raised)
    if save:
        gallery.set_threshold(threshold, false_alarms, int(faces.sound.sum()))
    return Calibrated(
        threshold,
        previous,
        false_alarms,
        len(strangers),
        needed,
        int((strangers >= previous).sum()),
        int(enrolled.sum()),
        int((own >= threshold).sum()),
        len(faces.errors),
    )


def _admitting(scores: Array, count: int) -> float:
    """The lowest threshold that at most `count` of the scores reach."""
    return round(float(np.sort(scores)[-1 - count]) + _STEP, 4)
