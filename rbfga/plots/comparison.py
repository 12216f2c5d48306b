"""Figures of a comparison, drawn from its log or its summary. A method has one colour in all of them."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator, StrMethodFormatter

from rbfga.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, SKY, VERMILION, label, panels
from rbfga.runner import Log, median_interval

# By a method's name, or else by its family: the part of the name before a comma.
COLORS = {
    "k-means": BLACK,
    "Two-stage": BLACK,
    "Exact": GREY,
    "Random search": ORANGE,
    "GA": VERMILION,
    "GA, random start": SKY,
    "Gradient restarts": PURPLE,
    "Memetic GA": BLUE,
    "rbfga": BLUE,
    "MLP": GREEN,
}
MARKERS, DASHES = "osD^vPX<", ("-", "--", ":", "-.")
NOTE: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "color": GREY}
STEPS = 200


def _color(method: str) -> str | None:
    return COLORS.get(method) or COLORS.get(method.partition(",")[0])


def _styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Methods that share a colour get other dashes. Unknown ones take the colours that are left."""
    known = {method: _color(method) for method in methods}
    spare = cycle([color for color in PALETTE if color not in known.values()] or PALETTE)
    styles: dict[str, dict[str, Any]] = {}
    for method, own in known.items():
        color = own or next(spare)
        earlier = sum(style["color"] == color for style in styles.values())
        styles[method] = {"color": color, "linestyle": DASHES[earlier % len(DASHES)], "label": label(method)}
    return styles


def _finite(values: Any) -> np.ndarray:
    values = np.asarray(values, float)
    return np.where(np.abs(values) < 1e40, values, np.nan)


def _scale(axis: Axis, values: Any, ticks: int = 6) -> None:
    """A log scale where the values span enough to need one, with few and plain ticks."""
    values = _finite(values)
    values = values[~np.isnan(values)]
    if not len(values) or values.min() <= 0 or values.max() < 5 * values.min():
        axis.set_major_locator(MaxNLocator(ticks - 1, steps=[1, 2, 5, 10]))
        return
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    decades = np.log10(values.max() / values.min())
    subs = (1.0, 2.0, 5.0) if 3 * decades < ticks else (1.0, 3.0) if 2 * decades < ticks else (1.0,)
    axis.set_major_locator(LogLocator(subs=subs, numticks=ticks + 1))
    axis.set_minor_formatter(NullFormatter())
    if values.min() > 1e-4 and values.max() < 1e5:
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))


def _banded(axes: Axes, x: Any, interval: Sequence[Any], **style: Any) -> None:
    median, low, high = map(_finite, interval)
    axes.plot(x, median, linewidth=1.5, **style)
    axes.fill_between(x, low, high, color=style["color"], alpha=0.16, linewidth=0)


