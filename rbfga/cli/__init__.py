"""The `rbfga` command. Each subcommand has a module, and imports what is slow to load only when it runs."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from rbfga import __version__
from rbfga.cli.compare import compare
from rbfga.cli.console import note
from rbfga.cli.explore import explore
from rbfga.cli.export import export
from rbfga.cli.fit import fit
from rbfga.cli.front import front
from rbfga.cli.options import with_option_groups
from rbfga.cli.plot import plot
from rbfga.cli.predict import predict
from rbfga.cli.score import score
from rbfga.cli.study import study
from rbfga.cli.suggest import suggest
from rbfga.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (fit, predict, score, suggest, compare, study, front, plot, export, explore):
    app.command()(with_option_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"rbfga {__version__}")
        raise typer.Exit


@app.callback()
def _rbfga(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Small, smooth, accurate models of tables: radial-basis-function networks evolved with DEAP."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. What the user can fix is one line on standard error, with status 1."""
    atexit.register(gc.freeze)  # or leaving would take 0.3 s, to look for cycles among the libraries' objects
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal's encoding lacks
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Glyph \d+")  # one for each character that the plots' font lacks
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            app(args=arguments, prog_name="rbfga", obj=list(sys.argv[1:] if arguments is None else arguments))
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    except MemoryError:
        cause = "Out of memory. Use fewer rows, units or --jobs."
    note(f"Error: {cause}")
    sys.exit(1)
