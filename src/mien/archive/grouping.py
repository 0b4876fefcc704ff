"""Putting newly scanned faces into groups, without undoing what is settled."""

import math

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, Labels, class_means, spread_out, unit
from mien.errors import UsageError
from mien.gallery.pairwise import least_similarity, poor_pair
from mien.gallery.repair import eject_misfits
from mien.gallery.storage.groups import State
from mien.gallery.storage.store import Store
from mien.gallery.thresholds import PLAINLY
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS

# Over the root of the number of faces: a larger archive holds more look-alikes.
_FALSE_LINKS = 0.12
_LEAST_ARCHIVE = 2000
_SAMPLED_FACES, _FEW_PEOPLE = 1000, 30
# Two faces of one photo that this share of strangers would outscore never end up together anyway.
_UNLIKE = 0.9
_MOST_VALUES = 100_000_000


def regroup(store: Store, method: Method) -> None:
    """Group the faces that are new since the last time, within the caller's transaction."""
    if not store.groups.in_state(State.NEW):
        return
    faces = store.faces.grouped_embeddings()
    if faces.vectors.size > _MOST_VALUES:
        raise UsageError(
            f"{method.name} can group at most {_MOST_VALUES // faces.vectors.shape[1]:,} faces, "
            f"not {len(faces):,}. The scan is kept: rebuild with neural, and scan again."
        )
    if len(faces):
        # With each face as a person, the templates are vectors whose products are scores.
        embeddings = method.pairwise.matcher.fit(faces.vectors, np.arange(len(faces)))["templates"]
        groups, members, sizes = np.unique(faces.groups, return_inverse=True, return_counts=True)
        settled = np.isin(groups, store.groups.in_state(State.SETTLED))
        clusters = _clusters(method, embeddings, faces.qualities, faces.media, members, settled)

        # A cluster keeps the number of its settled group, or else of its oldest.
        order = np.lexsort((groups, ~settled, clusters))
        leaders = groups[order[np.unique(clusters[order], return_index=True)[1]]][clusters]
        store.groups.join(dict(zip(groups.tolist(), leaders.tolist(), strict=True)))
        several = np.bincount(clusters, sizes)[clusters] > 1
        store.groups.set_state(np.unique(leaders[several]), State.SETTLED)
        eject_misfits(store)
    store.groups.set_state(store.groups.in_state(State.NEW), State.LOOSE)


def _clusters(
    method: Method,
    embeddings: Array,
    qualities: Array,
    photos: Labels,
    members: Labels,
    settled: NDArray[np.bool_],
) -> Labels:
    """The cluster of each group. `members` holds each face's group, and `photos` its photo."""
    from mien.archive.linkage import agglomerate  # Faiss loads only when there is work.

    sizes = np.bincount(members)
    false_links = _FALSE_LINKS / math.sqrt(max(len(embeddings), _LEAST_ARCHIVE))
    threshold = least_similarity(method, false_links)
    apart = members[_different_people(method, embeddings, qualities, photos)]
    embeddings, threshold = _centred(method, embeddings, threshold)
    thresholds = threshold + poor_pair(method, qualities)
    return agglomerate(
        class_means(embeddings, members),
        sizes,
        settled,
        np.bincount(members, thresholds) / sizes,
        apart[apart[:, 0] != apart[:, 1]],
    )


def _centred(method: Method, embeddings: Array, threshold: float) -> tuple[Array, float]:
    """Take out the average person, so that faces which resemble everyone link no more easily.

    Returns the new embeddings, and the threshold on their scale.
    """
    sample = embeddings[spread_out(len(embeddings), _SAMPLED_FACES)]
    # Each person counts once, however many photos they have, and few people say little.
    weights = 1 / (sample @ sample.T >= threshold).sum(axis=1).clip(1)
    average, trust = weights @ sample / weights.sum(), weights.sum() / (weights.sum() + _FEW_PEOPLE)
    # What an archive's faces share beyond that of usual strangers is no help in joining them.
    usual = method.pairwise.impostors.centre if method.pairwise.impostors else 0
    shared = trust * (2 - trust) * min(float(average @ average), usual)
    centred = unit(embeddings - (trust * average).astype(embeddings.dtype))
    return centred, (threshold - shared) / (1 - shared)


def _different_people(
    method: Method, embeddings: Array, qualities: Array, photos: Labels
) -> Labels:
    """The pairs of faces that share a photo and are not plainly the same."""
    least, plain = (least_similarity(method, s) for s in (_UNLIKE, FALSE_ALARMS * PLAINLY**2))
    order, pairs = np.argsort(photos, kind="stable"), [np.zeros((0, 2), int)]
    for faces in np.split(order, np.flatnonzero(np.diff(photos[order])) + 1):
        if len(faces) > 1:
            scores = embeddings[faces] @ embeddings[faces].T
            most = plain + poor_pair(method, np.maximum.outer(qualities[faces], qualities[faces]))
            pairs.append(faces[np.argwhere(np.triu((least <= scores) & (scores < most), 1))])
    return np.vstack(pairs)
