"""The one download that mien makes unasked: a model, from a pinned revision on the hub."""

import hashlib
import logging
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError

from mien._core.files import replacing
from mien._core.threads import fork_safe_lock
from mien.errors import ModelError, ModelUnavailableError
from mien.models.cards import Card

log = logging.getLogger("mien")

_TIMEOUT_SECONDS = 10
# A mirror's users may have set a timeout of decades, which overflows the system's own.
_TIMEOUTS, _MOST_SECONDS = ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"), 86_400
_PAUSES = 1, 2, 4, 8, 16
_TELEMETRY_OFF = "HF_HUB_DISABLE_TELEMETRY"
_downloading = fork_safe_lock()


def download(card: Card, repository: str, path: Path) -> None:
    """Put a verified file at `path`. Only a hub that is out of reach makes a model unavailable."""
    with _downloading, _client_settings():
        try:
            content = _content(card, repository)
        except Exception as error:  # The hub client passes on its HTTP library's errors.
            if _is_busy(error):
                raise ModelError(
                    f"The hub is too busy to give {card.file}. Try again in a few minutes, or give "
                    "--method robust, which needs no download."
                ) from error
            raise ModelUnavailableError(
                f"{card.file} is not on disk and could not be downloaded ({type(error).__name__}). "
                "Run `mien models fetch` when online, or set MIEN_MODELS to a folder that holds it."
            ) from error
    if hashlib.sha256(content).hexdigest() != card.sha256:
        raise ModelUnavailableError(
            f"{card.file} arrived with another SHA-256 and was discarded. Try `mien models fetch`."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise ModelError(
            f"{card.file} cannot be kept in {path.parent}: {error.strerror}. Set MIEN_CACHE to a "
            "folder that you can write to."
        ) from error
    log.info("Downloaded %s (%s licence) to %s.", card.name, card.license, path)


def _content(card: Card, repository: str) -> bytes:
    for pause in _PAUSES:
        try:
            return _fetched(card, repository)
        except HfHubHTTPError as error:
            if not _is_busy(error):
                raise
            log.info("The hub is busy. Trying again in %d s.", pause)
            time.sleep(pause)
    return _fetched(card, repository)


def _fetched(card: Card, repository: str) -> bytes:
    # Offline, this fails at once, where the download would retry for half a minute. The models are
    # public, so the user's token stays here.
    url = hf_hub_url(repository, card.file, revision=card.revision)
    get_hf_file_metadata(url, token=False, timeout=_TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        arrived = hf_hub_download(
            repository, card.file, revision=card.revision, local_dir=folder, token=False
        )
        return Path(arrived).read_bytes()


def _is_busy(error: Exception) -> bool:
    busy = HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE
    return isinstance(error, HfHubHTTPError) and error.response.status_code in busy


@contextmanager
def _client_settings() -> Iterator[None]:
    """No telemetry, and timeouts that work.

    The client has read its variables on import, but its transfer library reads one later.
    """
    settings, variable = vars(constants), os.environ.get(_TELEMETRY_OFF)
    before = {name: settings[name] for name in (*_TIMEOUTS, _TELEMETRY_OFF)}
    settings.update({name: min(settings[name], _MOST_SECONDS) for name in _TIMEOUTS})
    settings[_TELEMETRY_OFF], os.environ[_TELEMETRY_OFF] = True, "1"
    try:
        yield
    finally:
        settings.update(before)
        if variable is None:
            del os.environ[_TELEMETRY_OFF]
        else:
            os.environ[_TELEMETRY_OFF] = variable
