"""Finding model files: in MIEN_MODELS, then in the cache, and only then on the hub."""

import hashlib
import logging
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from mien._core.files import replacing
from mien._core.parsing import MB, Format
from mien.errors import ModelError, ModelUnavailableError
from mien.models import cards
from mien.models.cards import Card

log = logging.getLogger("mien")

_HUB_TIMEOUT_SECONDS = 10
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
            _download(self.card, self.card.repository, self.path)
        return self.path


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


def _download(card: Card, repository: str, path: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # Offline, this fails at once, where the download would retry for half a minute. The
        # models are public, so the user's token stays here.
        url = hf_hub_url(repository, card.file, revision=card.revision)
        get_hf_file_metadata(url, token=False, timeout=_HUB_TIMEOUT_SECONDS)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            arrived = Path(
                hf_hub_download(
                    repository, card.file, revision=card.revision, local_dir=folder, token=False
                )
            )
            intact = _sha256(arrived) == card.sha256
            if intact:
                with replacing(path) as draft:
                    shutil.copyfile(arrived, draft)
    except Exception as error:  # The hub client passes on its HTTP library's errors.
        raise ModelUnavailableError(
            f"{card.file} is not on disk and could not be downloaded ({type(error).__name__}). "
            "Run `mien models fetch` when online, or set MIEN_MODELS to a folder that holds it."
        ) from error
    if not intact:
        raise ModelUnavailableError(
            f"{card.file} arrived with another SHA-256 and was discarded. Try `mien models fetch`."
        )
    log.info("Downloaded %s (%s licence) to %s.", card.name, card.license, path)
