"""Sending data to each Dask worker once, and not with every job. Import this only where Dask is installed."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import WorkerPlugin, get_worker
from joblib._dask import DaskDistributedBackend


class RemoteBackend(DaskDistributedBackend):
    """joblib would run everything in this process if, at the start, the cluster had only one thread."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, super().effective_n_jobs(n_jobs))


class _Shelf(WorkerPlugin):
    """The scheduler hands a plugin to every worker, late ones too; scattered data would die with its worker."""

    def __init__(self, items: dict[str, Any]) -> None:
        self.items = items


@contextmanager
def shelved(client: Any, items: dict[str, Any]) -> Iterator[str]:
    """Yield the name under which workers find the items."""
    name = f"rbfga-{uuid.uuid4().hex}"
    client.register_plugin(_Shelf(items), name=name)
    try:
        yield name
    finally:
        client.unregister_worker_plugin(name)


def from_shelf(name: str, key: str) -> Any:
    shelf = get_worker().plugins[name]
    assert isinstance(shelf, _Shelf)
    return shelf.items[key]


def on_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True
