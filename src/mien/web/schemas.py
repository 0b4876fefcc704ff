"""For `openapi.json`: the shapes of the answers that are not simply a dataclass's fields."""

from dataclasses import dataclass
from typing import Literal

from mien.types import Face, Location, Point


@dataclass(frozen=True)
class Refusal:
    """Why a request failed."""

    error: str


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and a face's score against them."""

    name: str
    score: float


@dataclass(frozen=True)
class IdentifiedFace(Face):
    """A face and who it is. A stranger's name is null."""

    candidates: tuple[Candidate, ...] = ()  # type: ignore[assignment]


@dataclass(frozen=True)
class EmbeddedFace(Location):
    """A face and its embedding."""

    landmarks: list[Point]
    confidence: float
    quality: float
    reason: str | None
    embedding: list[float]


@dataclass(frozen=True)
class _Report:
    file: str
    status: Literal["ok", "no_face"]
    error: None


@dataclass(frozen=True)
class Identified(_Report):
    """The faces of a photo, from left to right, with their names."""

    faces: list[IdentifiedFace]


@dataclass(frozen=True)
class Embedded(_Report):
    """The faces of a photo, from left to right, with their embeddings."""

    faces: list[EmbeddedFace]
