"""The best network so far, on disk, for a fit that is killed outright."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from rbfga.cli.console import note
from rbfga.cli.outputs import unused
from rbfga.cli.privacy import warn_of_rows
from rbfga.errors import InputError
from rbfga.estimators.history import as_json, continued
from rbfga.estimators.privacy import count_centers_on_rows
from rbfga.files import is_stream
from rbfga.network.model import RBFNetwork
from rbfga.network.storage import ModelFile

PAUSE_SECONDS = 2.0
PAUSE_FACTOR = 20  # a pause is also this many times as long as the last write, so that checkpoints cost little


class Checkpoints:
    """A thread writes them, so that the latest gain is saved even if the next generation takes an hour."""

    def __init__(self, out: Path, X: Any, settings: dict[str, Any], earlier_history: pd.DataFrame | None) -> None:
        self.path: Path | None = None  # once there is one
        self._out, self._X, self._settings, self._earlier = out, X, settings, earlier_history
        self._generations: list[dict[str, Any]] = []
        self._best: RBFNetwork | None = None
        self._fitness = float("inf")
        self._warned = False

    def record(self, record: Any) -> None:
        """The search's callback."""
        plain = {name: value for name, value in vars(record).items() if isinstance(value, str | Real)}
        del plain["progress"]
        self._generations.append(plain)
        if record.best_fitness < self._fitness:
            self._best, self._fitness = record.champion, record.best_fitness

    @contextmanager
    def running(self) -> Iterator[None]:
        ended = threading.Event()
        thread = threading.Thread(target=self._keep_writing, args=(ended,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def discard(self) -> None:
        if self.path is not None:
            self.path.unlink(missing_ok=True)

    def _keep_writing(self, ended: threading.Event) -> None:
        pause, written, failed = PAUSE_SECONDS, None, False
        while not is_stream(self._out) and not ended.wait(pause):
            began, best = time.monotonic(), self._best
            try:
                if best is not None and best is not written:
                    self._write(best)
                    written = best
            except (InputError, OSError) as error:
                if not failed:
                    note(f"Warning: the fit goes on, but a checkpoint could not be written: {error}")
                failed = True
            pause = max(PAUSE_SECONDS, PAUSE_FACTOR * (time.monotonic() - began))

    def _write(self, network: RBFNetwork) -> None:
        network = replace(network, centers_on_rows=count_centers_on_rows(network, self._X))
        history = as_json(continued(self._earlier, pd.DataFrame(self._generations[:])))
        # Another fit's checkpoint may be all that is left of that fit.
        endings = chain([""], (f"-{number}" for number in count(2)))
        path = self.path or unused(self._out.with_name(f"{self._out.stem}.checkpoint{end}.json") for end in endings)
        ModelFile(network, history=history, settings=self._settings).save(path)
        if self.path is None:
            self.path = path
            note(f"Until the fit ends, {path} has the best network so far, for --resume.")
        if network.centers_on_rows and not self._warned:
            self._warned = True
            warn_of_rows(path, [network], "It is deleted once the model is saved.")
