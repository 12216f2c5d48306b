"""Running joblib's work on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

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
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from error
    try:
        # A client that is given a malformed address hangs when it is closed.
        if not 0 < get_address_host_port(address)[1] < 2**16:
            raise ValueError("there is no such port")
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "Give the tcp://HOST:PORT that `dask scheduler` prints, or leave out --scheduler."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler has no workers. Start one with: dask worker {address}") from error
        with parallel_config(backend="dask", client=client):
            yield
