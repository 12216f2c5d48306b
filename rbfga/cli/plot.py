"""`rbfga plot`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from rbfga.cli.compare import redraw
from rbfga.cli.figures import ImageFormat, PlotFolder, accuracy_figures, announce, identity, model_figures
from rbfga.cli.options import ModelPath, OptionalData, Reading
from rbfga.errors import InputError
from rbfga.files import check_writable


def plot(
    model: ModelPath,
    data: OptionalData = None,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where plots go.", show_default="beside the model")
    ] = None,
    image_format: ImageFormat = "png",
    animate: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the centres moving, as a .gif or the pages of a .pdf.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Draw a model's convergence, fitness, front, relevance and fit, and with DATA its predictions and residuals.

    MODEL may also be a folder from `rbfga compare`, whose plots are then drawn again from its log.
    """
    from rbfga.cli.data import load_examples
    from rbfga.network.storage import ModelFile
    from rbfga.plots import save_animation

    if model.is_dir() and animate:
        raise InputError("--animate needs a model file: a comparison's log keeps no snapshots.")
    if model.is_dir():
        return redraw(model, data, reading, out, image_format)
    saved = ModelFile.load(model)
    folder = PlotFolder.checked(out, model, image_format, data or model)
    figures, X, y = model_figures(saved), None, None
    if data:
        X, y = load_examples(data, reading, saved.network)
        accuracy = accuracy_figures(saved.network, y, saved.network.predict(X))
        figures = chain(accuracy, model_figures(saved, X, y))
    if animate:
        check_writable(animate, model, data or model)
        save_animation(saved, animate, X, y)
        announce([animate])
    written = folder.write(figures, identity(saved.network))
    if not written:
        raise InputError(f"{model} holds a network and no record of its fit. Give DATA to draw its predictions.")
    announce(written)
