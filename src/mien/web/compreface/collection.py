"""A gallery as a CompreFace collection: subjects are people, and examples their enrolled faces."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from mien._core.linalg import Array
from mien.errors import NotFoundError
from mien.gallery import forgetting, repair
from mien.gallery.gallery import Gallery
from mien.gallery.names import clean_name, name_key
from mien.web.compreface.errors import Code, CodedError


@dataclass(frozen=True)
class Example:
    """An enrolled face. Its `image_id` is the face's id, written as a UUID."""

    image_id: UUID
    subject: str


class Collection:
    """A gallery has nobody without a face, so such a subject is only a name in memory."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery, self._store = gallery, gallery.store
        self._empty: dict[str, str] = {}

    def subjects(self) -> list[str]:
        """In the order of their names."""
        enrolled = {name_key(person.name): person.name for person in self._gallery.people()}
        for key in enrolled:
            self._empty.pop(key, None)
        return [name for _, name in sorted((self._empty | enrolled).items())]

    def add(self, subject: str) -> str:
        """Add a subject with no examples, and give its name as it is kept."""
        subject = clean_name(subject)
        if name_key(subject) in self._empty or self._is_enrolled(subject):
            raise CodedError(Code.SUBJECT_EXISTS, f"The subject {subject!r} exists already.")
        self._empty[name_key(subject)] = subject
        return subject

    def rename(self, subject: str, new_name: str) -> None:
        """If another subject has the new name, the two are merged."""
        new_name = clean_name(new_name)
        if self._take_empty(subject):
            self._empty[name_key(new_name)] = new_name
        elif name_key(new_name) != name_key(subject) and self._is_enrolled(new_name):
            self._gallery.merge(subject, new_name)
        else:
            self._gallery.rename(subject, new_name)
            self._take_empty(new_name)

    def forget(self, subject: str) -> None:
        """Erase a subject, as `Gallery.forget` does."""
        if not self._take_empty(subject):
            self._gallery.forget(subject)

    def forget_all(self) -> int:
        """Erase every subject, and count them."""
        count = len(self.subjects())
        if self._gallery.people():
            # One change, since each `Gallery.forget` would refit and rewrite the whole file.
            with self._gallery.changing() as method:
                for person in self._store.people.names():
                    forgetting.forget(self._store, method, person)
            self._store.compact()
        self._empty.clear()
        return count

    def examples(self, subject: str | None) -> list[Example]:
        """Those of one subject or of all, oldest first."""
        if subject is not None and not self._is_enrolled(subject):
            return []
        faces = self._gallery.faces(subject)
        return [Example(UUID(int=face.id), face.name or "") for face in faces if face.enrolled]

    def example(self, image_id: UUID) -> Example:
        """A face that is only scanned is no example."""
        with suppress(NotFoundError), self._store.transaction():
            if image_id.int < 2**63 and (person := self._store.faces.get(image_id.int).enrolled_as):
                return Example(image_id, self._store.people.name(person))
        raise CodedError(Code.NO_EXAMPLE, f"There is no example {image_id}.")

    def embedding(self, example: Example) -> tuple[Array, float]:
        """An example's stored embedding, and its quality."""
        stored = self._store.faces.enrolled_embeddings(self._store.people.get(example.subject))
        for row in (stored.faces == example.image_id.int).nonzero()[0]:
            return stored.vectors[row], float(stored.qualities[row])
        raise CodedError(Code.NO_EXAMPLE, f"This method cannot use the example {example.image_id}.")

    def enrol(self, subject: str, photo: bytes, has_several_faces: bool) -> Example:
        """Add an example, unless `Gallery.enroll` skips the photo."""
        (outcome,) = self._gallery.enroll(subject, photo)
        if outcome.face is None:
            code = Code.SEVERAL_FACES if has_several_faces else Code.BAD_VALUE
            raise CodedError(code, f"The photo was not added: {outcome.reason}")
        self._take_empty(subject)
        return self.example(UUID(int=outcome.face))

    def remove(self, image_ids: Iterable[UUID]) -> list[Example]:
        """Erase those of the examples that exist. Their subjects stay."""
        examples = []
        for image_id in dict.fromkeys(image_ids):
            with suppress(CodedError):
                examples.append(self.example(image_id))
        if examples:
            self._gallery.remove_faces(example.image_id.int for example in examples)
        self._keep(example.subject for example in examples)
        return examples

    def clear(self, subject: str | None) -> int:
        """Erase the examples of one subject or of all, and count them. The subjects stay."""
        examples, subjects = self.examples(subject), self.subjects()
        if examples:
            # Clients do this before each retraining, so no scanned face may go with the examples.
            with self._gallery.changing():
                for name in {example.subject for example in examples}:
                    repair.unenrol(self._store, self._store.people.get(name))
                self._store.media.tidy()
            self._store.compact()
        self._keep(subjects)
        return len(examples)

    def _is_enrolled(self, subject: str) -> bool:
        return self._store.people.find(subject) is not None

    def _take_empty(self, subject: str) -> bool:
        """Drop the name from memory, and say whether it was that of a subject with no examples."""
        return bool(self._empty.pop(name_key(subject), None)) and not self._is_enrolled(subject)

    def _keep(self, subjects: Iterable[str]) -> None:
        self._empty.update({name_key(s): s for s in subjects if not self._is_enrolled(s)})
