"""Keeping a gallery's fit in step with its faces. Call these in the transaction of the change."""

import logging

import numpy as np

from mien._core.linalg import Array, Fitted, Labels, class_means
from mien.errors import UsageError
from mien.gallery.storage.store import Store
from mien.gallery.thresholds import measure_impostors
from mien.methods.contracts import Matcher, TemplateMatcher, precomputed

log = logging.getLogger("mien")

# Below this a refit is quick, and each new face still teaches it something.
_ALWAYS_REFIT_BELOW = 200
_MOST_STALE_SHARE = 0.05


def refit(store: Store, matcher: Matcher) -> None:
    """Learn afresh from the stored embeddings, so that nothing is left of faces that are gone."""
    faces = store.faces.enrolled_embeddings()
    if not len(faces):
        store.set_fit(None)
        return
    people, labels = np.unique(faces.people, return_inverse=True)
    try:
        matcher, embeddings = precomputed(matcher, faces.vectors)
        fitted = fit_people(matcher, embeddings, labels, faces.qualities)
    except UsageError as error:
        # The change stands all the same: people are enrolled one by one, and can always leave.
        log.warning("The gallery cannot name anyone yet: %s", error)
        store.set_fit({"problem": np.array(str(error))})
        return
    impostors = np.array(measure_impostors(matcher, embeddings, labels), float)
    store.set_fit({**fitted, "people": people, "impostors": impostors})


def refit_if_due(store: Store, matcher: Matcher) -> None:
    """Changes to a few people among many are left to `current_fit`."""
    faces, stale = store.people.face_counts()
    few = faces >= _ALWAYS_REFIT_BELOW and stale <= _MOST_STALE_SHARE * faces
    if not store.has_fit() or (stale and not (few and isinstance(matcher, TemplateMatcher))):
        refit(store, matcher)


def current_fit(store: Store, matcher: Matcher) -> Fitted | None:
    """The stored fit, with new templates for those whose faces changed after it was made."""
    fitted = store.fit()
    if fitted is None or "people" not in fitted or not isinstance(matcher, TemplateMatcher):
        return fitted
    kept = np.isin(fitted["people"], store.people.fresh())
    stale = store.faces.enrolled_embeddings(stale=True)
    if not len(stale):
        return fitted if kept.all() else None
    changed, labels = np.unique(stale.people, return_inverse=True)
    rows = _describe_people(matcher, fitted, stale.vectors, labels, stale.qualities)
    for name, new in {**rows, "people": changed}.items():
        fitted[name] = np.concatenate([fitted[name] if kept.all() else fitted[name][kept], new])
    return fitted


def fit_people(matcher: Matcher, embeddings: Array, labels: Labels, qualities: Array) -> Fitted:
    """The matcher's fit, and the rows for each person that the thresholds need."""
    fitted = matcher.fit(embeddings, labels)
    return fitted | _describe_people(matcher, fitted, embeddings, labels, qualities)


def _describe_people(
    matcher: Matcher, fitted: Fitted, embeddings: Array, labels: Labels, qualities: Array
) -> Fitted:
    """A face counts by its quality, so that a poor photo cannot spoil a person's good ones."""
    counts = np.bincount(labels)
    weights = (qualities * (counts / np.bincount(labels, qualities))[labels]).astype(np.float32)
    means = class_means(embeddings * weights[:, None], labels)
    rows: Fitted = {
        "qualities": np.bincount(labels, qualities * weights) / counts,
        # For unit vectors, this is the mean cosine between two of a person's photos.
        "consistencies": (counts * np.vecdot(means, means) - 1) / np.maximum(counts - 1, 1),
    }
    return rows | matcher.templates(fitted, means) if isinstance(matcher, TemplateMatcher) else rows
