"""The search as a film: the best network's fit and centres, snapshot by snapshot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rbfga.errors import InputError
from rbfga.files import PathLike, replacing
from rbfga.network.storage import ModelFile
from rbfga.plots.fit import can_draw_fit, draw_panels
from rbfga.plots.scene import Scene
from rbfga.plots.style import embedding_fonts, laid_out

MOST_FRAMES = 40
GIF_DOTS_PER_INCH = 130
FRAME_MILLISECONDS, LAST_FRAME_MILLISECONDS = 300, 2000


def frames(model: ModelFile, X: Any = None, y: Any = None, output: int = 0) -> Iterator[Figure]:
    """A figure a snapshot, all with the same axes and colours."""
    scene = Scene.of([model.network], X, y, output)
    for position in np.linspace(0, len(model.replay) - 1, min(len(model.replay), MOST_FRAMES)).round().astype(int):
        snapshot = model.replay[position]
        name = "Final network" if snapshot.phase == "final" else f"Generation {snapshot.generation}"
        yield draw_panels([(name, snapshot.network, scene)], steady=True)


def save_animation(model: ModelFile, path: PathLike, X: Any = None, y: Any = None, output: int = 0) -> None:
    """Write the centres moving to a GIF, or to a PDF with a page a frame. X and y are drawn behind them."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".pdf"):
        raise InputError(f"Cannot write an animation to {path}. End its name with .gif or .pdf.")
    if not isinstance(model, ModelFile):
        raise InputError(f"An animation needs a ModelFile, not {type(model).__name__}. Use model.model_file().")
    if not can_draw_fit(model.network):
        raise InputError("Centres can be animated only for one or two numeric inputs. Fit such a model.")
    if len(model.replay) < 2:
        raise InputError("The model has no snapshots of a search to animate. Fit it with method 'memetic' or 'ga'.")
    with replacing(path) as temporary:
        (_write_gif if suffix == ".gif" else _write_pdf)(frames(model, X, y, output), temporary)


def _write_gif(figures: Iterator[Figure], path: Path) -> None:
    images = []
    for figure in figures:
        canvas = FigureCanvasAgg(figure)
        with laid_out(figure, GIF_DOTS_PER_INCH):
            canvas.draw()
            images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    durations = [FRAME_MILLISECONDS] * (len(images) - 1) + [LAST_FRAME_MILLISECONDS]
    images[0].save(path, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0)


def _write_pdf(figures: Iterator[Figure], path: Path) -> None:
    from matplotlib.backends.backend_pdf import PdfPages  # slow to import

    with embedding_fonts(), PdfPages(path) as pages:
        for figure in figures:
            pages.savefig(figure)
