"""The terminal: results go to standard output, and remarks and progress to standard error."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import IO, Any, cast

from rich import box
from rich.console import Console
from rich.table import Table

from rbfga.text import printable


class _Remarks:
    """Standard error, which falls silent once its terminal or pipe has closed: no work is lost over a remark."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)

    def write(self, text: str) -> None:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


# Markup, emoji codes and highlighting are off, so that a column called [bold] stays text.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, file=cast(IO[str], _Remarks()))


def say(text: str = "") -> None:
    stdout.print(printable(text), soft_wrap=True)


def note(text: str) -> None:
    stderr.print(printable(text), soft_wrap=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = ()) -> None:
    """Print a table whose columns are aligned right, except for the positions in `left`."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(printable(heading), justify="left" if position in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    stdout.print(table)
