"""The gallery as users see it."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from mien.errors import GalleryError, NotFoundError, UsageError
from mien.faces.analysis import Analyser, Request, analyse
from mien.faces.batch import reports
from mien.faces.workers import workers
from mien.gallery import forgetting, repair, screening
from mien.gallery.binding import Binding
from mien.gallery.enrol import Options, by_folder, enrol
from mien.gallery.guesses import changing
from mien.gallery.index import Index
from mien.gallery.names import clean_name
from mien.gallery.rebuild import rebuild
from mien.gallery.records import Erasure, FaceRecord, Finding, check_page
from mien.gallery.storage.store import Store
from mien.media.files import Sources, inputs
from mien.media.photo import Source, settled
from mien.methods.contracts import Method
from mien.methods.registry import Wanted
from mien.types import FALSE_ALARMS, Enrolment, Face, Person, Progress, Report

log = logging.getLogger("mien")


class Gallery:
    """People and their faces, in one file. Threads and other programs may share it.

    Args:
        path: The file. With none, the gallery lives in memory.
        method: A name, a recipe's file or a `Method`. A gallery takes its method with its first
            face, by default `neural`, and keeps it until `rebuild`.
        create: Whether to make the file if there is none.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        method: Wanted | None = None,
        create: bool = True,
    ) -> None:
        self._binding = Binding(None if path is None else Path(path).expanduser(), method, create)
        self.store: Store = self._binding.store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. Every change is saved already."""
        self.store.close()

    @property
    def method(self) -> str | None:
        """The method's name, or None while a new gallery has yet to take the default."""
        choice = self._binding.choice()
        return choice.name if choice else None

    def enroll(
        self,
        name: str,
        photos: Sources,
        *,
        face: int | None = None,
        force: bool = False,
        cropped: bool = False,
        bgr: bool = False,
        progress: Progress | None = None,
        scheduler: str | None = None,
    ) -> list[Enrolment]:
        """Add one person's photos. Those that are enrolled already are left alone.

        Args:
            name: The person, who may be new.
            photos: A photo, a folder, or a list of them.
            face: Which face of each photo is theirs, counting from 1 at the left.
            force: Whether to enrol a face that is plainly not them, or plainly someone else.
            cropped: Whether each photo is one tightly cropped face.
            bgr: Whether arrays have OpenCV's order of colours.
            progress: Called with the number of photos done and their total.
            scheduler: The address of a Dask cluster to analyse the photos on.

        Returns:
            What became of each photo.
        """
        if face is not None and not (isinstance(face, int) and face >= 1):
            raise UsageError(f"Faces are counted from 1 at the left, so {face!r} is none.")
        names, method = dict.fromkeys(inputs(photos, bgr), clean_name(name)), self.ready_method()
        options = Options(cropped, face, force, self.is_fallback)
        return enrol(self.store, method, names, options, progress, scheduler)

    def enroll_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        force: bool = False,
        cropped: bool = False,
        progress: Progress | None = None,
        scheduler: str | None = None,
    ) -> list[Enrolment]:
        """Add everyone in a folder of people's folders.

        Args:
            folder: It holds `<name>/<photos>`.
            force: Whether to enrol a face that is plainly not that person, or plainly another.
            cropped: Whether each photo is one tightly cropped face.
            progress: Called with the number of photos done and their total.
            scheduler: The address of a Dask cluster to analyse the photos on.

        Returns:
            What became of each photo.
        """
        names, method = by_folder(folder), self.ready_method()
        options = Options(cropped, None, force, self.is_fallback)
        return enrol(self.store, method, names, options, progress, scheduler)

    def identify(
        self,
        photo: Source,
        *,
        cropped: bool = False,
        false_alarms: float = FALSE_ALARMS,
        bgr: bool = False,
    ) -> list[Face]:
        """Name the faces of one photo.

        Args:
            photo: A path, bytes, an open file, a PIL image or a uint8 array.
            cropped: Whether the photo is one tightly cropped face.
            false_alarms: The largest share of strangers that may get a name (the FPIR).
            bgr: Whether an array has OpenCV's order of colours.

        Returns:
            The faces, from left to right. A stranger's `name` is None.

        Raises:
            PhotoError: The photo cannot be read.
        """
        return self._identify(analyse, settled(photo, bgr), cropped, false_alarms)

    def identify_all(
        self,
        photos: Sources,
        *,
        cropped: bool = False,
        false_alarms: float = FALSE_ALARMS,
        bgr: bool = False,
        progress: Progress | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Report[Face]]:
        """Name the faces of many photos, on all cores.

        Args:
            photos: A photo, a folder, or a list of them.
            cropped: Whether each photo is one tightly cropped face.
            false_alarms: The largest share of strangers that may get a name (the FPIR).
            bgr: Whether arrays have OpenCV's order of colours.
            progress: Called with the number of photos done and their total.
            scheduler: The address of a Dask cluster to analyse the photos on.

        Returns:
            A report for each photo, in input order.
        """
        # What is wrong with the gallery shows now, and open files are read before they close.
        if warning := self.index().warning(false_alarms):
            log.warning("%s", warning)
        items = inputs(photos, bgr)

        def identified() -> Iterator[Report[Face]]:
            with workers(scheduler) as (analyser, threads):
                yield from reports(
                    lambda photo: self._identify(analyser, photo, cropped, false_alarms),
                    items,
                    progress,
                    threads,
                )

        return identified()

    def threshold(self, false_alarms: float = FALSE_ALARMS) -> float:
        """The least score that earns a name if `false_alarms` is the share of strangers allowed."""
        return self.index().calibration.threshold(false_alarms)

    def set_threshold(self, threshold: float, false_alarms: float, trials: int) -> None:
        """Keep a measured threshold, as a shift that still holds after people come and go.

        Args:
            threshold: The least score that is to earn a name.
            false_alarms: The share of strangers that it was measured for.
            trials: The number of faces that it was measured on.
        """
        method = self.ready_method()
        with self.changing():
            self.store.clear_calibration()
            shift = threshold - Index.read(self.store, method).calibration.threshold(false_alarms)
            self.store.set_calibration(shift, false_alarms, trials)

    def people(self) -> list[Person]:
        """Everyone who is enrolled, in the order of their names."""
        return self.store.people.all()

    def picture(self, name: str) -> bytes:
        """The best enrolled face of the person with this `name`, as a JPEG."""
        with self.store.transaction():
            return self.face_picture(self.store.faces.best_of(self.store.people.get(name)))

    def rename(self, name: str, new_name: str) -> None:
        """Change a person's `name` to `new_name`, which nobody else may have."""
        new_name = clean_name(new_name)
        with self.store.transaction(writing=True):
            person = self.store.people.get(name)
            if self.store.people.find(new_name) not in (None, person):
                raise GalleryError(
                    f"{new_name!r} is already enrolled. To join the two, merge them."
                )
            self.store.people.rename(person, new_name)

    def merge(self, name: str, into: str) -> None:
        """Give the faces and groups of `name` to `into`, and drop the name."""
        with self.changing(name):
            person, other = self.store.people.get(name), self.store.people.get(into)
            if person == other:
                raise UsageError(f"{name!r} and {into!r} are the same entry.")
            self.store.people.merge(person, other)

    def check(self) -> list[Finding]:
        """The enrolled faces that look misfiled, and the people who look to have two names."""
        return screening.findings(self.store, self.stored_method()) if self.people() else []

    def erasure(self, name: str) -> Erasure:
        """What `forget` would erase of the person with this `name`."""
        with self.store.transaction():
            person = self.store.people.get(name)
            return forgetting.erasure(self.store, self.stored_method(), person)

    def forget(self, name: str) -> None:
        """Erase the person with this `name`: their faces, and all that was learnt from them."""
        with self.changing(name) as method:
            forgetting.forget(self.store, method, self.store.people.get(name))
        self._compact(f"{name} is")

    def faces(
        self, name: str | None = None, *, limit: int | None = None, offset: int = 0
    ) -> list[FaceRecord]:
        """List the stored faces, enrolled and scanned.

        Args:
            name: Only the faces that have this name, given or recognised.
            limit: The most faces to list.
            offset: The number of faces to pass over first.

        Returns:
            The faces, by id.
        """
        check_page(limit, offset)
        with self.store.transaction():
            person = None if name is None else self.store.people.get(name)
            return self.store.listing.faces(person, limit, offset)

    def face_picture(self, face: int) -> bytes:
        """The crop of the stored `face` with this id, as a JPEG."""
        if not (0 < face < 2**63 and (crop := self.store.faces.crop(face))):
            raise NotFoundError(f"{self.store.label} has no usable face {face}.")
        return crop.jpeg

    def move_faces(self, faces: Iterable[int], name: str) -> None:
        """Enrol stored faces as another person. Someone who is left with no face is dropped.

        Args:
            faces: Their ids.
            name: The person, who may be new.
        """
        with self.changing():
            repair.move(self.store, list(faces), clean_name(name))

    def remove_faces(self, faces: Iterable[int]) -> None:
        """Erase the stored `faces` with these ids. Someone who is left with no face is dropped."""
        with self.changing():
            repair.remove(self.store, list(faces))
        self._compact("The faces are")

    def rebuild(self, method: Wanted | None = None, *, progress: Progress | None = None) -> None:
        """Embed the stored faces again, without their photos.

        Args:
            method: The gallery's new method; by default its present one.
            progress: Called with the number of faces done and their total.
        """
        with self._binding.replaced_by(method) as (chosen, is_fallback):
            rebuild(self.store, chosen, is_fallback, progress)
        self.store.compact()

    # The rest is for the layers above, which bring their own embeddings or changes.

    @property
    def is_fallback(self) -> bool:
        """Whether the method was taken only because the default could not be downloaded."""
        return self._binding.is_fallback

    def stored_method(self) -> Method:
        """The method of the stored faces. Its matcher works even if its models are missing."""
        return self._binding.stored()

    def ready_method(self) -> Method:
        """The gallery's method with its models loaded."""
        return self._binding.ready()

    def index(self) -> Index:
        """The gallery's present people and their fit."""
        return self._binding.index()

    @contextmanager
    def changing(self, name: str | None = None) -> Iterator[Method]:
        """One change to the stored faces, and their method. A `name` must be somebody's."""
        with self.store.transaction(writing=True):
            if name is not None:
                self.store.people.get(name)
            if self.store.method() is None:
                raise NotFoundError(f"{self.store.label} holds no faces. Enrol or scan some first.")
            with changing(self.store, method := self.stored_method()):
                yield method

    def _identify(
        self, analyser: Analyser, photo: Source, cropped: bool, share: float
    ) -> list[Face]:
        index = self.index()
        return index.decide(analyser(index.method, photo, Request(cropped)), share)

    def _compact(self, subject: str) -> None:
        try:
            self.store.compact()
        except GalleryError as error:
            raise GalleryError(
                f"{subject} removed, but stray bytes may remain because the file could not be "
                f"rewritten ({error.__cause__}). Run `mien rebuild` on it to finish."
            ) from error
