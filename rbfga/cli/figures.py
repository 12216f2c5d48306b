"""The folder of figures that goes with a model."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rbfga.cli.console import note
from rbfga.cli.outputs import foreign, keep_previous
from rbfga.errors import InputError
from rbfga.files import PathLike, check_writable, is_stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rbfga.network.model import RBFNetwork
    from rbfga.network.storage import ModelFile

NamedFigures = Iterator[tuple[str, "Figure"]]
FORMATS = ("png", "pdf", "svg")
HELD_OUT = "held-out-"
_ACCURACY = ("predicted", "residuals", "confusion")
_NAMES = ("convergence", "fitness", "front", "relevance", "fit", *_ACCURACY, *(HELD_OUT + name for name in _ACCURACY))
STAMP = "rbfga plot of "  # in each file's metadata, before the `identity` of what it shows

ImageFormat = Annotated[
    str, Option("--format", metavar="|".join(FORMATS), help="The plots' format.", rich_help_panel="Plots")
]


def identity(shown: "RBFNetwork | str") -> str:
    """Tells one network, or the text of one log, from another."""
    return hashlib.sha256(shown.encode() if isinstance(shown, str) else shown.weights.tobytes()).hexdigest()[:16]


def _beside(model: Path) -> Path:
    return model.parent / f"{model.stem}-plots"


@dataclass(frozen=True)
class PlotFolder:
    path: Path
    image_format: str
    is_default: bool

    @staticmethod
    def checked(
        path: Path | None, model: Path, image_format: str, *inputs: PathLike, default: Path | None = None
    ) -> "PlotFolder":
        """The folder at `path`, else `default`, else beside the model. Refuses one that cannot be written."""
        if image_format not in FORMATS:
            raise InputError(f"--format takes one of {', '.join(FORMATS)}, not {image_format!r}.")
        folder = PlotFolder(path or default or _beside(model), image_format, path is None)
        if folder.path.is_dir():
            for file in map(folder.file, _NAMES):
                check_writable(file, model, *inputs)
                if folder.is_default and file.is_file() and not _may_be_ours(file.read_bytes()):
                    raise foreign(file, "--out or --plots")
        elif folder.path.exists() or folder.path.resolve() == model.resolve():
            raise InputError(f"{folder.path} is a file. Give a folder for the plots.")
        else:
            check_writable(folder.path)
        return folder

    def file(self, name: str) -> Path:
        return self.path / f"{name}.{self.image_format}"

    def write(self, figures: NamedFigures, shown: str) -> list[Path]:
        """`shown` is the `identity` of the figures' subject."""
        from rbfga.plots import save

        self.retire(shown)
        written = []
        for name, figure in figures:
            self.path.mkdir(exist_ok=True)
            save(figure, self.file(name), STAMP + shown)
            written.append(self.file(name))
        return written

    def retire(self, shown: str) -> None:
        """Remove the plots of any other model. One without a stamp may be the user's, and is only renamed."""
        for file in (self.path / f"{name}.{suffix}" for name in _NAMES for suffix in FORMATS):
            content = file.read_bytes() if file.is_file() else b""
            if stamp := re.search(STAMP.encode() + rb"(\w{16})", content):
                if stamp[1] != shown.encode():
                    file.unlink()
            elif self.is_default and _may_be_ours(content):
                keep_previous(file)
                file.unlink()


def _may_be_ours(content: bytes) -> bool:
    return STAMP.encode() in content or b"matplotlib.org" in content


def retire_plots(model: Path, network: "RBFNetwork") -> None:
    """After a model file has changed, so that the folder beside it never shows the one before."""
    if not is_stream(model):
        PlotFolder(_beside(model), FORMATS[0], is_default=True).retire(identity(network))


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
        if self.no_plots or (self.plots is None and is_stream(model)):
            return None
        return PlotFolder.checked(self.plots, model, self.image_format, *inputs)


def announce(written: list[Path]) -> None:
    for path in written:
        note(f"Wrote {path}")


def front_figures(saved: "ModelFile", baseline: float | None = None) -> NamedFigures:
    from rbfga.plots import front_figure

    if any(network.held_out_error is not None for network in saved.front):
        yield "front", front_figure(saved.front, saved.network, baseline)


def _convergence(saved: "ModelFile") -> "Figure":
    """A network with a unit on every row, or with none, did not evolve: its error is not on the link's scale."""
    from rbfga.plots import convergence_figure

    evolved = [one for one in (saved.network, *saved.front) if one.n_centers and one.posterior is None]
    link, history = (evolved or [saved.network])[0].link, saved.history
    if not link.is_identity and not any(one is saved.network for one in evolved):
        history = {name: column[:-1] for name, column in history.items()}
    return convergence_figure(history, link.name)


def model_figures(saved: "ModelFile", X: Any = None, y: Any = None, baseline: float | None = None) -> NamedFigures:
    """The figures that the model file has the contents for. X and y are drawn with the fit."""
    from rbfga import plots

    if any(phase != "final" for phase in saved.history.get("phase", ())):
        yield "convergence", _convergence(saved)
    if "best_fitness" in saved.history and saved.history["phase"].count("evolve") > 1:
        yield "fitness", plots.fitness_figure(saved.history)
    yield from front_figures(saved, baseline)
    if len(saved.network.relevance) > 1:
        yield "relevance", plots.relevance_figure(saved.network.relevance)
    if plots.can_draw_fit(saved.network):
        yield "fit", plots.fit_figure({"": saved.network}, X, y, output=None)


def accuracy_figures(network: "RBFNetwork", y: Any, predicted: Any, held_out: Any = None) -> NamedFigures:
    """`held_out` has the row of each held-out prediction. Such figures have their own names, so none replaces them."""
    from rbfga import plots

    prefix, rows, count = ("", "rows", None) if held_out is None else (HELD_OUT, "held-out rows", len(set(held_out)))
    if not len(y):
        return
    if network.classes is None:
        yield f"{prefix}predicted", plots.predicted_figure(y, predicted, network.targets, rows, count)
        yield f"{prefix}residuals", plots.residuals_figure(y, predicted, network.targets, rows, count)
    else:
        yield f"{prefix}confusion", plots.confusion_figure(y, predicted, network.classes, rows, count)
