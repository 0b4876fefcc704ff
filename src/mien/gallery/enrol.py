"""Adding people's photos to a gallery."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mien.errors import FaceError, GalleryError, MienError, PhotoError, UsageError
from mien.faces.analysis import AnalysedFace, Request
from mien.faces.batch import each_photo
from mien.faces.crops import ENROLLED_SIDE
from mien.faces.workers import workers
from mien.gallery.choose import choose, numbered
from mien.gallery.guesses import changing
from mien.gallery.names import clean_name, name_key
from mien.gallery.places import pair_by_place, photo_digest
from mien.gallery.repair import give
from mien.gallery.storage.faces import StoredFace
from mien.gallery.storage.store import Store
from mien.gallery.vetting import Claim, refusals
from mien.media.files import Input, inputs
from mien.media.opening import check_header
from mien.methods.contracts import Method
from mien.types import Enrolment, Progress

log = logging.getLogger("mien")

# An interrupted enrolment keeps the batches that it finished.
_BATCH_PHOTOS = 1000


@dataclass(frozen=True)
class Options:
    """The keywords of `Gallery.enroll`, and whether the method stands in for the default."""

    cropped: bool
    face: int | None
    force: bool
    is_fallback: bool


@dataclass(frozen=True, eq=False)
class _Offer:
    """A new photo of a person, before one of its faces is chosen."""

    file: str
    name: str
    digest: bytes
    faces: list[AnalysedFace]


def by_folder(folder: str | os.PathLike[str]) -> dict[Input, str | None]:
    """Each file under `folder`, with the name of the top folder that it is in."""
    if not Path(folder).is_dir():
        raise UsageError(
            f"{folder} {'is not a folder' if os.path.exists(folder) else 'does not exist'}. Give a "
            "folder with one folder of photos a person, or a name for these photos (--name)."
        )
    places = {item: Path(item.label).relative_to(folder).parts for item in inputs(folder)}
    return {item: parts[0] if len(parts) > 1 else None for item, parts in places.items()}


def enrol(
    store: Store,
    method: Method,
    names: Mapping[Input, str | None],
    options: Options,
    progress: Progress | None,
    scheduler: str | None,
) -> list[Enrolment]:
    """Enrol each photo under its name, and say what became of it."""
    request = Request(options.cropped, enrolling=True, crop_side=ENROLLED_SIDE)

    def prepare(item: Input) -> _Offer | Enrolment:
        if isinstance(item.source, str | os.PathLike):
            check_header(Path(item.source))
        if (given := names[item]) is None:
            reason = "not in a person's folder; move it to one, or give a name (--name)"
            return _skipped(item.label, None, reason)
        try:
            name = clean_name(given)
        except UsageError as error:
            return _skipped(item.label, None, error)
        digest = photo_digest(item.source)
        if options.face is None and (face := _enrolled_from(store, digest, name)):
            return Enrolment(item.label, name, "already_enrolled", face=face)
        return _Offer(item.label, name, digest, analyse(method, item.source, request))

    with workers(scheduler) as (analyse, threads):
        prepared = (
            _skipped(item.label, names[item], result) if isinstance(result, PhotoError) else result
            for item, result in each_photo(prepare, list(names), progress, threads)
        )
        outcomes = []
        for batch in _batches(prepared):
            added = _add(store, method, [e for e in batch if isinstance(e, _Offer)], options)
            for entry in batch:
                outcomes.append(outcome := added[entry] if isinstance(entry, _Offer) else entry)
                if outcome.status == "skipped":
                    log.warning("Skipped %s: %s", outcome.file, outcome.reason)
        return outcomes


def take_method(store: Store, method: Method, is_fallback: bool) -> None:
    """Call it in the transaction that stores embeddings which took a while to make."""
    stored = store.method()
    if stored is None or store.is_empty():
        store.set_method(method, is_fallback)
    elif (stored.choice, stored.embedder) != (method.choice, method.embedder.fingerprint):
        raise GalleryError(f"{store.label} changed its method meanwhile. Try again.")


def _enrolled_from(store: Store, digest: bytes, name: str) -> int | None:
    """The face of this photo that the user has enrolled as this person."""
    with store.transaction():
        person, faces = store.people.find(name), store.faces.in_media(store.media.find(digest))
    return next((f.id for f in faces if person and f.enrolled_as == person and f.by_hand), None)


def _batches(entries: Iterable[_Offer | Enrolment]) -> Iterator[list[_Offer | Enrolment]]:
    """Runs of entries that end between two people where they can."""
    batch: list[_Offer | Enrolment] = []
    for entry in entries:
        if len(batch) >= _BATCH_PHOTOS * (2 if batch and batch[-1].name == entry.name else 1):
            yield batch
            batch = []
        batch.append(entry)
    yield batch


def _add(
    store: Store, method: Method, offers: list[_Offer], options: Options
) -> dict[_Offer, Enrolment]:
    if not offers:
        return {}
    with changing(store, method):
        take_method(store, method, options.is_fallback)
        outcomes, chosen = {}, {}
        for offer, choice in _choices(store, method, offers, options.face):
            if isinstance(choice, FaceError):
                outcomes[offer] = _skipped(offer.file, offer.name, choice)
            elif not options.force and (holder := _holder(store, offer, choice)):
                outcomes[offer] = _skipped(offer.file, offer.name, holder)
            else:
                chosen[offer] = choice
        claims = {
            offer: Claim(offer.name, os.path.dirname(offer.file), face.embedding, face.quality)
            for offer, face in chosen.items()
            if face.embedding is not None
        }
        refused = {} if options.force else refusals(store, method, list(claims.values()))
        refused = {c: f"{reason}; if it is right, use --force" for c, reason in refused.items()}
        for offer, face in chosen.items():
            # An earlier photo of this batch may have been the same one.
            reason = refused.get(claims[offer]) or (
                not options.force and _holder(store, offer, face)
            )
            outcomes[offer] = (
                _skipped(offer.file, offer.name, reason)
                if reason
                else _add_face(store, offer, face)
            )
    return outcomes


def _choices(
    store: Store, method: Method, offers: list[_Offer], number: int | None
) -> Iterator[tuple[_Offer, AnalysedFace | FaceError]]:
    """The face that each offer means."""
    if number is not None:
        yield from ((offer, numbered(offer.faces, number)) for offer in offers)
        return
    by_person = defaultdict(list)
    for offer in offers:
        by_person[name_key(offer.name)].append(offer)
    for theirs in by_person.values():
        known = store.faces.enrolled_embeddings(store.people.find(theirs[0].name) or 0)
        faces = choose(method, [offer.faces for offer in theirs], list(known.vectors))
        yield from zip(theirs, faces, strict=True)


def _holder(store: Store, offer: _Offer, face: AnalysedFace) -> str | None:
    """The reason to skip a face that the user has said is somebody else."""
    stored = _stored(store, offer, face)
    if stored is None or stored.person in (None, store.people.find(offer.name)):
        return None
    how = "enrolled as" if stored.enrolled_as else "in a group named"
    return f"this very face is {how} {store.people.name(stored.person or 0)}"


def _stored(store: Store, offer: _Offer, face: AnalysedFace) -> StoredFace | None:
    return pair_by_place(store.faces.in_media(store.media.find(offer.digest)), [face]).get(face)


def _add_face(store: Store, offer: _Offer, face: AnalysedFace) -> Enrolment:
    person = store.people.add(offer.name)
    if stored := _stored(store, offer, face):
        id = stored.id
        if stored.enrolled_as == person and stored.by_hand:
            return Enrolment(offer.file, offer.name, "already_enrolled", face=id)
        store.faces.set_picture(id, face)
    else:
        id = store.faces.add(store.media.add(offer.digest), face)
    if store.decisions.recall(offer.digest, face):
        store.media.set_scanned(store.media.add(offer.digest), None)
    give(store, store.faces.get(id), person)
    is_known = stored is not None and stored.enrolled_as == person
    return Enrolment(offer.file, offer.name, "already_enrolled" if is_known else "added", face=id)


def _skipped(file: str, name: str | None, reason: str | MienError) -> Enrolment:
    return Enrolment(file, name, "skipped", str(reason))
