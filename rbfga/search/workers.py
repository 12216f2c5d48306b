"""Running jobs through joblib, on any of its backends, with the shared data sent to each worker once."""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
KEPT_FITS = 3

_lock = threading.Lock()
_shared: dict[str, Any] = {}  # in a worker: the data of its latest fits
_limiters: list[Any] = []


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a second BLAS, which must be loaded to be found)

    # Once glibc has seen a large block freed, it stops returning smaller ones to the system. Without this,
    # page faults on temporary arrays take a quarter of the search's time.
    np.empty(30 << 20, np.uint8)
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The thread count changes rounding. The limit is process-wide, so the last fit to leave lifts it."""
    with _lock:
        _limiters.append(None if _limiters else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if (limiter := _limiters.pop()) is not None:
                limiter.restore_original_limits()


class Workers:
    def __init__(self, shared: Any, count: int) -> None:
        self.shared, self.count = shared, count
        self._token, self._sent = uuid.uuid4().hex, False

    def map(self, function: Callable[[Any, Item], Result], items: list[Item]) -> list[Result]:
        """`function(shared, item)` for each item. Any one worker gets a share of the items as a single job."""
        count = min(self.count, len(items))
        if count <= 1:
            return [function(self.shared, item) for item in items]
        shares: dict[int, list[Result]] = {}
        send, self._sent = not self._sent, True
        try:
            while missing := [share for share in range(count) if share not in shares]:
                # In a tuple, since Dask would scatter a bare argument, and scattered data dies with its worker.
                jobs = [(self._token, self.shared if send else None, function, items[s::count]) for s in missing]
                parallel = joblib.Parallel(self.count, batch_size=1, max_nbytes=None)
                results = parallel(joblib.delayed(_run_share)(job) for job in jobs)
                shares |= {share: result for share, result in zip(missing, results, strict=True) if result is not None}
                send = True
        finally:
            _shared.pop(self._token, None)  # where the workers are threads of this process
        return [shares[position % count][position // count] for position in range(len(items))]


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
    with one_blas_thread():
        return [function(shared, item) for item in items]
