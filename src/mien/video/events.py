"""What watching tells: sightings once they are over, and events as they happen."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from mien.types import Box


@dataclass(frozen=True)
class Sighting:
    """One face for as long as it was followed. `start` and `end` are seconds into the source."""

    name: str | None
    """None for a stranger, and for a face that could not be judged."""
    start: float
    end: float
    score: float | None
    """The similarity to the closest person. None if no frame was good enough to judge."""
    id: str = field(default="", compare=False)
    """Random, and the same in all the events of one sighting."""
    source: str = field(default="", compare=False)
    box: Box | None = field(default=None, compare=False)
    """Where the face was last seen."""
    start_time: datetime | None = field(default=None, compare=False)
    """By the clock, if the source is live."""
    end_time: datetime | None = field(default=None, compare=False)
    snapshot: Path | None = field(default=None, compare=False)
    """The picture of the best face, if snapshots were asked for."""

    def to_json(self) -> dict[str, Any]:
        """The record that `--json` prints."""
        plain = "name", "start", "end", "score", "id", "source", "box"
        record = {key: getattr(self, key) for key in plain}
        if self.start_time and self.end_time:
            first, last = (
                t.isoformat("T", "milliseconds") for t in (self.start_time, self.end_time)
            )
            record |= {"time": first, "start_time": first, "end_time": last}
        return record | ({"snapshot": str(self.snapshot)} if self.snapshot else {})


@dataclass(frozen=True)
class Event:
    """A face was named, was found to be a stranger's, or has left."""

    kind: Literal["named", "stranger", "left"]
    sighting: Sighting
    """The sighting so far. That of `left` is the last word."""

    def to_json(self) -> dict[str, Any]:
        """The record that receivers get. Its `time` is when the face was last seen."""
        record = {"event": self.kind} | self.sighting.to_json()
        return record | ({"time": record["end_time"]} if "time" in record else {})
