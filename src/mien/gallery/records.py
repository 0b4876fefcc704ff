"""What a gallery tells about its faces, groups and photos."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mien.errors import UsageError
from mien.types import Box, Location, Report

type Kind = Literal["photo", "video"]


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
    time: float | None = field(default=None, kw_only=True)
    """In a video, the seconds from its start to the frame that shows this sighting best."""
    tagger: Tagger | None = field(default=None, kw_only=True, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        """The fields as plain values."""
        return {key: value for key, value in super().to_json().items() if key != "tagger"}


@dataclass(frozen=True)
class ScannedPhoto(Report[GroupedFace]):
    """A photo or a video. It knows its gallery, even when it has no faces left."""

    taken_at: str | None = field(default=None, kw_only=True)
    """The camera's clock, as in 2020-05-17T14:03:00. None if the file has no date or no face."""
    tagger: Tagger | None = field(default=None, kw_only=True, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        """The record that `--json` prints."""
        return super().to_json() | {"taken_at": self.taken_at}


@dataclass(frozen=True)
class Group:
    """Faces that are taken to be one person."""

    id: int
    name: str | None
    confirmed: bool
    """Whether the user gave the name. Otherwise it comes from recognition."""
    faces: list[int]


@dataclass(frozen=True)
class FaceRecord:
    """A stored face, whether it was enrolled, scanned or both."""

    id: int
    name: str | None
    enrolled: bool
    """Whether the person's template is made from it."""
    confirmed: bool
    """Whether the user gave the name. Otherwise it comes from recognition."""
    group: int | None
    file: str | None
    """A scanned file that shows it. Enrolling stores no path."""
    box: Box
    quality: float | None
    """None for a face that an older mien scanned."""


@dataclass(frozen=True)
class Finding:
    """Something in a gallery that looks wrong."""

    kind: Literal["misfiled", "duplicate"]
    """A face that is not its person, or one person under two names."""
    name: str
    face: int | None
    """The id of the misfiled face."""
    other: str | None
    """The person that the face or the name plainly is, if any."""
    score: float
    """The similarity to `other`, or else to the person's other faces."""


@dataclass(frozen=True)
class Erasure:
    """What forgetting a person erases."""

    name: str
    enrolled: int
    scanned: int
    """The further faces in groups that are named or recognised as the person."""
    photos: int
    """The number of different photos that all these faces come from."""


def check_page(limit: int | None, offset: int) -> None:
    """Refuse a part of a list that cannot be."""
    if not all(0 <= number < 2**63 for number in (limit or 0, offset)):
        raise UsageError(f"limit and offset must be counts, not {limit} and {offset}.")
