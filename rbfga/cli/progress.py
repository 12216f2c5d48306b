"""Progress on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from rbfga.cli.console import note, stderr

LOG_SECONDS = 3.0


@contextmanager
def showing_progress(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yield a function that takes the share done and a status. A terminal gets a bar, and a log a few lines."""
    if stderr.is_terminal:
        columns = (
            title,
            BarColumn(24),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
        )
        with Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=1)
            yield lambda done, status: bar.update(task, completed=done, description=status)
        return
    due = time.monotonic()

    def log(done: float, status: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_SECONDS
            note(f"{title} {done:4.0%}  {status}")

    yield log
