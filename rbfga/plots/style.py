"""The look that all figures share."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.collections import PathCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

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
DOTS_PER_INCH = 200
DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)  # of the numbers that stand for dates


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
        axes.ticklabel_format(scilimits=(-3, 5))
        found.append(axes)
    return figure, found


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short_number(value: float, _position: Any = None) -> str:
    """Without mathtext, whose parser takes as long to start as a figure takes to draw."""
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{value:.4g}"
    return np.format_float_scientific(value, 3, trim="-", exp_digits=1).replace("+", "").replace(".e", "e")


def spans_decades(values: np.ndarray) -> bool:
    """Whether a linear axis would squeeze most of the values into one corner."""
    if not len(values) or not values.min() > 0:
        return False
    low, high = np.quantile(values, [0.1, 0.9])
    return bool(high > 30 * low)


def scale_to(axis: Axis, values: Any, ticks: int = 6) -> None:
    """A log scale where the values span enough to need one, with few and plain ticks."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if not len(values) or values.min() <= 0 or values.max() < 5 * values.min():
        axis.set_major_locator(MaxNLocator(ticks - 1, steps=[1, 2, 5, 10]))
        return
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    decades = np.log10(values.max()) - np.log10(values.min())
    subs = (1.0, 2.0, 5.0) if 3 * decades < ticks else (1.0, 3.0) if 2 * decades < ticks else (1.0,)
    axis.set_major_locator(LogLocator(subs=subs, numticks=ticks + 1))
    axis.set_major_formatter(FuncFormatter(short_number))
    axis.set_minor_formatter(NullFormatter())
    if decades > 2:  # each tick is drawn on its own, and slowly
        axis.set_minor_locator(NullLocator())


def units_axis(axes: Axes, sizes: Any) -> None:
    """A log axis of sizes that has room for 0, with ticks at those of them that fit."""
    sizes = np.unique(sizes)
    if sizes[0] > 0:
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    places = np.log(sizes.clip(0.5))
    kept = [0]
    for position, place in enumerate(places):
        if place - places[kept[-1]] > np.ptp(places) / 13:
            kept.append(position)
    axes.set_xticks(sizes[kept], [f"{size:g}" for size in sizes[kept]])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Units")


def date_ticks(axis: Axis, low: float, high: float) -> None:
    """Label an axis of day numbers with their dates."""
    locator = AutoDateLocator(UTC, minticks=3, maxticks=7)
    days = np.asarray(locator.tick_values(*(DAY_ZERO + timedelta(days=end) for end in (low, high))))
    shift = date2num(DAY_ZERO)
    days = days[(days - shift >= low) & (days - shift <= high)]
    formatter = ConciseDateFormatter(locator, UTC)
    axis.set_ticks(days - shift, formatter.format_ticks(days.tolist()))
    if len(days) and high - low < 366:  # the ticks may name no year
        axis.set_label_text(f"{axis.get_label_text()} ({formatter.get_offset()})".removesuffix(" ()"))


def legend_below(figure: Figure, found: Sequence[Axes]) -> None:
    """One legend for all panels, in as few rows of equal length as fit."""
    entries = {name: handle for axes in found for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    if entries:
        most = max(1, int(figure.get_figwidth() / (0.6 + 0.068 * max(map(len, entries)))))
        columns = -(-len(entries) // -(-len(entries) // most))
        figure.set_figheight(figure.get_figheight() + 0.2 * ((len(entries) - 1) // columns))
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)


def image_format(path: PathLike) -> str:
    """The format that a figure's file name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix == "pgf" or suffix not in FigureCanvasBase.get_supported_filetypes():  # PGF would need LaTeX
        raise InputError(f"Cannot write a figure to {path}. End its name with .png, .pdf or .svg.")
    return suffix


def embedding_fonts() -> Any:
    """A context in which fonts are written as TrueType: publishers refuse matplotlib's default, Type 3."""
    return rc_context({"pdf.fonttype": 42, "ps.fonttype": 42})


@contextmanager
def laid_out(figure: Figure, dpi: float) -> Iterator[None]:
    """With the layout solved and then held, which spares `savefig` a whole trial drawing."""
    engine, earlier_dpi = figure.get_layout_engine(), figure.dpi
    figure.set_dpi(dpi)
    try:
        if engine is not None:
            engine.execute(figure)
            figure.set_layout_engine(None)
        yield
    finally:
        figure.set_dpi(earlier_dpi)
        figure.set_layout_engine(engine)


def save(figure: Figure, path: PathLike, creator: str | None = None) -> None:
    """Write a figure atomically, in the format that the suffix names. PNG, PDF and SVG can name their `creator`."""
    suffix, metadata = image_format(path), {"Creator": creator} if creator else None
    # Figures are mostly flat colour, which run lengths pack about as well, and faster.
    options: dict[str, Any] = {"pil_kwargs": {"compress_type": zlib.Z_RLE}} if suffix == "png" else {}
    with replacing(path) as temporary, embedding_fonts(), laid_out(figure, DOTS_PER_INCH):
        figure.savefig(temporary, format=suffix, dpi=DOTS_PER_INCH, metadata=metadata, **options)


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
