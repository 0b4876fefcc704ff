"""The results of the Python API. Coordinates are pixels of the upright, full-size photo."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Point = tuple[float, float]
type Box = tuple[int, int, int, int]
type Progress = Callable[[int, int], None]
"""Called with the number of items done and their total."""
# An alias is evaluated late, so a signature can be read though NumPy is not imported.
type _Vector = NDArray[np.floating]
type _Pixels = NDArray[np.uint8]

FALSE_ALARMS = 0.01
"""The share of strangers that may get a name, unless a call says otherwise."""
LEAST_QUALITY = 0.25
"""A face of lower quality is never named, enrolled or grouped."""
FAIR_QUALITY = 0.8
"""Two faces that are both below this quality resemble each other, whoever they show."""
SHARP_QUALITY = 0.93
"""A face of this quality is as easy to tell from a look-alike as any."""


class Candidate(NamedTuple):
    """An enrolled person, and a face's score against them."""

    name: str
    score: float


@dataclass(frozen=True)
class Location:
    """Where a face is."""

    box: Box
    eyes: tuple[Point, Point]
    """The viewer's left first."""
    eyes_found: bool = field(default=True, kw_only=True)
    """False if `eyes` is only where eyes usually are."""

    @property
    def marks(self) -> tuple[Point, ...]:
        """The points to draw."""
        return self.eyes

    def to_json(self) -> dict[str, Any]:
        """The fields as plain values."""
        return vars(self).copy()


@dataclass(frozen=True)
class Face(Location):
    """A face and who it is. A score is a similarity, not a probability."""

    name: str | None = None
    """None for a stranger, and for a face that could not be judged."""
    score: float | None = None
    threshold: float | None = None
    candidates: tuple[Candidate, ...] = ()
    """The closest people, closest first, even when `name` is None."""
    reason: str | None = None
    """Why the face has no name, if it is not simply a stranger's."""
    quality: float | None = None
    """From 0 to 1: how much the face shows."""

    def to_json(self) -> dict[str, Any]:
        """The fields as plain values."""
        return super().to_json() | {"candidates": [each._asdict() for each in self.candidates]}


@dataclass(frozen=True)
class EmbeddedFace(Location):
    """A face and its embedding, for a database of your own."""

    landmarks: tuple[Point, ...]
    """The eyes, the nose and the corners of the mouth, the viewer's left first."""
    confidence: float
    """The detector's, from 0 to 1."""
    quality: float
    """From 0 to 1: how much the face shows."""
    reason: str | None
    """Why the face is too poor to use, if it is. Its embedding is then all zeros."""
    embedding: _Vector = field(compare=False, repr=False)
    """The inner product of two embeddings is their score."""
    aligned: _Pixels = field(compare=False, repr=False)
    """The RGB crop that the embedder saw."""

    @property
    def marks(self) -> tuple[Point, ...]:
        """The points to draw."""
        return self.landmarks

    def to_json(self) -> dict[str, Any]:
        """The fields as plain values, but for `aligned`."""
        fields = {key: value for key, value in super().to_json().items() if key != "aligned"}
        return fields | {"embedding": self.embedding.astype(float).round(6).tolist()}


@dataclass(frozen=True)
class Report[Found: Location]:
    """What became of one photo in a batch."""

    file: str
    faces: tuple[Found, ...] = ()
    error: str | None = None

    @property
    def status(self) -> Literal["ok", "no_face", "error"]:
        """Whether the photo could be read, and shows a face."""
        return "error" if self.error else "ok" if self.faces else "no_face"

    def to_json(self) -> dict[str, Any]:
        """The record that `--json` prints."""
        faces = [face.to_json() for face in self.faces]
        return {"file": self.file, "status": self.status, "error": self.error, "faces": faces}


@dataclass(frozen=True)
class Enrolment:
    """What became of one photo that was offered for enrolment."""

    file: str
    name: str | None
    status: Literal["added", "already_enrolled", "skipped"]
    reason: str | None = None
    face: int | None = None
    """The id of the enrolled face."""


@dataclass(frozen=True)
class Person:
    """An enrolled person, and the number of faces that their template is made from."""

    name: str
    faces: int
    usable: int
    """Faces that the gallery's method can embed. The rest wait for another method."""


@dataclass(frozen=True)
class Verdict:
    """Whether two photos show the same person."""

    same: bool
    score: float
    threshold: float
    method: str
    boxes: tuple[Box, Box]
    """The faces that were compared."""
