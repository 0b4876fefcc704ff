"""A method is a named choice for each stage of the pipeline."""

import json
import math
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from mien._core.linalg import Array, Fitted, Labels
from mien.detect.detection import EYES, Detection, Detector
from mien.errors import UsageError
from mien.media.photo import Photo, Pixels
from mien.methods.choice import Choice
from mien.types import Location


@dataclass(frozen=True, eq=False)
class Embedded:
    """What an embedder makes of one face."""

    embedding: Array
    aligned: Pixels
    """The crop that the embedding was made from."""
    quality: float | None = None
    """The embedder's own estimate, if it has one."""
    ceiling: float = 1
    """The most quality that it sees room for, if it cannot judge the rest."""


class Embedder(Protocol):
    """Aligns a face, normalises its light and gives a float32 embedding.

    A subclass need only state its `fingerprint` and write `embed`.
    """

    aligns_by: tuple[str, ...] = EYES
    """The landmarks that it needs from the detector."""

    @property
    def fingerprint(self) -> str:
        """Everything that defines the embeddings. Those of two fingerprints are never compared."""

    @property
    def enrols_differently(self) -> bool:
        """Whether `enrolling` changes the embedding."""
        return False

    def load(self) -> None:
        """Get any model ready now, so that a missing one fails before a photo is read."""
        return

    def embed(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedded:
        """Embed one `face` of a `photo`. If `enrolling`, the result is worth more effort."""

    def steadied(self, embedded: Embedded) -> Embedded:
        """A better result than `embedded` at more cost, for a decision that is close."""
        return embedded

    def aligned(self, photo: Photo, face: Detection) -> Pixels:
        """The crop of a `face` of a `photo` that `embed` would see."""
        return self.embed(photo, face).aligned


class Matcher(Protocol):
    """Scores embeddings against people. Its `repr` states every setting, to tell fits apart."""

    def fit(self, embeddings: Array, labels: Labels) -> Fitted:
        """Learn from rows of `embeddings`, whose `labels` number the people from 0."""

    def scores(self, fitted: Fitted, embeddings: Array) -> Array:
        """A row for each of `embeddings`, a column for each person `fitted`. Higher is closer."""


@runtime_checkable
class TemplateMatcher(Matcher, Protocol):
    """Its fit has "templates", a row a person, so it can take in people without learning again."""

    def templates(self, fitted: Fitted, means: Array) -> Fitted:
        """The fit's rows for people with these mean embeddings.

        Beside "templates" there may be other rows that its scores need, and "distances" from the
        average face, for the thresholds.
        """


def precomputed(matcher: Matcher, embeddings: Array) -> tuple[Matcher, Array]:
    """Before many fits on the same faces: do once the steps of a matcher that learn nothing."""
    return (
        matcher.precomputed(embeddings)
        if hasattr(matcher, "precomputed")
        else (matcher, embeddings)
    )


@dataclass(frozen=True)
class ImpostorPrior:
    """How strangers score against one person, before a gallery can tell. On the cautious side."""

    centre: float
    spread: float
    tail: float
    """How much heavier than a normal one the far tail is: z becomes z + tail * z**3."""
    false_match: dict[float, float] = field(default_factory=dict)
    """The score that each share of them reaches even in an easy, varied population."""
    look_alikes: tuple[tuple[float, float], ...] = ()
    """The score that sharp photos of look-alikes reach, by the mean cosine of the person's own."""
    scales: bool = False
    """Whether hard light and pose shrink all of a face's scores, and do not only shift them."""
    unlike: float | None = None
    """The score below which a clear face is plainly someone else, if the method can ever tell."""
    lead: float = 0.12
    """If scores scale, how far the best must lie above the second best."""
    multiple: float = 1
    """If scores scale, how many times the second best the best must be."""

    def reached_by(self, share: float) -> float:
        """`false_match` at any `share`: straight lines over its logarithm, also past the ends."""
        if not self.false_match:
            return -math.inf
        points = sorted((-math.log(share), score) for share, score in self.false_match.items())
        rarity = -math.log(share)
        end = next((i for i in range(1, len(points)) if points[i][0] >= rarity), len(points) - 1)
        (x0, y0), (x1, y1) = points[end - 1 : end + 1]
        return y0 + (y1 - y0) * (rarity - x0) / (x1 - x0)


@dataclass(frozen=True, eq=False)
class Method:
    """A choice for each stage of the pipeline. Any `method` argument may be one of these."""

    name: str
    detector: Detector
    embedder: Embedder
    matcher: Matcher
    impostors: ImpostorPrior | None
    least_face: int
    """A smaller face, in pixels, is too small to judge."""
    definition: str | None = None
    """Of the recipe that it was built from, if any."""
    base: Method | None = None

    def __post_init__(self) -> None:
        needed, given = self.embedder.aligns_by, self.detector.landmarks
        if given[: len(needed)] != needed:
            raise UsageError(
                f"The embedder of {self.name} aligns by {', '.join(needed)}, but its detector "
                f"gives {', '.join(given)}."
            )

    @property
    def choice(self) -> Choice:
        """What a gallery stores of it."""
        return Choice(self.name, self.definition)

    @property
    def front_end(self) -> object:
        """Equal for methods that turn every photo into the same embeddings."""
        recipe = json.loads(self.definition) if self.definition else {}
        detector = type(self.detector), recipe.get("detector"), recipe.get("cascade")
        return detector, self.embedder.fingerprint

    @property
    def pairwise(self) -> Method:
        """A method for the same faces and embeddings that can be fitted on one person.

        Most classical methods cannot, but choosing and following a face needs that.
        """
        return self.base or self

    def faces(self, photo: Photo, cropped: bool = False, upright: bool = False) -> list[Detection]:
        """The faces of a `photo`, from left to right. One that the detector disowns is left out.

        A `cropped` photo is one face, and one that is known to be `upright` is never turned.
        """
        found = [self.detector.whole(photo)] if cropped else self.detector.detect(photo, upright)
        return sorted((face for face in found if face.confidence), key=lambda face: face.box[0])


def location(face: Detection, photo_size: tuple[int, int]) -> Location:
    """A detection as users see it: whole pixels, within the photo."""
    x1, y1, x2, y2 = np.clip(face.box.round(), 0, photo_size * 2).astype(int).tolist()
    left, right = ((round(x, 1), round(y, 1)) for x, y in face.eyes.tolist())
    return Location((x1, y1, x2, y2), (left, right), eyes_found=face.eyes_found)
