"""A comparison from one TOML file: `Study.load` it, run its `trials`, and `write_report` of the log."""

from rbfga.study.file import Study
from rbfga.study.report import write_report

__all__ = ["Study", "write_report"]
