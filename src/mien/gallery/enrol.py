"""Adding people's photos to a gallery."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mien._core.geometry.boxes import same_place
from mien.errors import FaceError, MienError, PhotoError, UsageError
from mien.faces.analysis import AnalysedFace, Request
from mien.faces.batch import each_photo
from mien.faces.crops import ENROLLED_SIDE
from mien.faces.workers import workers
from mien.gallery.choose import choose
from mien.gallery.learning import refit_if_due
from mien.gallery.names import clean_name, name_key
from mien.gallery.store import NewFace, Store
from mien.media.files import Input, inputs
from mien.media.photo import Photo, Source, check_header
from mien.methods.contracts import Method
from mien.types import Enrolment, Progress

log = logging.getLogger("mien")

# An interrupted enrolment keeps the batches that it finished.
_BATCH_PHOTOS = 1000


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
    cropped: bool,
    progress: Progress | None,
    scheduler: str | None,
) -> list[Enrolment]:
    request = Request(cropped, enrolling=True, crop_side=ENROLLED_SIDE)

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
        if name_key(name) in map(name_key, store.enrolled_from(digest)):
            return Enrolment(item.label, name, "already_enrolled")
        return _Offer(item.label, name, digest, analyse(method, item.source, request))

    with workers(scheduler) as (analyse, threads):
        prepared = (
            _skipped(item.label, names[item], result) if isinstance(result, PhotoError) else result
            for item, result in each_photo(prepare, list(names), progress, threads)
        )
        return [
            outcome for batch in _batches(prepared) for outcome in _settle(store, method, batch)
        ]


def photo_digest(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    content = source if isinstance(source, bytes) else Photo(source).scaled(1).data
    return hashlib.sha256(content).digest()


def _batches(entries: Iterable[_Offer | Enrolment]) -> Iterator[list[_Offer | Enrolment]]:
    """Runs of entries that end between two people where they can."""
    batch: list[_Offer | Enrolment] = []
    for entry in entries:
        if len(batch) >= _BATCH_PHOTOS * (2 if batch and batch[-1].name == entry.name else 1):
            yield batch
            batch = []
        batch.append(entry)
    yield batch


def _settle(store: Store, method: Method, batch: list[_Offer | Enrolment]) -> Iterator[Enrolment]:
    added = _add(store, method, [entry for entry in batch if isinstance(entry, _Offer)])
    for entry in batch:
        outcome = added[entry] if isinstance(entry, _Offer) else entry
        if outcome.status == "skipped":
            log.warning("Skipped %s: %s", outcome.file, outcome.reason)
        yield outcome


def _add(store: Store, method: Method, offers: list[_Offer]) -> dict[_Offer, Enrolment]:
    if not offers:
        return {}
    by_person = defaultdict(list)
    for offer in offers:
        by_person[name_key(offer.name)].append(offer)

    outcomes = {}
    with store.transaction(writing=True):
        store.check_space(method)
        for theirs in by_person.values():
            person = store.find(theirs[0].name)
            known = [] if person is None else list(store.embeddings(person)[0])
            chosen = choose(method, [offer.faces for offer in theirs], known)
            for offer, choice in zip(theirs, chosen, strict=True):
                outcomes[offer] = _add_face(store, offer, choice)
        if any(outcome.status == "added" for outcome in outcomes.values()):
            store.set_method(method)
            refit_if_due(store, method.matcher)
    return outcomes


def _add_face(store: Store, offer: _Offer, choice: AnalysedFace | FaceError) -> Enrolment:
    if isinstance(choice, FaceError):
        return _skipped(offer.file, offer.name, choice)
    for name, box in store.enrolled_from(offer.digest).items():
        if name_key(name) == name_key(offer.name):
            return Enrolment(offer.file, offer.name, "already_enrolled")
        if same_place(box, choice.face.box):
            return _skipped(offer.file, offer.name, f"this very face is enrolled as {name}")
    assert choice.embedding is not None and choice.crop
    store.add(
        offer.name,
        NewFace(offer.digest, choice.face.box, choice.embedding, choice.crop, choice.quality),
    )
    return Enrolment(offer.file, offer.name, "added")


def _skipped(file: str, name: str | None, reason: str | MienError) -> Enrolment:
    return Enrolment(file, name, "skipped", str(reason))
