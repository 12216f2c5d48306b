"""Running the trials of `compare` and `study`."""

from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from rbfga.cli.console import note
from rbfga.cli.interrupts import INTERRUPTED
from rbfga.cli.progress import showing_progress
from rbfga.errors import InputError

if TYPE_CHECKING:
    from rbfga.runner import Log, Trial


def run_showing_progress(trials: list["Trial"], folder: Path, n_jobs: int, scheduler: str | None) -> "Log":
    from rbfga.runner import run_trials

    try:
        with showing_progress("Comparing") as update:
            return run_trials(trials, folder / ".runs", n_jobs=n_jobs, scheduler=scheduler, progress=update)
    except KeyboardInterrupt:
        note("Interrupted. The finished runs are kept: the same command goes on from them.")
        raise Exit(INTERRUPTED) from None


def refuse_failures(log: "Log") -> None:
    if len(failures := log.failures):
        first = failures.iloc[0]
        raise InputError(f"{len(failures)} run(s) failed, as runs.csv lists. {first['method']}: {first['failure']}")
