"""Every method and command as a whole process, on a small and a large table, and the first fit on a machine."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from experiments.benchmarks.figures import Figure, Figures, duration
from experiments.scope import Scope
from rbfga import RBFRegressor
from rbfga.problems import friedman1
from rbfga.search.methods import METHODS
from rbfga.tables import write_table

TITLE = "Methods and commands"
SETUP = """Noisy Friedman 1 with 6 inputs, once each, at the defaults and with two workers. Commands are whole
processes, so their seconds include starting Python, the imports, and reading and writing. `fit` draws its plots only
where that is said. Compiling is the time of a first fit, with an empty cache, less that of a second."""
EXACT_ROWS = 4000
USES = {
    "predict": "predict model.json rows.csv --out predicted.csv",
    "predict, with intervals and gradients": "predict model.json rows.csv --interval 0.9 --gradient --out all.csv",
    "score": "score model.json rows.csv",
    "front": "front model.json",
    "plot": "plot model.json rows.csv",
    "export": "export model.json --to c",
    "explore": "explore model.json rows.csv",
    "suggest, with its fit": "suggest rows.csv --runs 4 --goal minimize --jobs 2",
}


def seconds_of(command: str, folder: Path, **environment: str) -> float:
    began, words = time.perf_counter(), [sys.executable, "-m", "rbfga", *command.split()]
    subprocess.run(words, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - began


def measure(scope: Scope) -> Figures:
    RBFRegressor(max_time=0.01).fit([[0], [1]], [0, 1])  # loads the kernels
    for rows in scope.some([60, 20_000]):
        with TemporaryDirectory() as folder:
            yield from on_a_table(scope, rows, Path(folder))


def on_a_table(scope: Scope, rows: int, folder: Path) -> Figures:
    problem, run = friedman1(rows, inputs=6), partial(seconds_of, folder=folder)
    table = pd.DataFrame(problem.X).add_prefix("x").assign(y=problem.y)
    write_table(table, folder / "rows.csv")
    yield Figure(f"{rows:,} rows, fit with its plots: seconds", run("fit rows.csv --jobs 2"))
    for method in scope.some(list(METHODS)):
        some = table.head(EXACT_ROWS if method == "exact" else rows)
        write_table(some, folder / "some.csv")
        command, began = f"fit some.csv --method {method} --jobs 2 --no-plots --out own.json", time.perf_counter()
        RBFRegressor(method=method, n_jobs=2, random_state=0).fit(some.drop(columns="y"), some["y"])
        detail, warm = f"{duration(time.perf_counter() - began)} in Python", run(command)
        yield Figure(f"{len(some):,} rows, fit by {method}: seconds", warm, detail)
        if rows < EXACT_ROWS and not scope.quick:
            cold = run(command, NUMBA_CACHE_DIR=str(folder / method))
            yield Figure(f"Compiling for {method}: seconds", cold - warm, most=15)
    for name, command in scope.some(list(USES.items())):
        yield Figure(f"{rows:,} rows, {name}: seconds", run(command))
