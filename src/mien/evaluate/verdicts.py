"""Whether our results bear out a published figure or ordering."""

from collections.abc import Iterable

from mien.evaluate.differences import Difference
from mien.evaluate.metrics import Rate

_NOTICEABLE_POINTS = 3


def ordering(lead: Difference) -> str:
    """The verdict on a claim that one method beats another, given its `lead` here."""
    return {1: "agrees", 0: "tie", -1: "DIFFERS"}[lead.sign]


def against_published(figures: Iterable[tuple[str, Rate, float]]) -> str:
    """A note on figures that are each a label, our share right, and the published percentage."""
    apart = []
    for label, ours, published in figures:
        points = 100 * ours.value - published
        if abs(points) > _NOTICEABLE_POINTS and not ours.low <= published / 100 <= ours.high:
            side = "better" if points > 0 else "worse"
            apart.append(f"{label} is {abs(points):.0f} points {side}, at {ours} right")
    if apart:
        return f"DIFFERS from the published figures: {'; '.join(apart)}."
    return (
        f"Agrees with the published figures: each is within {_NOTICEABLE_POINTS} points of ours, "
        "or within our 95% interval."
    )
