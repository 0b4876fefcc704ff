"""Who the scanned faces are, by the user's word or by recognition, and forgetting them."""

from typing import NamedTuple

import numpy as np

from mien._core.linalg import in_batches
from mien.errors import GalleryError
from mien.gallery.index import Index
from mien.gallery.store import QUALITY, Store
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS


class Recognised(NamedTuple):
    person: int
    score: float


def recognise_groups(store: Store, method: Method) -> dict[int, Recognised]:
    """The enrolled person that each unnamed group's faces are, on average.

    A group holding a face that the user said is not that person stays unknown.
    """
    with store.transaction():
        try:
            index = Index.read(store, method)
        except GalleryError:  # A gallery that cannot name anyone yet can still be grouped.
            return {}
        if not index.names:
            return {}
        embeddings, groups, qualities = store.read_vectors(
            f"SELECT in_group, vector, {QUALITY} FROM found JOIN found_crops USING (id) "
            "JOIN groups ON in_group = groups.id WHERE person IS NULL AND vector NOT NULL"
        )
        people = {name: person for person, name in store.names().items()}
        rejected = set(
            store.query("SELECT in_group, person FROM rejections JOIN found ON face = found.id")
        )
    if not len(groups):
        return {}

    def closest(rows: np.ndarray) -> np.ndarray:
        scores = index.scores(embeddings[rows])
        thresholds = index.thresholds(FALSE_ALARMS, scores, qualities[rows])
        return np.column_stack([scores.argmax(axis=1), scores.max(axis=1), thresholds])

    votes = in_batches(closest, np.arange(len(embeddings)))
    ballots, places = np.unique(
        np.column_stack([groups, votes[:, 0].astype(int)]), axis=0, return_inverse=True
    )
    counts, sizes = np.bincount(places), np.bincount(groups)
    means = np.bincount(places, votes[:, 1]) / counts
    thresholds = np.bincount(places, votes[:, 2]) / counts
    won = (2 * counts > sizes[ballots[:, 0]]) & (means >= thresholds)
    return {
        group: Recognised(person, round(score, 4))
        for (group, column), score in zip(ballots[won].tolist(), means[won].tolist(), strict=True)
        if (group, person := people[index.names[column]]) not in rejected
    }


def forget_scanned(store: Store, method: Method, person: int) -> None:
    """Delete the groups named or recognised as the person.

    Their photos stay marked as scanned, so that a rescan does not bring the faces back.
    """
    for group, match in recognise_groups(store, method).items():
        if match.person == person:
            store.query("DELETE FROM groups WHERE id = ?", group)
    store.query("DELETE FROM groups WHERE person = ?", person)
    store.query(
        "UPDATE photos SET path = NULL, digest = NULL "
        "WHERE path NOT NULL AND id NOT IN (SELECT photo FROM found WHERE in_group NOT NULL)"
    )
