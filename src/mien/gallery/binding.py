"""Which method goes with a gallery's file, and the index that the two make."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mien.errors import GalleryError, MienError, UsageError
from mien.gallery.guesses import settle
from mien.gallery.index import Index
from mien.gallery.rebuild import rate_old_faces
from mien.gallery.storage.store import Store
from mien.methods.choice import Choice
from mien.methods.contracts import Method
from mien.methods.registry import MODULES, Wanted, choice_of, get_method, ready_method
from mien.models import files

log = logging.getLogger("mien")


class Binding:
    """An open file and its method. One that the user asks for must be the file's own."""

    def __init__(self, path: Path | None, wanted: Wanted | None, create: bool) -> None:
        self._asked = None if wanted is None else choice_of(wanted)
        self._given = wanted if isinstance(wanted, Method) else None
        self.is_fallback = False
        self._index: tuple[int, Index] | None = None
        self._told = False
        # Threads read a changed index only once. A forked process must not wait for its parent's.
        self._preparing: dict[int, threading.Lock] = {}
        self.store = Store(path, create)
        try:
            self._check_asked(wanted)
            self._fit_if_lacking()
        except BaseException:
            self.store.close()
            raise

    def choice(self) -> Choice | None:
        """None while a new gallery has yet to take the default."""
        with self.store.transaction():
            stored = self.store.method()
            if self._asked and self.store.is_empty():
                return self._asked
            return stored.choice if stored else None

    def stored(self) -> Method:
        """The method of the stored faces, with no model loaded, and a fit by its matcher."""
        stored = self.store.method()
        if stored and self._given and stored.choice == self._given.choice:
            method = self._given
        elif stored and (stored.choice.definition or stored.choice.name in MODULES):
            method = get_method(stored.choice)
        else:
            raise GalleryError(
                f"{self.store.label} uses a method that this mien lacks. Upgrade mien, open it "
                "with that method's object, or run `mien rebuild --method neural` on it."
            )
        if stored.matcher != repr(method.matcher):
            with self.store.upkeep():
                self.store.set_matcher(method)
                self.store.set_fit(None)
                settle(self.store, method)
        return method

    def ready(self) -> Method:
        """The method with its models loaded, and the enrolled faces as it would embed them."""
        with self.store.transaction():
            stored, empty = self.store.method(), self.store.is_empty()
        if empty or stored is None:
            return self._first()
        method = self.stored()
        if stored.embedder != method.embedder.fingerprint:
            raise GalleryError(
                f"{self.store.label} was made with other weights or settings than {method.name} "
                "has now, so its embeddings cannot be compared. Set MIEN_MODELS as it was then, "
                f"or run `mien rebuild` on it. It was made with: {stored.embedder}"
            )
        self.is_fallback = bool(stored.is_fallback)
        if self.is_fallback and not self._told:
            self._told = True
            self._tell_of_neural(method)
        rate_old_faces(self.store, ready_method(method))
        return method

    def index(self) -> Index:
        """Read again only after a change, by this program or another."""
        if (cached := self._index) and cached[0] == self.store.revision():
            return cached[1]
        with self._preparing.setdefault(os.getpid(), threading.Lock()):
            while not (self._index and self._index[0] == self.store.revision()):
                before, method = self.store.method(), self.ready()
                with self.store.transaction():
                    if self.store.method() == before:  # Or it was rebuilt meanwhile.
                        self._index = self.store.revision(), Index.read(self.store, method)
                        break
            return self._index[1]

    @contextmanager
    def replaced_by(self, wanted: Wanted | None) -> Iterator[tuple[Method, bool]]:
        """The method to rebuild with, and whether it stands in for the default."""
        stored = self.store.method()
        if wanted is not None:
            method, is_fallback = ready_method(wanted), False
        elif stored and not self.store.is_empty():
            method, is_fallback = ready_method(self.stored()), bool(stored.is_fallback)
        else:
            method, is_fallback = self._first(), self.is_fallback
        yield method, is_fallback
        self._asked, self.is_fallback = method.choice, is_fallback
        if wanted is not None:
            self._given = wanted if isinstance(wanted, Method) else None

    def _first(self) -> Method:
        """The method of a gallery that has no faces yet."""
        choice = self.choice()
        method = ready_method(self._given or choice)
        if choice is None:
            self.is_fallback = method.name != "neural"
        self._asked = method.choice
        return method

    def _check_asked(self, wanted: Wanted | None) -> None:
        if self._asked and (held := self.choice()) and held != self._asked:
            which = "another version of" if held.name == self._asked.name else "the method"
            raise UsageError(
                f"{self.store.label} uses {which} {held.name}. To change that, run: mien rebuild "
                f"-g {self.store.label} --method {self._given.name if self._given else wanted}"
            )

    def _fit_if_lacking(self) -> None:
        """Listings load no method, yet need the guesses that an upgraded file lacks."""
        stored = self.store.method()
        if stored and (self._given or not stored.matcher):
            with suppress(MienError):  # Whatever needs the method will say what is wrong with it.
                self.stored()

    def _tell_of_neural(self, method: Method) -> None:
        with suppress(MienError):
            if all(model.path.is_file() for model in files.in_use()):
                log.warning(
                    "%s uses %s only because the neural models could not be downloaded. They "
                    "are here now: run `mien rebuild -g %s --method neural`.",
                    self.store.label,
                    method.name,
                    self.store.label,
                )
