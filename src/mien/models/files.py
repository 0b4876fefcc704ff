"""Finding model files: in MIEN_MODELS, then in the cache, and only then on the hub."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from mien._core.parsing import MB, Format
from mien.errors import ModelError
from mien.models import cards
from mien.models.cards import Card

_ONNX = Format("an ONNX model", 2150 * MB, ModelError)  # The format ends at 2 GiB.


@dataclass(frozen=True)
class Model:
    """A card, and where its file is or will be."""

    card: Card
    path: Path

    @property
    def status(self) -> str:
        """`ready`, `missing` or `altered`."""
        if not os.path.isfile(self.path):
            return "missing"
        return "ready" if _sha256(self.path) == self.card.sha256 else "altered"

    def fetch(self) -> Path:
        """The verified file, downloaded first if it is missing."""
        with suppress(OSError):
            if self._receipt().exists():
                return self.path
        status = self.status
        if status == "altered":
            fix = (
                "Delete it and run `mien models fetch`"
                if self.card.repository
                else "Restore the file, or correct sha256 in its card"
            )
            raise ModelError(f"{self.path} is altered: its SHA-256 is not its card's. {fix}.")
        if status == "missing":
            if not self.card.repository:
                raise ModelError(f"{self.path} is missing. Put it there, or remove its card.")
            from mien.models.hub import download

            download(self.card, self.card.repository, self.path)
        with suppress(OSError):  # A read-only cache costs only time.
            self._receipt().parent.mkdir(parents=True, exist_ok=True)
            self._receipt().touch()
        return self.path

    def _receipt(self) -> Path:
        """It exists if this very file was verified, and has not been written to since."""
        file = self.path.stat()
        state = file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns
        key = hashlib.sha256(repr((self.card.sha256, state)).encode()).hexdigest()
        return cache_folder() / "verified" / key


def cache_folder() -> Path:
    """Where downloaded and compiled models are kept: MIEN_CACHE, or the user's cache."""
    return Path(os.environ.get("MIEN_CACHE") or user_cache_path("mien"))


def in_use() -> list[Model]:
    """The models that the `neural` method runs."""
    return [detector(), embedder()]


def detector() -> Model:
    """YuNet, from MIEN_MODELS if it is there, or else from the cache."""
    return _default(cards.YUNET)


def embedder() -> Model:
    """The embedder whose card is in MIEN_MODELS, or else SFace."""
    folder = _user_folder()
    files = sorted(folder.iterdir()) if folder else []
    found = [f for f in files if f.suffix.lower() == ".toml" and not f.name.startswith(".")]
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise ModelError(f"{folder} holds several embedder cards ({names}). Keep one.")
    if not found:
        return _default(cards.SFACE)
    card = cards.read_card(found[0])
    return _default(card) if card.repository else Model(card, found[0].parent / card.file)


def _user_folder() -> Path | None:
    name = os.environ.get("MIEN_MODELS")
    if not name:
        return None
    folder = Path(name).expanduser()
    if not folder.is_dir():
        raise ModelError(f"MIEN_MODELS names {folder}, which is not a folder. Correct or unset it.")
    return folder


def _default(card: Card) -> Model:
    folder = _user_folder()
    if folder is None or not (folder / card.file).exists():
        folder = cache_folder() / "models"
    return Model(card, folder / card.file)


def _sha256(path: Path) -> str:
    with _ONNX.reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