def _legend(figure: Figure, found: list[Axes]) -> None:
    entries = {name: handle for axes in found for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    columns = max(2, int(figure.get_figwidth() / 1.9))
    columns = -(-len(entries) // -(-len(entries) // columns)) if entries else 1  # rows of equal length
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)


def error_label(log: Log, problem: str) -> str:
    return "Share of test rows misclassified" if log.settings["problems"][problem]["classes"] else "Test RMSE"


def curves_figure(log: Log, shown: Sequence[tuple[str, int]], against: Sequence[str] = ("seconds",)) -> Figure:
    """Convergence: the median test error of the best network so far, with its interval over the seeds.

    There is a panel for each (problem, size) that is `shown`, and for each of "seconds" and "evaluations" in `against`.
    """
    views = [(problem, size, column) for problem, size in shown for column in against]
    figure, found = panels(len(views), 2 if len(views) == 4 else 3, (4.3, 3.4))
    styles = _styles(log.runs["method"])
    for axes, (problem, size, column) in zip(found, views, strict=True):
        rows = log.generations[(log.generations["problem"] == problem) & (log.generations["size"] == size)]
        spent, drawn = rows[column].astype(float).dropna(), [np.empty(0)]
        if len(spent):
            steps = np.geomspace(spent[spent > 0].min(), 1.05 * spent.max(), STEPS)
            for (trial, method), _ in rows.groupby(["trial", "method"]):
                interval = median_interval(log.leading_errors(trial, steps, column))
                _banded(axes, steps, interval, **styles[method])
                drawn.append(interval.median)
            _scale(axes.xaxis, steps)
        _scale(axes.yaxis, np.concatenate(drawn))
        axes.margins(x=0)
        axes.set(xlabel=column.capitalize(), ylabel=error_label(log, problem))
        axes.set_title(label(problem) + f", {size} units" * bool(size), fontsize=10)
    _legend(figure, found)
    return figure


def sizes_figure(table: pd.DataFrame, ylabel: str = "Test RMSE", line: float | None = None) -> Figure:
    """A summary's errors and intervals against size: a panel a problem, a line a method. `line` marks an error."""
    problems = table.groupby("problem", sort=False)
    figure, found = panels(len(problems), 2 if len(problems) == 4 else 3, (4.3, 3.4))
    styles, markers = _styles(table["method"]), dict(zip(table["method"].unique(), cycle(MARKERS)))
    for axes, (problem, rows) in zip(found, problems, strict=True):
        for method, own in rows.sort_values("size", kind="stable").groupby("method", sort=False):
            marks = {"marker": markers[method], "markersize": 4 if len(own) > 1 else 7}
            _banded(axes, own["size"], [own["test_error"], own["low"], own["high"]], **styles[method], **marks)
        if line is not None:
            axes.axhline(line, color=GREY, linewidth=0.8, linestyle="--", label="Target")
        _scale(axes.yaxis, rows["test_error"])
        axes.set(xscale="log", xlabel="Units", ylabel=ylabel)
        sizes = np.unique(rows["size"])[::-1]
        ticks = [sizes[0]]
        for size in sizes:
            if np.log(ticks[-1] / size) > np.log(sizes[0] / sizes[-1]) / 13:
                ticks.append(size)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_title(label(problem), fontsize=10)
    _legend(figure, found)
    return figure


def intervals_figure(
    table: pd.DataFrame,
    columns: Sequence[str] = ("test_error", "low", "high"),
    xlabel: str = "Test RMSE",
    line: float | None = None,
    others: str = GREY,
) -> Figure:
    """A dot and a bar for each method, from three `columns` of a summary, in a panel for each problem.

    `line` marks a value. Methods that have no colour of their own get `others`.
    """
    problems, methods = table.groupby("problem", sort=False), list(table["method"].unique())
    across = min(len(problems), 3 if len(problems) in (5, 6, 9) else 4)
    figure, found = panels(len(problems), across, (2.3 + 1.9 / across, 0.95 + 0.2 * len(methods)))
    for position, (axes, (problem, rows)) in enumerate(zip(found, problems, strict=True)):
        values = _finite(rows[list(columns)])
        for method, (middle, low, high) in zip(rows["method"], values, strict=True):
            height, color = methods.index(method), _color(method) or others
            axes.plot([low, high], [height, height], color=color, linewidth=1.4, solid_capstyle="butt")
            axes.plot(middle, height, "o", color=color, markersize=5)
            if np.isnan(middle):
                axes.text(0.5, height, "no result", transform=axes.get_yaxis_transform(), **NOTE)
        if line is not None:
            axes.axvline(line, color=BLACK, linewidth=0.8, zorder=1)
        _scale(axes.xaxis, values, ticks=5)
        axes.set_yticks(range(len(methods)), [label(method) * (position % across == 0) for method in methods])
        axes.tick_params(axis="y", length=0)
        axes.set(ylim=(len(methods) - 0.4, -0.6), xlabel=xlabel or label(problem))
        axes.set_title(label(problem) * bool(xlabel), fontsize=10)
    return figure
