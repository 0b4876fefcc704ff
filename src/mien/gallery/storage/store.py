"""A gallery's rows, as Python values. Callers group changes with `transaction`."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien._core.linalg import Fitted
from mien.errors import GalleryError
from mien.gallery.storage.browsing import Browsing
from mien.gallery.storage.database import Database
from mien.gallery.storage.decisions import Decisions
from mien.gallery.storage.faces import Faces
from mien.gallery.storage.groups import Groups
from mien.gallery.storage.guesses import Guesses
from mien.gallery.storage.listing import Listing
from mien.gallery.storage.media import Media
from mien.gallery.storage.people import People
from mien.gallery.storage.tags import Tags
from mien.methods.choice import Choice
from mien.methods.contracts import Method


class StoredMethod(NamedTuple):
    choice: Choice
    embedder: str
    """The fingerprint of what made the embeddings."""
    matcher: str | None
    """That of what made the fit, or None if the fit has yet to be made."""
    is_fallback: bool
    """Whether it was taken only because the default could not be downloaded."""


class Store(Database):
    """The method, its fit and its calibration, with one attribute for each other kind of row."""

    def __init__(self, path: Path | None, create: bool) -> None:
        super().__init__(path, create)
        self.people, self.faces, self.groups = People(self), Faces(self), Groups(self)
        self.media, self.decisions, self.listing = Media(self), Decisions(self), Listing(self)
        self.guesses, self.browsing = Guesses(self), Browsing(self)
        self.tags = Tags(self)

    def is_empty(self) -> bool:
        """Whether nothing was ever enrolled or scanned, or all of it is gone."""
        return not self.value(
            "SELECT 1 FROM people UNION ALL SELECT 1 FROM locations "
            "UNION ALL SELECT 1 FROM faces LIMIT 1"
        )

    def revision(self) -> int:
        """Changes whenever the people, the fit or the calibration do."""
        return int(self.value("SELECT revision FROM gallery") or 0)

    def is_unsettled(self) -> bool:
        """Whether a scan has stored files whose faces are not yet grouped and guessed."""
        return bool(self.value("SELECT unsettled FROM gallery"))

    def set_unsettled(self, unsettled: bool) -> None:
        """See `is_unsettled`."""
        self.query("UPDATE gallery SET unsettled = ?", unsettled)

    def method(self) -> StoredMethod | None:
        """None until the first face."""
        for name, definition, *rest in self.query(
            "SELECT method, definition, embedder, matcher, is_fallback FROM gallery "
            "WHERE method NOT NULL"
        ):
            return StoredMethod(Choice(name, definition), *rest)
        return None

    def set_method(self, method: Method, is_fallback: bool) -> None:
        """State what the embeddings and the fit are made by from now on."""
        self.query(
            "UPDATE gallery SET method = ?, definition = ?, embedder = ?, matcher = ?, "
            "is_fallback = ?, revision = revision + 1",
            *method.choice,
            method.embedder.fingerprint,
            repr(method.matcher),
            is_fallback,
        )

    def set_matcher(self, method: Method) -> None:
        """State that the fit is this method's."""
        self.query("UPDATE gallery SET matcher = ?", repr(method.matcher))

    def threshold_shift(self) -> float:
        """What `mien calibrate` measured, or 0."""
        return float(self.value("SELECT total(shift) FROM calibration"))

    def set_calibration(self, shift: float, false_alarms: float, trials: int) -> None:
        """Keep a measured shift of the threshold, with its target and its count of trials."""
        self.query("REPLACE INTO calibration VALUES (1, ?, ?, ?)", shift, false_alarms, trials)

    def clear_calibration(self) -> None:
        """Go back to the threshold that the gallery works out for itself."""
        self.query("DELETE FROM calibration")

    def fit(self) -> Fitted | None:
        """What was last learnt from the enrolled faces."""
        for archive in self.column("SELECT arrays FROM fit"):
            try:
                return dict(np.load(io.BytesIO(archive), allow_pickle=False))
            except (zipfile.BadZipFile, ValueError, EOFError, NotImplementedError) as error:
                raise GalleryError(
                    f"{self.label} holds a damaged fit. Run `mien rebuild` on it."
                ) from error
        return None

    def has_fit(self) -> bool:
        """Whether `fit` would give one."""
        return bool(self.value("SELECT 1 FROM fit"))

    def set_fit(self, arrays: Fitted | None) -> None:
        """Replace the fit by one in which nobody is stale."""
        self.query("DELETE FROM fit")
        self.query("UPDATE people SET stale = 0 WHERE stale")
        if arrays:
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **arrays)
            self.query("INSERT INTO fit VALUES (1, ?)", archive.getbuffer())
