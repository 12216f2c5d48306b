"""`rbfga export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from rbfga.cli.console import note
from rbfga.cli.options import FrontPoint, ModelPath
from rbfga.cli.outputs import Output
from rbfga.cli.privacy import warn_of_rows
from rbfga.errors import InputError


def export(
    model: ModelPath,
    to: Annotated[str, Option(metavar="python|c|js|onnx", help="The language.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where to write; - for standard output.", show_default="beside the model"),
    ] = None,
    centers: FrontPoint = None,
) -> None:
    """Write a model as standalone code that needs no rbfga."""
    from rbfga import export as exporting
    from rbfga.network.storage import ModelFile

    if to not in exporting.SUFFIXES:
        raise InputError(f"--to takes one of {', '.join(exporting.SUFFIXES)}, not {to!r}.")
    saved = ModelFile.load(model)
    network = saved.with_centers(centers) if centers else saved.network
    code = exporting.export(network, to)
    if out == Path("-"):
        sys.stdout.buffer.write(code)
        sys.stdout.buffer.flush()
    else:
        output = Output.checked(out, model.with_suffix(exporting.SUFFIXES[to]), model)
        with output.writing() as temporary:
            temporary.write_bytes(code)
        note(f"Wrote {output.path}")
    warn_of_rows("the export", [network])
