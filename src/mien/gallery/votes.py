"""Whom the faces of each unnamed group vote for, and which votes a change may overturn."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mien._core.linalg import Array, Labels, class_means, in_batches
from mien.gallery.index import Index
from mien.gallery.storage.faces import Embeddings
from mien.types import FALSE_ALARMS

# A vote that is this close is counted again after any change, since each person shifts it a little.
_CLOSE = 0.01
_SAME_TEMPLATE = 1e-5


class Votes(NamedTuple):
    """Arrays with a row for each group."""

    groups: Labels
    winners: Labels
    """The person, or 0."""
    slacks: Array
    """How far the threshold may move before the outcome does."""
    means: Array
    """The mean embeddings, if they were asked for."""

    @classmethod
    def of(cls, index: Index | None, faces: Embeddings, with_means: bool) -> Votes:
        """A group is whom most of its faces are closest to, if they are close enough on average."""
        groups, members, sizes = np.unique(faces.groups, return_inverse=True, return_counts=True)
        winners, slacks = np.zeros(len(groups), int), np.full(len(groups), np.inf)
        if index and len(faces):
            people, scores, needed = closest(index, faces, FALSE_ALARMS)
            ballots, places, counts = np.unique(
                members << 32 | people, return_inverse=True, return_counts=True
            )
            voters, chosen = np.divmod(ballots, 1 << 32)
            margins, majority = (
                np.bincount(places, scores - needed) / counts,
                2 * counts > sizes[voters],
            )
            winners[voters[majority]] = np.where(margins >= 0, chosen, 0)[majority]
            slacks[voters[majority]] = np.abs(margins[majority])
        has_means = with_means and len(faces)
        means = class_means(faces.vectors, members) if has_means else np.zeros((len(groups), 0))
        return cls(groups, winners, slacks, means)

    def won(self) -> set[tuple[int, int]]:
        """The pairs of a group and its person."""
        rows = self.winners.nonzero()
        return set(zip(self.groups[rows].tolist(), self.winners[rows].tolist(), strict=True))

    def after(self, old: Index | None, new: Index | None) -> Votes:
        """With the slack that is left once the people have changed. Their templates are means."""
        if new is None:
            return self._replace(slacks=np.where(self.winners, 0, np.inf))
        least, slacks = new.calibration.threshold(FALSE_ALARMS), self.slacks
        if old:
            slacks = slacks - np.abs(_levels(new) - _levels(old)).max()
        if len(templates := _changed_templates(old, new)):
            scores = in_batches(lambda means: (means @ templates.T).max(axis=1), self.means)
            # A majority that reaches the threshold lifts the whole group's mean to half of it.
            slacks = np.where(scores >= least / 2, 0, np.minimum(slacks, least - scores))
        return self._replace(slacks=slacks)

    def close(self) -> set[int]:
        """The groups whose outcome is in doubt."""
        return set(self.groups[self.slacks <= _CLOSE].tolist())

    def replaced(self, groups: Collection[int], new: Votes) -> Votes:
        """With `new` votes in place of those of these groups."""
        kept = ~np.isin(self.groups, list(groups))
        parts = zip(self, new, strict=True)
        return Votes._make(np.concatenate([a[kept], b]) if len(b) else a[kept] for a, b in parts)


def closest(index: Index, faces: Embeddings, false_alarms: float) -> tuple[Labels, Array, Array]:
    """Each face's closest person, its score, and the score that it needs."""

    def batch(rows: Labels) -> Array:
        scores = index.scores(faces.vectors[rows])
        needed = index.thresholds(false_alarms, scores, faces.qualities[rows])
        return np.column_stack([scores.argmax(axis=1), scores.max(axis=1), needed])

    columns, scores, needed = in_batches(batch, np.arange(len(faces))).T
    return np.array(index.people)[columns.astype(int)], scores, needed


def _levels(index: Index) -> Array:
    calibration = index.calibration
    return np.array([calibration.threshold(FALSE_ALARMS), calibration.usual(FALSE_ALARMS)])


def _changed_templates(old: Index | None, new: Index) -> Array:
    """The templates that only one of the two has."""
    after = new.fitted["templates"]
    if old is None:
        return after
    before = old.fitted["templates"]
    _, rows, new_rows = np.intersect1d(old.people, new.people, return_indices=True)
    same = np.abs(before[rows] - after[new_rows]).max(axis=1) < _SAME_TEMPLATE
    return np.vstack([np.delete(before, rows[same], 0), np.delete(after, new_rows[same], 0)])
