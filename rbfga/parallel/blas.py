"""Keeping BLAS to one thread while a fit runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_limited: list[object] = []  # the blocks that now need one BLAS thread
_release = ExitStack()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a second BLAS, which must be loaded to be found)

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
        for library in blas.lib_controllers:
            # OpenBLAS's controller ignores every thread but the one that first set a limit, such as a caller's.
            if isinstance(library, OpenBLASController):
                library.clear_controlling_thread(force=True)
        with blas.limit(limits=1):
            held.set()
            released.wait()

    (keeper := threading.Thread(target=hold, daemon=True)).start()
    _release.callback(keeper.join)
    _release.callback(released.set)
    held.wait()
