"""`rbfga plot`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from rbfga.cli.compare import redraw
from rbfga.cli.figures import ImageFormat, PlotFolder, accuracy_figures, announce, identity, model_figures
from rbfga.cli.options import ModelPath, OptionalData, Reading
from rbfga.errors import InputError


def plot(
    model: ModelPath,
    data: OptionalData = None,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where plots go.", show_default="beside the model")
    ] = None,
    image_format: ImageFormat = "png",
    *,
    reading: Reading,
) -> None:
    """Draw a model's convergence, front, relevance and fit, and with DATA its predictions and residuals.

    MODEL may also be a folder from `rbfga compare`, whose plots are then drawn again from its log.
    """
    from rbfga.cli.data import load_examples
    from rbfga.network.storage import ModelFile

    if model.is_dir():
        return redraw(model, data, reading, out, image_format)
    saved = ModelFile.load(model)
    folder = PlotFolder.checked(out, model, image_format, data or model)
    figures = model_figures(saved)
    if data:
        X, y = load_examples(data, reading, saved.network)
        accuracy = accuracy_figures(saved.network, y, saved.network.predict(X), held_out=False)
        figures = chain(accuracy, model_figures(saved, X, y))
    written = folder.write(figures, identity(saved.network))
    if not written:
        raise InputError(f"{model} holds a network and no record of its fit. Give DATA to draw its predictions.")
    announce(written)
