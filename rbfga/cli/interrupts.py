"""Ctrl-C, and the signals that mean the same: SIGTERM, and SIGHUP from a terminal that has closed."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

INTERRUPTED = 130  # the exit status, as shells report Ctrl-C
GRACE_SECONDS = 10.0
SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def _handled_by(handler: Callable[..., None]) -> Iterator[None]:
    with ExitStack() as restore:
        for number in SIGNALS:
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # `nohup` keeps its meaning
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def one_interrupt() -> Iterator[None]:
    """Raise KeyboardInterrupt, and then be deaf for a while, so that a second signal does not lose the work."""
    deaf_until = time.monotonic()

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + GRACE_SECONDS
            raise KeyboardInterrupt

    with _handled_by(interrupt):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal takes effect after the block."""
    heard: list[int] = []
    with _handled_by(lambda number, _: heard.append(number)):
        yield
    if heard:
        signal.raise_signal(heard[0])
