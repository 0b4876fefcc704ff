"""Agglomerative clustering with no table of all distances.

Two clusters' link is the mean score of one's faces against the other's template, as a gallery would
score them. Plain average linkage is the same for two lone faces, but judges a face against a whole
group too harshly. A cluster is only a mean and a count; a neighbour index proposes the pairs.
"""

import faiss
import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, Labels, class_means, unit

_NEIGHBOURS, _ASKED_AT_ONCE = 12, 25_000
_MOST_EXACT_COMPARISONS = 15_000**2
_CELL_SIZE, _CELLS_SEARCHED = 500, 24
# Clusters whose best link is this close to their target's own best join it in the same round.
# Otherwise a person with thousands of photos would take as many rounds.
_SLACK = 0.03
_PAIRS_AT_ONCE_VALUES = 4_000_000


def agglomerate(
    means: Array,
    counts: Labels,
    settled: NDArray[np.bool_],
    thresholds: Array,
    apart: Labels | None = None,
) -> Labels:
    """Join clusters while their link reaches a threshold.

    Args:
        means: The mean embedding of each cluster.
        counts: Its number of faces.
        settled: Marks the clusters of which no two may end up together.
        thresholds: The link that each cluster asks for. The lower of a pair's counts, and a joined
            cluster asks for the mean of its faces'.
        apart: Further pairs of clusters that may not end up together.

    Returns:
        The number of the cluster that each has become part of.
    """
    forest = _Forest(
        means.astype(np.float32),
        counts.astype(np.float32),
        settled.copy(),
        thresholds.astype(np.float32),
        np.zeros((0, 2), int) if apart is None else apart,
    )
    # A burst of near copies fills each other's lists of neighbours, so look again after merging.
    asking = np.flatnonzero(~settled)
    while len(asking) and (roots := forest.roots()).size > 1:
        before = forest.counts.copy()
        forest.merge_along(_neighbours(forest.means, roots, asking))
        asking = np.intersect1d(np.flatnonzero(forest.counts > before), forest.roots())
    return np.unique(forest.parent, return_inverse=True)[1]


class _Forest:
    def __init__(
        self,
        means: Array,
        counts: Array,
        settled: NDArray[np.bool_],
        thresholds: Array,
        apart: Labels,
    ) -> None:
        self.means, self.counts, self._settled = means, counts, settled
        self._thresholds, self._apart = thresholds, apart
        self.parent = np.arange(len(means))
        self._lengths = _lengths(means)

    def roots(self) -> Labels:
        return np.flatnonzero(self.parent == np.arange(len(self.parent)))

    def merge_along(self, pairs: Labels) -> None:
        pairs, links = self._linked(pairs)
        while len(pairs):
            joining, targets = self._joins(pairs, links)
            self._join(joining, targets)
            changed = np.zeros(len(self.parent), bool)
            changed[joining] = changed[targets] = True
            stale = changed[pairs].any(axis=1)
            fresh_pairs, fresh_links = self._linked(self.parent[pairs[stale]])
            pairs, links = (
                np.vstack([pairs[~stale], fresh_pairs]),
                np.r_[links[~stale], fresh_links],
            )

    def _linked(self, pairs: Labels) -> tuple[Labels, Array]:
        """The distinct pairs that may merge, and their links."""
        size = len(self.parent)
        pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & ~self._settled[pairs].all(axis=1)]
        codes, barred = (np.sort(ends, axis=1) @ (size, 1) for ends in (pairs, self._apart))
        pairs = np.column_stack(np.divmod(np.setdiff1d(codes, barred), size))
        parts = np.array_split(pairs, 1 + len(pairs) * self.means.shape[1] // _PAIRS_AT_ONCE_VALUES)
        links = np.concatenate([np.vecdot(self.means[p[:, 0]], self.means[p[:, 1]]) for p in parts])
        links /= self._lengths[pairs].min(axis=1)
        passed = links >= self._thresholds[pairs].min(axis=1)
        return pairs[passed], links[passed]

    def _joins(self, pairs: Labels, links: Array) -> tuple[Labels, Labels]:
        """Clusters that are each other's best partner merge, all over the forest at once."""
        best = np.full(len(self.parent), -np.inf, np.float32)
        partner = np.full(len(self.parent), len(self.parent))
        for ends in pairs.T:
            np.maximum.at(best, ends, links)
        for ends, others in (pairs.T, pairs.T[::-1]):
            is_best = links == best[ends]
            np.minimum.at(partner, ends[is_best], others[is_best])

        nodes = np.flatnonzero(np.isfinite(best))
        targets = partner[nodes]
        mutual = partner[targets] == nodes
        close = (partner[partner[targets]] == targets) & (best[nodes] >= best[targets] - _SLACK)
        joins = np.where(mutual, nodes > targets, close & ~self._settled[nodes])
        targets = np.minimum(targets, partner[targets])
        # Where that would unite two that must stay apart, only the mutual pair merges this round.
        after = np.arange(len(self.parent))
        after[nodes[joins]] = targets[joins]
        first, second = after[self._apart].T
        joins &= mutual | ~np.isin(targets, first[first == second])
        return nodes[joins], targets[joins]

    def _join(self, joining: Labels, targets: Labels) -> None:
        grown = np.unique(targets)
        members = np.concatenate([grown, joining])
        into = np.searchsorted(grown, np.concatenate([grown, targets]))
        counts = np.bincount(into, self.counts[members])
        weights = self.counts[members] * (np.bincount(into) / counts)[into].astype(np.float32)
        self.means[grown] = class_means(self.means[members] * weights[:, None], into)
        self._thresholds[grown] = (
            np.bincount(into, self._thresholds[members] * self.counts[members]) / counts
        )
        self.counts[grown], self._lengths[grown] = counts, _lengths(self.means[grown])
        self._settled[targets[self._settled[joining]]] = True
        self.parent[joining] = targets
        self.parent = self.parent[self.parent]
        self._apart = self.parent[self._apart]


def _lengths(means: Array) -> Array:
    lengths: Array = np.sqrt(np.vecdot(means, means)).clip(1e-6)
    return lengths


def _neighbours(means: Array, roots: Labels, asking: Labels) -> Labels:
    """Pairs of each `asking` cluster with its nearest among `roots`."""
    directions, length = unit(means[roots]), means.shape[1]
    index = faiss.IndexFlatIP(length)
    if len(asking) * len(roots) > _MOST_EXACT_COMPARISONS and length % 2 == 0:
        # A fixed number of cells of a fixed size is searched, so time grows with the count alone.
        cells = len(roots) // _CELL_SIZE
        index = faiss.IndexIVFPQFastScan(index, length, cells, length // 2, 4, index.metric_type)
        index.cp.niter, index.cp.max_points_per_centroid, index.pq.cp.niter = 4, 40, 5
        index.nprobe = _CELLS_SEARCHED
        index.train(directions)
    index.add(directions)
    batches = np.array_split(np.searchsorted(roots, asking), 1 + len(asking) // _ASKED_AT_ONCE)
    found = np.vstack([index.search(directions[batch], _NEIGHBOURS)[1] for batch in batches])
    return np.column_stack([asking[(found >= 0).nonzero()[0]], roots[found[found >= 0]]])
