"""Where photos are analysed: in this process, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from mien.faces.analysis import Analyser, analyse


@contextmanager
def workers(scheduler: str | None) -> Iterator[tuple[Analyser, int | None]]:
    """`analyse`, here or on a cluster, and how many calls at once keep a cluster busy."""
    if scheduler is None:
        yield analyse, None
        return
    from mien.faces.distributed import connected  # Dask is an extra.

    with connected(scheduler) as cluster:
        yield cluster.analyse, cluster.threads
