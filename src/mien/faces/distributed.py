"""Running per-photo work on a Dask cluster. Workers get bytes and never see the gallery."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mien.errors import ClusterError, MienError, PhotoError, UsageError, needs_extra
from mien.faces.analysis import AnalysedFace, Request, analyse
from mien.media.opening import check_header
from mien.media.photo import Source
from mien.methods.choice import Choice
from mien.methods.contracts import Method
from mien.methods.registry import get_method, is_registered

try:
    import distributed
except ImportError:
    raise ClusterError(needs_extra("A scheduler", "cluster")) from None

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_TASKS_A_THREAD, _MOST_TASKS = 3, 256


class Cluster:
    """A connection to a scheduler. `threads` calls at once keep its workers busy."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._wait_for_a_worker()
        busy = _TASKS_A_THREAD * sum(client.nthreads().values())
        self.threads = min(max(busy, 1), _MOST_TASKS)

    def analyse(self, method: Method, source: Source, request: Request) -> list[AnalysedFace]:
        """Like `analysis.analyse`, on a worker."""
        if not is_registered(method):
            raise UsageError("Workers cannot build a method that was given as an object.")
        if isinstance(source, str | os.PathLike):
            check_header(Path(source))  # So that a video is never sent.
            source = Path(source).read_bytes()
        # The photo is part of the task, so the scheduler can give it to another worker.
        task = method.choice, method.embedder.fingerprint, source, request
        try:
            outcome = self._result(self._client.submit(_on_worker, *task, pure=False))
        except distributed.KilledWorker as error:
            raise PhotoError("every worker that tried this photo died") from error
        except MienError:
            raise
        except Exception as error:  # Such as a lost scheduler, or a worker that lacks mien.
            raise ClusterError(f"The cluster failed: {error!r}") from error
        if isinstance(outcome, Exception):
            raise outcome
        analysed: list[AnalysedFace] = outcome
        return analysed

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=_WORKER_SECONDS)
            except TimeoutError:
                self._wait_for_a_worker()

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ClusterError("The cluster has no worker. Start one with `dask worker`.") from None


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """The cluster whose scheduler is at `address`."""
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield Cluster(client)


def _on_worker(choice: Choice, fingerprint: str, source: Source, request: Request) -> object:
    """Errors are returned, not raised, so that Dask does not log the photo's bytes with them."""
    try:
        method = get_method(choice)
        if method.embedder.fingerprint != fingerprint:
            return ClusterError(
                "A worker has other weights or another version of mien than this machine. "
                "Give each the same mien and the same MIEN_MODELS."
            )
        return analyse(method, source, request)
    except Exception as error:
        return error
