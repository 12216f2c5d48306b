"""Running jobs through joblib, on any of its backends, with the shared data sent to each worker once."""

import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
import numpy as np
from joblib.parallel import LokyBackend, get_active_backend
from threadpoolctl import ThreadpoolController

from rbfga.parallel.cluster import active_client

Item = TypeVar("Item")
Result = TypeVar("Result")
KEPT_FITS = 3

_lock = threading.Lock()
_shared: dict[str, Any] = {}  # in a worker: the data of its latest fits
_limited: list[object] = []  # the blocks that now need one BLAS thread
_release = ExitStack()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a second BLAS, which must be loaded to be found)

    # Once glibc has seen a large block freed, it stops returning smaller ones to the system. Without this,
    # page faults on temporary arrays take a quarter of the search's time.
    np.empty(30 << 20, np.uint8)
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The thread count changes rounding. Some BLAS builds have a limit for each thread, and some one for the process.

    threadpoolctl lets only the thread that set the latter lift it, so a thread of its own holds it for all fits.
    """
    block = object()
    try:
        with _lock:
            _limited.append(block)
            if len(_limited) == 1:
                _hold_limit(_blas())
        with _blas().limit(limits=1):
            yield
    finally:
        with _lock:
            _limited[:] = [other for other in _limited if other is not block]
            if not _limited:
                _release.close()


def _hold_limit(blas: ThreadpoolController) -> None:
    held, released = threading.Event(), threading.Event()

    def hold() -> None:
        with blas.limit(limits=1):
            held.set()
            released.wait()

    (keeper := threading.Thread(target=hold, daemon=True)).start()
    _release.callback(keeper.join)
    _release.callback(released.set)
    held.wait()


def count_workers(n_jobs: int | None) -> int:
    """A cluster counts as two at least, so that it is used. A fit that is itself one of its jobs works alone."""
    if (client := active_client()) is None:
        return int(joblib.effective_n_jobs(n_jobs))
    from rbfga.parallel.sharing import RemoteBackend, on_worker

    return 1 if n_jobs == 1 or on_worker() else RemoteBackend(client=client).effective_n_jobs(-1)


class Workers:
    """Call `close` at the end, so that a cluster forgets the data."""

    def __init__(self, shared: Any, count: int) -> None:
        self.shared, self.count = shared, count
        self._client = active_client() if count > 1 else None
        self._token: str | None = None  # names the data, once it has been sent
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()

    def keeps(self, jobs: int) -> bool:
        """Whether that many jobs would run in this process."""
        return jobs == 0 or (self._client is None and min(self.count, jobs) == 1)

    def map(self, function: Callable[[Any, Item], Result], items: list[Item]) -> list[Result]:
        """`function(shared, item)` for each item. Any one worker gets a share of the items as a single job."""
        if self.keeps(len(items)):
            return [function(self.shared, item) for item in items]
        count = min(self.count, len(items))
        run = self._on_this_machine if self._client is None else self._on_cluster
        shares = run(function, [items[share::count] for share in range(count)])
        return [shares[position % count][position // count] for position in range(len(items))]

    def _on_cluster(self, function: Callable[[Any, Any], Any], shares: list[list[Any]]) -> list[Any]:
        from rbfga.parallel.sharing import RemoteBackend, shelved

        if self._token is None:
            self._token = self._cleanup.enter_context(shelved(self._client, {"shared": self.shared}))
        parallel = joblib.Parallel(-1, RemoteBackend(client=self._client), batch_size=1, pre_dispatch="all")
        # In a tuple, since Dask would scatter a bare argument, and scattered data dies with its worker.
        return list(parallel(joblib.delayed(_run_shelved)((self._token, function, items)) for items in shares))

    def _on_this_machine(self, function: Callable[[Any, Any], Any], shares: list[list[Any]]) -> list[Any]:
        send, is_loky = self._token is None, isinstance(get_active_backend()[0], LokyBackend)
        if self._token is None:
            self._token = uuid.uuid4().hex
            self._cleanup.callback(_shared.pop, self._token, None)  # where the workers are threads of this process
        results: list[Any] = [None] * len(shares)
        while missing := [share for share, result in enumerate(results) if result is None]:
            jobs = [(self._token, self.shared if send else None, function, shares[share]) for share in missing]
            return_as = "generator" if is_loky else "list"
            parallel = joblib.Parallel(self.count, batch_size=1, max_nbytes=None, return_as=return_as)
            with _starting_deaf_processes(send and is_loky):
                pending = parallel(joblib.delayed(_run_share)(job) for job in jobs)
            for share, result in zip(missing, pending, strict=True):
                results[share] = result
            send = True
        return results


@contextmanager
def _starting_deaf_processes(wanted: bool) -> Iterator[None]:
    """A terminal sends Ctrl-C to workers too, and each would print a traceback. They inherit ignoring it."""
    handler = signal.getsignal(signal.SIGINT)
    with ExitStack() as restore:
        if wanted and handler is not None and threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        yield


def _run_shelved(job: tuple[str, Callable[[Any, Any], Any], list[Any]]) -> list[Any]:
    from rbfga.parallel.sharing import from_shelf

    shelf, function, items = job
    return _run(function, from_shelf(shelf, "shared"), items)


def _run_share(job: tuple[str, Any, Callable[[Any, Any], Any], list[Any]]) -> list[Any] | None:
    """None asks for the data: this worker is new, or has forgotten it."""
    token, shared, function, items = job
    with _lock:
        shared = _shared.get(token) if shared is None else shared
        if shared is None:
            return None
        _shared[token] = shared
        if len(_shared) > KEPT_FITS:
            del _shared[next(iter(_shared))]
    return _run(function, shared, items)


def _run(function: Callable[[Any, Any], Any], shared: Any, items: list[Any]) -> list[Any]:
    with one_blas_thread():
        return [function(shared, item) for item in items]
