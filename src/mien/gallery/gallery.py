"""The gallery as users see it."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from mien.errors import GalleryError, UsageError
from mien.faces.analysis import Analyser, Request, analyse
from mien.faces.batch import reports
from mien.faces.workers import workers
from mien.gallery.enrol import by_folder, enrol
from mien.gallery.index import Index
from mien.gallery.learning import refit, refit_if_due
from mien.gallery.names import clean_name
from mien.gallery.rebuild import rebuild, refresh
from mien.gallery.scanned import forget_scanned
from mien.gallery.store import Store
from mien.media.files import Sources, inputs
from mien.media.photo import Source
from mien.methods.contracts import Choice, Method
from mien.methods.registry import MODULES, choice_of, get_method, ready_method
from mien.types import FALSE_ALARMS, Enrolment, Face, Person, Progress, Report

log = logging.getLogger("mien")


class Gallery:
    """People and their faces, in one file. Threads and other programs may share it."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        method: str | None = None,
        create: bool = True,
    ) -> None:
        """Open the gallery at `path`, or one in memory if there is none.

        A gallery takes its method with its first face, and keeps it until `rebuild`.
        """
        self._asked = choice_of(method) if method is not None else None
        self.store = Store(None if path is None else Path(path).expanduser(), create)
        self._cached: tuple[object, Index] | None = None
        if self._asked and (held := self._choice()) and held != self._asked:
            self.close()
            which = "another version of" if held.name == self._asked.name else "the method"
            raise UsageError(
                f"{path} uses {which} {held.name}. To change that, run: "
                f"mien rebuild -g {path} --method {method}"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    @property
    def method(self) -> str | None:
        """The method's name, or None while a new gallery has yet to take the default."""
        choice = self._choice()
        return choice.name if choice else None

    def enroll(
        self,
        name: str,
        photos: Sources,
        *,
        cropped: bool = False,
        progress: Progress | None = None,
        scheduler: str | None = None,
    ) -> list[Enrolment]:
        """Add one person's photos, or folders of them. Photos already enrolled are left alone."""
        names = dict.fromkeys(inputs(photos), clean_name(name))
        return enrol(self.store, self.ready_method(), names, cropped, progress, scheduler)

    def enroll_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        cropped: bool = False,
        progress: Progress | None = None,
        scheduler: str | None = None,
    ) -> list[Enrolment]:
        """Add everyone in `folder/<name>/<photos>`."""
        names = by_folder(folder)
        return enrol(self.store, self.ready_method(), names, cropped, progress, scheduler)

    def identify(
        self, photo: Source, *, cropped: bool = False, false_alarms: float = FALSE_ALARMS
    ) -> list[Face]:
        """The faces of one photo, from left to right. Raises `PhotoError` if it is unreadable."""
        return self._identify(analyse, photo, cropped, false_alarms)

    def identify_all(
        self,
        photos: Sources,
        *,
        cropped: bool = False,
        false_alarms: float = FALSE_ALARMS,
        progress: Progress | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Report[Face]]:
        """A report for each photo in files and folders, made on all cores, in input order."""
        # What is wrong with the gallery shows now, not when iterating.
        if warning := self.index().warning(false_alarms):
            log.warning("%s", warning)

        def identified() -> Iterator[Report[Face]]:
            with workers(scheduler) as (analyser, threads):
                yield from reports(
                    lambda photo: self._identify(analyser, photo, cropped, false_alarms),
                    photos,
                    progress,
                    threads,
                )

        return identified()

    def threshold(self, false_alarms: float = FALSE_ALARMS) -> float:
        """The least score that earns a name."""
        return self.index().calibration.threshold(false_alarms)

    def set_threshold(self, threshold: float, false_alarms: float, trials: int) -> None:
        """Keep a measured threshold, as a shift that still holds after people come and go."""
        with self.store.transaction(writing=True):
            self.store.clear_calibration()
            shift = threshold - self.threshold(false_alarms)
            self.store.set_calibration(shift, false_alarms, trials)

    def people(self) -> list[Person]:
        return self.store.people()

    def picture(self, name: str) -> bytes:
        """One enrolled face of a person, as a JPEG."""
        with self.store.transaction():
            rows = self.store.query(
                "SELECT crop FROM faces WHERE person = ? LIMIT 1", self.store.person(name)
            )
        return bytes(rows[0][0])

    def rename(self, name: str, new_name: str) -> None:
        new_name = clean_name(new_name)
        with self.store.transaction(writing=True):
            person = self.store.person(name)
            if self.store.find(new_name) not in (None, person):
                raise GalleryError(
                    f"{new_name!r} is already enrolled. To join the two, merge them."
                )
            self.store.rename(person, new_name)

    def merge(self, name: str, into: str) -> None:
        """Give the faces of `name` to `into`, and drop the name."""
        with self.store.transaction(writing=True):
            person, other = self.store.person(name), self.store.person(into)
            if person == other:
                raise UsageError(f"{name!r} and {into!r} are the same entry.")
            self.store.move_faces(person, other)
            self.store.remove(person)
            refit_if_due(self.store, self.stored_method().matcher)

    def forget(self, name: str) -> None:
        """Erase a person: their name, enrolled and scanned faces, and all learnt from them."""
        with self.store.transaction(writing=True):
            person, method = self.store.person(name), self.stored_method()
            forget_scanned(self.store, method, person)
            self.store.remove(person)
            refit(self.store, method.matcher)
        try:
            self.store.compact()
        except GalleryError as error:
            raise GalleryError(
                f"{name} is removed, but stray bytes may remain because the file could not be "
                f"rewritten ({error.__cause__}). Run `mien rebuild` on it to finish."
            ) from error

    def rebuild(self, method: str | None = None, *, progress: Progress | None = None) -> None:
        """Describe the stored faces again, with another method or with the same one."""
        chosen = ready_method(method or self._choice())
        rebuild(self.store, chosen, progress)
        self._asked = chosen.choice
        self.store.compact()

    def _identify(
        self, analyse: Analyser, photo: Source, cropped: bool, share: float
    ) -> list[Face]:
        index = self.index()
        return index.decide(analyse(index.method, photo, Request(cropped)), share)

    def _choice(self) -> Choice | None:
        with self.store.transaction():
            stored = self.store.method()
            if self._asked and self.store.is_empty():
                return self._asked
            return stored.choice if stored else None

    def stored_method(self) -> Method:
        """The method of the stored faces. Its matcher works even if its models are missing."""
        stored = self.store.method()
        if stored is None or not (stored.choice.definition or stored.choice.name in MODULES):
            raise GalleryError(
                f"{self.store.label} uses a method that this mien lacks. Upgrade mien, or run "
                "`mien rebuild --method neural` on it."
            )
        return get_method(stored.choice)

    def ready_method(self) -> Method:
        """The gallery's method with its models loaded, for layers that describe faces."""
        with self.store.transaction():
            stored, empty = self.store.method(), self.store.is_empty()
        if empty:
            method = ready_method(self._choice())
            self._asked = method.choice
            return method
        method = self.stored_method()
        if stored and stored.space != method.space:
            raise GalleryError(
                f"{self.store.label} was made with other weights or settings than {method.name} "
                f"has now, so its vectors cannot be compared. Set MIEN_MODELS as it was then, or "
                f"run `mien rebuild` on it. It was made with: {stored.recipe.partition(';')[0]}"
            )
        refresh(self.store, ready_method(method.choice))
        return method

    def index(self) -> Index:
        """The gallery's present state, for layers that bring their own vectors."""
        with self.store.transaction():
            revision = self.store.revision()
            if self._cached is None or self._cached[0] != revision:
                self._cached = revision, Index.read(self.store, self.ready_method())
            return self._cached[1]
