"""What an archive tells about its photos, faces and groups."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mien.types import Location, Report


class Tagger(NamedTuple):
    """Tells the regions that one gallery wrote into sidecars from those of any other."""

    id: str
    inherits: bool
    """Whether the gallery is older than such marks, so that unmarked regions are its own."""


@dataclass(frozen=True)
class GroupedFace(Location):
    """A scanned face."""

    id: int
    group: int | None
    """None for a face that is like no other, or that has a `reason`."""
    name: str | None
    confirmed: bool
    """Whether the user gave the name. Otherwise it comes from recognition."""
    reason: str | None
    tagger: Tagger | None = field(default=None, kw_only=True, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_json().items() if key != "tagger"}


@dataclass(frozen=True)
class ScannedPhoto(Report[GroupedFace]):
    """A report that knows its gallery, even when it has no faces left."""

    tagger: Tagger | None = field(default=None, kw_only=True, repr=False, compare=False)


@dataclass(frozen=True)
class Group:
    """Faces that are taken to be one person."""

    id: int
    name: str | None
    confirmed: bool
    """Whether the user gave the name. Otherwise it comes from recognition."""
    faces: list[int]
