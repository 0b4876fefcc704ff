"""Putting newly scanned faces into groups, without undoing what is settled."""

import math

import numpy as np

from mien.archive.rows import State, drop_empty_groups
from mien.errors import UsageError
from mien.gallery.likeness import least_likeness
from mien.gallery.store import Store
from mien.linalg import class_means
from mien.pipeline.method import Method

# Over the root of the number of faces: a larger archive holds more look-alikes.
_FALSE_LINKS = 0.03
_MOST_VALUES = 100_000_000


def regroup(store: Store, method: Method) -> None:
    from mien.archive.linkage import agglomerate  # Faiss loads only when there is work.

    with store.transaction(writing=True):
        drop_empty_groups(store)
        vectors, owners = store.read_vectors(
            "SELECT in_group, vector FROM found JOIN found_crops USING (id) WHERE vector NOT NULL"
        )
        if vectors.size > _MOST_VALUES:
            raise UsageError(
                f"{method.name} can group at most {_MOST_VALUES // vectors.shape[1]:,} faces, not "
                f"{len(vectors):,}. The scan is kept: rebuild with neural, and scan again."
            )
        if len(vectors):
            # With each face as a person, the templates are vectors whose products are scores.
            vectors = method.pairwise.matcher.fit(vectors, np.arange(len(vectors)))["templates"]
            groups, members, sizes = np.unique(owners, return_inverse=True, return_counts=True)
            settled = np.isin(
                groups, store.query("SELECT id FROM groups WHERE state = ?", State.SETTLED)
            )
            threshold = least_likeness(method, _FALSE_LINKS / math.sqrt(len(vectors)))
            clusters = agglomerate(class_means(vectors, members), sizes, settled, threshold)

            # A cluster keeps the number of its settled group, or else of its oldest.
            order = np.lexsort((groups, ~settled, clusters))
            leaders = groups[order[np.unique(clusters[order], return_index=True)[1]]][clusters]
            for group, leader in zip(groups.tolist(), leaders.tolist(), strict=True):
                if group != leader:
                    store.query("UPDATE found SET in_group = ? WHERE in_group = ?", leader, group)
            for leader in np.unique(leaders[np.bincount(clusters, sizes)[clusters] > 1]).tolist():
                store.query("UPDATE groups SET state = ? WHERE id = ?", State.SETTLED, leader)
            drop_empty_groups(store)
        store.query("UPDATE groups SET state = ? WHERE state = ?", State.LOOSE, State.NEW)
