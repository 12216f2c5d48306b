"""Running a function as a command."""

import sys
from collections.abc import Callable

import typer

from rbfga import InputError
from rbfga.cli.console import note


def launch(command: Callable[..., None], module: str, arguments: list[str] | None) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(command)
    try:
        app(args=arguments, prog_name=f"python -m {module}")
    except (InputError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(1)
