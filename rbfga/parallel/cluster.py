"""Running joblib's work on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rbfga.errors import InputError

CONNECT_SECONDS = 3
WORKER_SECONDS = 15  # workers that were started beside the scheduler need a moment to join


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send all joblib work inside the block to the Dask scheduler at `address`. With None, work stays local."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from error
    try:
        _check_answers(address)
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, OverflowError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {str(error) or 'no answer'}. "
            "Give the tcp://HOST:PORT that `dask scheduler` prints, or leave out --scheduler."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler has no workers. Start one with: dask worker {address}") from error
        with parallel_config(backend="dask", client=client):
            yield


def active_client() -> Any:
    """The Dask client that joblib's work now goes to, or None."""
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def _check_answers(address: str) -> None:
    """A `Client` hangs on a malformed address, and on a port that accepts and then stays silent."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from distributed import Security, rpc

    async def ask() -> None:
        arguments = Security().get_connection_args("client")
        async with asyncio.timeout(CONNECT_SECONDS), rpc(address, connection_args=arguments) as scheduler:
            await scheduler.identity()

    with ThreadPoolExecutor(1) as thread:  # in a notebook, this thread's event loop is taken
        thread.submit(asyncio.run, ask()).result()
