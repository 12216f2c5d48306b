"""The folder of figures that goes with a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rbfga.cli.console import note
from rbfga.errors import InputError
from rbfga.files import PathLike, check_writable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rbfga.network.model import RBFNetwork
    from rbfga.network.storage import ModelFile

NamedFigures = Iterator[tuple[str, "Figure"]]
FORMATS = ("png", "pdf", "svg")
HELD_OUT = "held-out-"
_ACCURACY = ("predicted", "residuals", "confusion")
_NAMES = ("convergence", "front", "relevance", "fit", *_ACCURACY, *(HELD_OUT + name for name in _ACCURACY))

ImageFormat = Annotated[
    str, Option("--format", metavar="|".join(FORMATS), help="The plots' format.", rich_help_panel="Plots")
]


@dataclass(frozen=True)
class PlotFolder:
    path: Path
    image_format: str

    @staticmethod
    def checked(path: Path | None, model: Path, image_format: str, *inputs: PathLike) -> "PlotFolder":
        """The folder at `path`, or beside the model. Refuses one that cannot be written; creates nothing yet."""
        if image_format not in FORMATS:
            raise InputError(f"--format takes one of {', '.join(FORMATS)}, not {image_format!r}.")
        folder = PlotFolder(path or model.parent / f"{model.stem}-plots", image_format)
        if folder.path.is_dir():
            for name in _NAMES:
                check_writable(folder.file(name), model, *inputs)
        elif folder.path.exists() or folder.path.resolve() == model.resolve():
            raise InputError(f"{folder.path} is a file. Give a folder for the plots.")
        else:
            check_writable(folder.path)
        return folder

    def file(self, name: str) -> Path:
        return self.path / f"{name}.{self.image_format}"

    def write(self, figures: NamedFigures) -> list[Path]:
        from rbfga.plots import save

        written = []
        for name, figure in figures:
            self.path.mkdir(exist_ok=True)
            save(figure, self.file(name))
            written.append(self.file(name))
        return written


@dataclass(frozen=True)
class Plotting:
    """The options of a command whose plots are a by-product."""

    plots: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where plots go.", show_default="beside the model", rich_help_panel="Plots"),
    ] = None
    no_plots: Annotated[bool, Option("--no-plots", help="Draw none.", rich_help_panel="Plots")] = False
    image_format: ImageFormat = "png"

    def folder(self, model: Path, *inputs: PathLike) -> PlotFolder | None:
        # Nothing belongs beside a device or a pipe.
        if self.no_plots or (self.plots is None and model.exists() and not model.is_file()):
            return None
        return PlotFolder.checked(self.plots, model, self.image_format, *inputs)


def announce(written: list[Path]) -> None:
    for path in written:
        note(f"Wrote {path}")


def front_figures(saved: "ModelFile", baseline: float | None = None) -> NamedFigures:
    from rbfga.plots import front_figure

    if any(network.held_out_error is not None for network in saved.front):
        yield "front", front_figure(saved.front, saved.network, baseline)


def model_figures(saved: "ModelFile", X: Any = None, y: Any = None, baseline: float | None = None) -> NamedFigures:
    """The figures that the model file has the contents for. X and y are drawn with the fit."""
    from rbfga import plots

    if any(len(column) > 1 for column in saved.history.values()):
        yield "convergence", plots.convergence_figure(saved.history)
    yield from front_figures(saved, baseline)
    if len(saved.network.relevance) > 1:
        yield "relevance", plots.relevance_figure(saved.network.relevance)
    if plots.can_draw_fit(saved.network):
        yield "fit", plots.fit_figure({"": saved.network}, X, y)


def accuracy_figures(network: "RBFNetwork", y: Any, predicted: Any, held_out: bool) -> NamedFigures:
    """Held-out figures have their own names, so that those of other rows never replace them."""
    from rbfga import plots

    prefix, rows = (HELD_OUT, "held-out rows") if held_out else ("", "rows")
    if not len(y):
        return
    if network.classes is None:
        yield f"{prefix}predicted", plots.predicted_figure(y, predicted, network.targets, rows)
        yield f"{prefix}residuals", plots.residuals_figure(y, predicted, network.targets, rows)
    else:
        yield f"{prefix}confusion", plots.confusion_figure(y, predicted, network.classes, rows)
