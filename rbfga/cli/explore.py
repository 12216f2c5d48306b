"""`rbfga explore`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rbfga.cli.console import note
from rbfga.cli.options import ModelPath, OptionalData, Reading
from rbfga.cli.outputs import Output
from rbfga.cli.privacy import warn_of_rows


def explore(
    model: ModelPath,
    data: OptionalData = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The page.", show_default="beside the model")] = None,
    *,
    reading: Reading,
) -> None:
    """Write one offline web page on which to try the model. Rows of DATA are stored in the page."""
    from rbfga.cli.data import load_examples
    from rbfga.explore import page
    from rbfga.network.storage import ModelFile

    saved = ModelFile.load(model)
    output = Output.checked(out, model.with_suffix(".html"), model, data or model)
    X, y = load_examples(data, reading, saved.network) if data else (None, None)
    with output.writing() as temporary:
        temporary.write_text(page(saved, X, y), encoding="utf-8")
    note(f"Wrote {output.path}")
    if data:
        note(f"Note: the page holds rows of {data}. To keep them private, leave out DATA.")
    warn_of_rows("the page", [saved.network, *(snapshot.network for snapshot in saved.replay)])
