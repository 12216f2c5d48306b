"""Worker processes that end with the process that started them, however that ends."""

import os
import signal
import sys
import threading
import time

POLL_SECONDS = 0.25


def end_with_parent(parent: int) -> None:
    """A worker's initialiser. `parent` is passed in, since it may have died while the worker was starting."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C to workers too; their parent ends them
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    if sys.platform == "win32":  # there, an orphan keeps its parent's id
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
    os._exit(1)
