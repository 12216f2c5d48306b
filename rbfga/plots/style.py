"""The look that all figures share."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from rbfga.errors import InputError
from rbfga.files import PathLike, replacing
from rbfga.text import printable

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, YELLOW = PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
    "#F0E442",
)
GREY = "#777777"
PANEL_INCHES = (4.6, 3.6)
LONGEST_LABEL = 40
MOST_DOTS = 5000


def label(text: object) -> str:
    """The user's text, on one short line and never read as mathtext."""
    line = " ".join(printable(text).split())
    return (line if len(line) <= LONGEST_LABEL else line[: LONGEST_LABEL - 1] + "…").replace("$", r"\$")


def panels(
    count: int = 1, columns: int = 3, size: tuple[float, float] = PANEL_INCHES, shared: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` styled panels of `size` inches, at most `columns` a row, perhaps with `shared` axes."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    found: list[Axes] = []
    for position in range(1, count + 1):
        first = found[0] if found and shared else None
        axes = figure.add_subplot(rows, columns, position, sharex=first, sharey=first, axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=PALETTE)
        axes.grid(color="#E6E6E6", linewidth=0.6)
        axes.tick_params(labelsize=9)
        found.append(axes)
    return figure, found


def plain_log_ticks(axis: Axis) -> None:
    """Label a drawn log axis 0.2, 0.5, 1 where it spans too little for powers of ten to tell much."""
    low, high = sorted(axis.get_view_interval())
    if high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 8 * low else "all"))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())


def image_format(path: PathLike) -> str:
    """The format that a figure's file name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix == "pgf" or suffix not in FigureCanvasBase.get_supported_filetypes():  # PGF would need LaTeX
        raise InputError(f"Cannot write a figure to {path}. End its name with .png, .pdf or .svg.")
    return suffix


def save(figure: Figure, path: PathLike, creator: str | None = None) -> None:
    """Write a figure atomically, in the format that the suffix names. PNG, PDF and SVG can name their `creator`."""
    with replacing(path) as temporary:
        figure.savefig(
            temporary, format=image_format(path), dpi=200, metadata={"Creator": creator} if creator else None
        )


def thinned(rows: int) -> np.ndarray:
    """The positions of the rows to draw: all of them, or a fixed sample where dots would only pile up."""
    if rows <= MOST_DOTS:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, MOST_DOTS, replace=False))


def dots(axes: Axes, x: np.ndarray, y: np.ndarray, color: str = BLUE, **style: Any) -> PathCollection:
    """Scatter rows of data, smaller and fainter the more there are."""
    shown = thinned(len(x))
    size, alpha = (
        float(np.interp(len(shown), [50, 500, MOST_DOTS], scale)) for scale in ([22, 11, 4], [0.9, 0.6, 0.35])
    )
    return axes.scatter(x[shown], y[shown], s=size, color=color, alpha=alpha, linewidths=0, **style)
