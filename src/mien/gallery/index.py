"""A gallery's fit in memory: searching it and deciding on names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mien.errors import GalleryError
from mien.gallery.learning import current_fit
from mien.gallery.look import Seen
from mien.gallery.store import Store
from mien.gallery.thresholds import Calibration
from mien.linalg import Array, Fitted
from mien.pipeline.method import Method
from mien.types import Candidate, Face

CANDIDATES = 5
UNCALIBRATED = "too few people to set a threshold"


@dataclass(frozen=True, eq=False)
class Index:
    method: Method
    names: Sequence[str]
    fitted: Fitted
    calibration: Calibration

    @classmethod
    def read(cls, store: Store, method: Method) -> "Index":
        fitted, names = current_fit(store, method.matcher), store.names()
        if fitted is None:
            return cls(method, [], {}, Calibration(method.strangers, 0))
        if "problem" in fitted:
            raise GalleryError(f"{store.label} cannot name anyone yet: {fitted['problem']}")
        people, measured = fitted.pop("people").tolist(), tuple(fitted.pop("strangers").tolist())
        calibration = Calibration(method.strangers, len(people), measured, store.threshold_shift())
        return cls(method, [names[person] for person in people], fitted, calibration)

    def hindrance(self, false_alarms: float) -> str | None:
        """Why hardly a face could get a name, if that is so."""
        threshold = self.calibration.threshold(false_alarms)
        if not self.names:
            return "Nobody is enrolled, so every face is unknown."
        if 1 <= threshold < math.inf:
            return (
                f"To keep to the false alarms allowed, {self.method.name} needs a score of "
                f"{threshold:.2f}, where an enrolled photo itself scores 1. Expect a ranking but "
                "no names: enrol more people, allow more false alarms, or use another method."
            )
        return None

    def scores(self, vectors: Array) -> Array:
        """A row for each vector and a column for each name."""
        return self.method.matcher.scores(self.fitted, vectors)

    def thresholds(self, false_alarms: float) -> Array:
        """One for each name."""
        return self.calibration.thresholds(false_alarms, self.fitted)

    def threshold(self, false_alarms: float, name: str | None) -> float:
        """The score that earns this name; for any other, the least that earns a name."""
        if name not in self._columns:
            return self.calibration.threshold(false_alarms)
        return float(self.thresholds(false_alarms)[self._columns[name]])

    def search(self, vectors: Array) -> list[tuple[Candidate, ...]]:
        """The closest people to each vector, closest first."""
        if not self.names:
            return [()] * len(vectors)
        return [self._closest(row) for row in self.scores(vectors)]

    def decide(self, seen: Sequence[Seen], false_alarms: float) -> list[Face]:
        """Name the faces of one photo."""
        described = [face for face in seen if face.vector is not None]
        vectors = np.array([face.vector for face in described])
        ranked = dict(zip(described, self.search(vectors) if described else (), strict=True))

        faces = []
        for face in seen:
            candidates = ranked.get(face, ())
            name, score = (candidates[0].name, candidates[0].score) if candidates else (None, None)
            threshold = self.threshold(false_alarms, name)
            reason = face.flaw or (None if math.isfinite(threshold) else UNCALIBRATED)
            named = score is not None and score >= threshold and not reason
            faces.append(
                Face(
                    **vars(face.place),
                    name=name if named else None,
                    score=score,
                    threshold=threshold if math.isfinite(threshold) else None,
                    candidates=candidates,
                    reason=reason,
                )
            )
        return _each_name_once(faces)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def _closest(self, scores: Array) -> tuple[Candidate, ...]:
        # A few passes of argmax are several times faster than a partial sort.
        closest = []
        for _ in range(min(CANDIDATES, len(scores))):
            best = int(scores.argmax())
            closest.append(Candidate(self.names[best], round(float(scores[best]), 4)))
            scores[best] = -np.inf
        return tuple(closest)


def _each_name_once(faces: list[Face]) -> list[Face]:
    closest = {face.name: face for face in sorted(faces, key=lambda face: face.score or 0)}
    return [
        replace(face, name=None, reason=f"another face is closer to {face.name}")
        if face.name and closest[face.name] is not face
        else face
        for face in faces
    ]
