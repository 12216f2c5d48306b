"""A fit in a process of its own, so that its memory can be watched."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import psutil

from rbfga import RBFRegressor, Search
from rbfga.problems import Problem


class Outcome(NamedTuple):
    seconds: float
    predicted: np.ndarray
    peak: float  # resident gigabytes, summed over the process and its workers
    working_peak: float  # the same without mapped files: the data, and the libraries' code


def fit_afresh(problem: Problem, effort: float = 1.0, **settings: Any) -> Outcome:
    """The rows reach the fit as memory-mapped files."""
    with TemporaryDirectory() as name:
        folder, peaks = Path(name), np.zeros(2)
        for array in "X", "y", "X_test":
            np.save(folder / array, getattr(problem, array))
        command = [sys.executable, "-m", __name__, name, str(effort), json.dumps(settings)]
        with psutil.Popen(command, cwd=Path(__file__).parents[2]) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    uses = [member.memory_info() for member in (process, *process.children(recursive=True))]
                    now = np.sum([(use.rss, use.rss - getattr(use, "shared", 0)) for use in uses], axis=0)
                    peaks = np.maximum(peaks, now / 1e9)
                time.sleep(0.1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        with np.load(folder / "outcome.npz") as saved:
            return Outcome(float(saved["seconds"]), saved["predicted"], *peaks)


def _fit(folder: Path, effort: float, settings: dict[str, Any]) -> None:
    X, y, X_test = (np.load(folder / f"{array}.npy", mmap_mode="r") for array in ("X", "y", "X_test"))
    RBFRegressor(search=Search(generations=0)).fit(X[:20], y[:20])  # loads the kernels
    began = time.perf_counter()
    model = RBFRegressor(search=Search(effort=effort), random_state=0, **settings).fit(X, y)
    np.savez(folder / "outcome", seconds=time.perf_counter() - began, predicted=model.predict(X_test))


if __name__ == "__main__":
    _fit(Path(sys.argv[1]), float(sys.argv[2]), json.loads(sys.argv[3]))
