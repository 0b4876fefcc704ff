"""The threshold for embeddings that are searched outside a gallery."""

import numbers

from mien.errors import UsageError
from mien.faces.embedding import comparable
from mien.gallery.thresholds import Calibration
from mien.methods.registry import Wanted
from mien.types import FALSE_ALARMS


def threshold(
    people: int = 1, false_alarms: float = FALSE_ALARMS, *, method: Wanted | None = None
) -> float:
    """The score that keeps the stranger rate in a database of `mien.embed`'s embeddings.

    Args:
        people: The number of embeddings that each search runs over, best one for each person.
        false_alarms: The largest share of strangers that may match anyone (the FPIR).
        method: The method of the embeddings; by default `neural`. No model is loaded.

    Returns:
        The least inner product that counts as a match.
    """
    if not (isinstance(people, numbers.Integral) and 1 <= people <= 10**12):
        raise UsageError(f"people must be a whole number from 1 to 10**12, not {people!r}.")
    return round(Calibration(comparable(method).impostors, people).unmeasured(false_alarms), 4)
