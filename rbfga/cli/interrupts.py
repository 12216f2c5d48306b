"""Ctrl-C."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130  # the exit status, as shells report Ctrl-C
GRACE_SECONDS = 10.0


@contextmanager
def one_interrupt() -> Iterator[None]:
    """After Ctrl-C, ignore it for a while, so that a second press does not lose the work that is being saved."""
    deaf_until = time.monotonic()

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + GRACE_SECONDS
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
