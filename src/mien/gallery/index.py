"""A gallery's fit in memory: searching it and deciding on names."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mien._core.linalg import Array, Fitted
from mien.errors import GalleryError
from mien.faces.analysis import AnalysedFace
from mien.gallery.learning import current_fit
from mien.gallery.storage.store import Store
from mien.gallery.thresholds import PLAINLY, Calibration, check_false_alarms
from mien.methods.contracts import Method
from mien.types import Candidate, Face

CANDIDATES = 5
_CLOSE = 0.04
_OUT_OF_REACH = 0.98
NOT_A_FACE = "not a face"
UNCALIBRATED = "too few people to set a threshold"


@dataclass(frozen=True, eq=False)
class Index:
    """The enrolled people, as columns of scores."""

    method: Method
    names: Sequence[str]
    people: Sequence[int]
    """The id that goes with each name."""
    fitted: Fitted
    calibration: Calibration

    @classmethod
    def read(cls, store: Store, method: Method) -> Index:
        """The gallery's present state. Call it within a transaction."""
        fitted, names = current_fit(store, method.matcher), store.people.names()
        if fitted is None:
            return cls(method, [], [], {}, Calibration(method.impostors, 0))
        if "problem" in fitted:
            raise GalleryError(f"{store.label} cannot name anyone yet: {fitted['problem']}")
        people, measured = fitted.pop("people").tolist(), tuple(fitted.pop("impostors").tolist())
        calibration = Calibration(method.impostors, len(people), measured, store.threshold_shift())
        return cls(method, [names[person] for person in people], people, fitted, calibration)

    def warning(self, false_alarms: float) -> str | None:
        """Why hardly a face could get a name, if that is so."""
        check_false_alarms(false_alarms)
        if not self.names:
            return "Nobody is enrolled, so every face is unknown."
        # This is for a clear face that resembles none of the other people.
        (threshold,) = self.thresholds(false_alarms, np.eye(1, len(self.names)), np.ones(1))
        if _OUT_OF_REACH <= threshold < math.inf:
            return (
                f"To keep to the false alarms allowed, {self.method.name} needs a score of "
                f"{threshold:.2f}, where an enrolled photo itself scores 1. Expect a ranking but "
                "no names: enrol more people, allow more false alarms, or use another method."
            )
        return None

    def scores(self, embeddings: Array) -> Array:
        """A row for each embedding and a column for each name."""
        return self.method.matcher.scores(self.fitted, embeddings)

    def thresholds(self, false_alarms: float, scores: Array, qualities: Array) -> Array:
        """The score that each face needs for the name of its closest person."""
        return self.calibration.thresholds(false_alarms, self.fitted, scores, qualities)

    def search(self, embeddings: Array) -> list[tuple[Candidate, ...]]:
        """The closest people to each embedding, closest first."""
        if not self.names:
            return [()] * len(embeddings)
        return [self.ranking(row) for row in self.scores(embeddings)]

    def decide(self, analysed: Sequence[AnalysedFace], false_alarms: float) -> list[Face]:
        """Name the faces of one photo."""
        least = self.calibration.threshold(false_alarms)
        judged = [face for face in analysed if face.embedded and self.names]
        matches = dict(zip(judged, self._matches(judged, false_alarms), strict=True))
        faces = []
        for face in analysed:
            scores, threshold = matches.get(face, (None, least))
            candidates = () if scores is None else self.ranking(scores)
            name, score = candidates[0] if candidates else (None, None)
            reason = face.quality_issue or (None if math.isfinite(threshold) else UNCALIBRATED)
            if scores is not None and not scores.any():
                reason = reason or NOT_A_FACE
            named = score is not None and score >= threshold and not reason
            faces.append(
                Face(
                    **vars(face.place),
                    name=name if named else None,
                    score=score,
                    threshold=threshold if math.isfinite(threshold) else None,
                    candidates=candidates,
                    reason=reason,
                    quality=face.quality,
                )
            )

        for place in outdone([(face.name, face.score or 0) for face in faces]):
            # A mirror or a collage does show a person twice.
            second = analysed[place]
            if not self.is_plain(false_alarms, matches[second][0], second.quality):
                reason = f"another face is closer to {faces[place].name}"
                faces[place] = replace(faces[place], name=None, reason=reason)
        return faces

    def is_plain(self, false_alarms: float, scores: Array, quality: float) -> bool:
        """Whether a face with this row of scores is its closest person beyond doubt."""
        share = max(1e-9, false_alarms * PLAINLY)
        return bool(scores.max() >= self.thresholds(share, scores[None], np.array([quality]))[0])

    def _matches(
        self, faces: Sequence[AnalysedFace], false_alarms: float
    ) -> list[tuple[Array, float]]:
        """Each face's scores and threshold. Only a close decision is worth a steadier embedding."""
        if not faces:
            return []
        qualities = np.array([face.quality for face in faces])
        embeddings = np.array([face.embedding for face in faces])
        scores = self.scores(embeddings)
        thresholds = self.thresholds(false_alarms, scores, qualities)
        steadied = False
        for row in np.flatnonzero(np.abs(scores.max(axis=1) - thresholds) < _CLOSE).tolist():
            if (first := faces[row].embedded) and not faces[row].quality_issue:
                second = self.method.embedder.steadied(first)
                embeddings[row], steadied = second.embedding, steadied or second is not first
        if steadied:
            scores = self.scores(embeddings)
            thresholds = self.thresholds(false_alarms, scores, qualities)
        return list(zip(scores, thresholds.tolist(), strict=True))

    def ranking(self, scores: Array) -> tuple[Candidate, ...]:
        """The closest people in a row of scores, closest first."""
        scores = scores.copy()
        # A few passes of argmax are several times faster than a partial sort.
        closest = []
        for _ in range(min(CANDIDATES, len(scores))):
            best = int(scores.argmax())
            closest.append(Candidate(self.names[best], round(float(scores[best]), 4)))
            scores[best] = -np.inf
        return tuple(closest)


def outdone(claims: Sequence[tuple[object, float]]) -> Iterator[int]:
    """Each name once: the places of the faces, seen together, whose person a closer face claims.

    Args:
        claims: Each face's person, or None, and its score. Of equals, the first wins.
    """
    taken = set()
    for place in sorted(range(len(claims)), key=lambda place: -claims[place][1]):
        person = claims[place][0]
        if person is not None and person in taken:
            yield place
        taken.add(person)
