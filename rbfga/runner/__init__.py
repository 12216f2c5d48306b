"""Seeded, resumable comparisons: describe `Trial`s on `Case`s, `run_trials`, and read the `Log`."""

from rbfga.runner.execution import run_trials
from rbfga.runner.log import Log
from rbfga.runner.statistics import error_ratios, median_interval, paired_test
from rbfga.runner.trials import Case, Trial

__all__ = ["Case", "Log", "Trial", "error_ratios", "median_interval", "paired_test", "run_trials"]
