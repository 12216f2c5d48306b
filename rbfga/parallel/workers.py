"""Running a fit's jobs in threads, which the kernels leave free to overlap, or on a Dask cluster."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, TypeVar

import joblib

from rbfga.core.work import Meter
from rbfga.parallel.blas import one_blas_thread
from rbfga.parallel.cluster import active_client

Item = TypeVar("Item")
Result = TypeVar("Result")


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

    def map(self, function: Callable[[Any, Item], Result], items: list[Item], meters: Iterable[Meter]) -> list[Result]:
        """`function(shared, item)` for each item. After Ctrl-C or an error, cancelling the `meters` ends the rest."""
        if self.keeps(len(items)):
            return [function(self.shared, item) for item in items]
        if self._client is not None:
            return self._on_cluster(function, items)
        threads = ThreadPoolExecutor(min(self.count, len(items)), "rbfga")
        try:
            return [result for (result,) in threads.map(lambda item: _run(function, self.shared, [item]), items)]
        except BaseException:
            for meter in meters:
                meter.cancel()
            raise
        finally:
            threads.shutdown(cancel_futures=True)

    def _on_cluster(self, function: Callable[[Any, Any], Any], items: list[Any]) -> list[Any]:
        """Any one worker gets a share of the items as a single job, and the shared data once."""
        from rbfga.parallel.sharing import RemoteBackend, shelved

        if self._token is None:
            self._token = self._cleanup.enter_context(shelved(self._client, {"shared": self.shared}))
        count = min(self.count, len(items))
        parallel = joblib.Parallel(-1, RemoteBackend(client=self._client), batch_size=1, pre_dispatch="all")
        # In a tuple, since Dask would scatter a bare argument, and scattered data dies with its worker.
        shares = parallel(
            joblib.delayed(_run_shelved)((self._token, function, items[at::count])) for at in range(count)
        )
        return [shares[position % count][position // count] for position in range(len(items))]


def _run_shelved(job: tuple[str, Callable[[Any, Any], Any], list[Any]]) -> list[Any]:
    from rbfga.parallel.sharing import from_shelf

    shelf, function, items = job
    return _run(function, from_shelf(shelf, "shared"), items)


def _run(function: Callable[[Any, Any], Any], shared: Any, items: list[Any]) -> list[Any]:
    with one_blas_thread():
        return [function(shared, item) for item in items]
