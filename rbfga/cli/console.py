"""The terminal: results go to standard output, and remarks and progress to standard error."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from rbfga.text import printable

# Markup, emoji codes and highlighting are off, so that a column called [bold] stays text.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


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
