"""Figures of a comparison, drawn from its log or its summary. A method has one colour in all of them."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rbfga.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    PURPLE,
    SKY,
    VERMILION,
    label,
    legend_below,
    panels,
    scale_to,
    short_number,
    units_axis,
)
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
LINE_COLORS = (*PALETTE[:-1], GREY)  # a yellow line is too faint
MARKERS, DASHES = "osD^vPX<", ("-", "--", ":", "-.")
NOTE: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "color": GREY}
STEPS = 200
MOST_BANDS = 3  # more would blend, so their intervals become bars
BARS = 4  # along a curve


def _color(method: str) -> str | None:
    return COLORS.get(method) or COLORS.get(method.partition(",")[0])


def _styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Two methods of a family share its colour, with other dashes. The rest take the colours that are left."""
    known: dict[str, str | None] = {}
    for method in dict.fromkeys(methods):
        known[method] = COLORS.get(method) or (_color(method) if [*known.values()].count(_color(method)) < 2 else None)
    spare = cycle([*(color for color in LINE_COLORS if color not in known.values()), *LINE_COLORS])
    styles: dict[str, dict[str, Any]] = {}
    for method, own in known.items():
        color = own or next(spare)
        earlier = sum(style["color"] == color for style in styles.values())
        styles[method] = {"color": color, "linestyle": DASHES[earlier % len(DASHES)], "label": label(method)}
    return styles


def _finite(values: Any) -> np.ndarray:
    values = np.asarray(values, float)
    return np.where(np.abs(values) < 1e40, values, np.nan)


def _with_intervals(axes: Axes, series: Sequence[tuple[Any, Sequence[Any], dict[str, Any]]]) -> None:
    """Each is (x, (median, low, high), style). A few get bands; many get bars, which take turns along x."""
    for position, (x, interval, style) in enumerate(series):
        x, (median, low, high) = np.asarray(x, float), map(_finite, interval)
        axes.plot(x, median, linewidth=1.5, **style)
        if len(series) <= MOST_BANDS and len(x) > 1:
            axes.fill_between(x, low, high, color=style["color"], alpha=0.16, linewidth=0)
            continue
        turn = (position + 0.5) / len(series)
        if "marker" in style:
            at, beside = np.arange(len(x)), 1 + 0.06 * (turn - 0.5)
        else:
            at, beside = ((np.arange(BARS) + turn) / BARS * len(x)).astype(int), 1
        axes.vlines(x[at] * beside, low[at], high[at], style["color"], linewidth=0.9)


def _steps(axes: Axes, spent: np.ndarray) -> np.ndarray:
    """Where to read the curves, on a log axis that keeps a start at 0."""
    first = spent[spent > 0].min() if spent.any() else 1.0
    steps = np.geomspace(first, 1.05 * max(first, spent.max()), STEPS)
    if spent.min() > 0:
        scale_to(axes.xaxis, steps)
        return steps
    axes.set_xscale("symlog", linthresh=first, linscale=0.3)
    axes.xaxis.set_major_formatter(short_number)
    return np.append([0, 0.999 * first], steps)


def error_label(log: Log, problem: str) -> str:
    return "Share of test rows misclassified" if log.settings["problems"][problem]["classes"] else "Test RMSE"


def curves_figure(log: Log, shown: Sequence[tuple[str, int]], against: Sequence[str] = ("seconds",)) -> Figure:
    """Convergence: the median test error of the best network so far, with its interval over the seeds.

    There is a panel for each (problem, size) that is `shown`, and for each column in `against`: "seconds",
    "evaluations" or "generation".
    """
    views = [(problem, size, column) for problem, size in shown for column in against]
    figure, found = panels(len(views), 2 if len(views) == 4 else 3, (4.3, 3.4))
    styles = _styles(log.runs["method"])
    for axes, (problem, size, column) in zip(found, views, strict=True):
        rows = log.generations[(log.generations["problem"] == problem) & (log.generations["size"] == size)]
        spent, series = rows[column].astype(float).dropna().to_numpy(), []
        if len(spent):
            steps = _steps(axes, spent)
            for (trial, method), _ in rows.groupby(["trial", "method"]):
                series.append((steps, median_interval(log.leading_errors(trial, steps, column)), styles[method]))
        _with_intervals(axes, series)
        scale_to(axes.yaxis, _finite([interval.median for _, interval, _ in series]))
        axes.margins(x=0)
        axes.set(xlabel=column.capitalize(), ylabel=error_label(log, problem))
        axes.set_title(label(problem) + f", {size} units" * bool(size), fontsize=10)
    legend_below(figure, found)
    return figure


def sizes_figure(table: pd.DataFrame, ylabel: str = "Test RMSE", line: float | None = None) -> Figure:
    """A summary's errors and intervals against size: a panel a problem, a line a method. `line` marks an error."""
    problems = table.groupby("problem", sort=False)
    figure, found = panels(len(problems), 2 if len(problems) == 4 else 3, (4.3, 3.4))
    styles, markers = _styles(table["method"]), dict(zip(table["method"].unique(), cycle(MARKERS)))
    for axes, (problem, rows) in zip(found, problems, strict=True):
        series = []
        for method, own in rows.sort_values("size", kind="stable").groupby("method", sort=False):
            marks = {"marker": markers[method], "markersize": 4 if len(own) > 1 else 7}
            series.append((own["size"], [own["test_error"], own["low"], own["high"]], styles[method] | marks))
        _with_intervals(axes, series)
        if line is not None:
            axes.axhline(line, color=GREY, linewidth=0.8, linestyle="--", label="Target")
        scale_to(axes.yaxis, _finite(rows["test_error"]))
        units_axis(axes, rows["size"])
        axes.set_ylabel(ylabel)
        axes.set_title(label(problem), fontsize=10)
    legend_below(figure, found)
    return figure


def intervals_figure(
    table: pd.DataFrame,
    columns: Sequence[str] = ("test_error", "low", "high"),
    xlabel: str = "Test RMSE",
    line: float | None = None,
    others: str = GREY,
) -> Figure:
    """A dot and a bar for each method, from three `columns` of a summary, in a panel for each problem.

    A method that ran at several sizes has a row and a marker for each. `line` marks a value. Methods that have no
    colour of their own get `others`.
    """
    table = table.assign(row=table["method"].map(label), marker=MARKERS[0])
    if "size" in table:
        swept = table.groupby(["problem", "method"])["size"].transform("nunique") > 1
        table["row"] += [f", {size:g} units" * several for size, several in zip(table["size"], swept, strict=True)]
        ranks = table.groupby(["problem", "method"])["size"].rank(method="dense").fillna(1)
        table["marker"] = [MARKERS[int(rank - 1) % len(MARKERS)] for rank in ranks]
    problems, names = (
        table.groupby("problem", sort=False),
        list(dict.fromkeys(zip(table["method"], table["row"], strict=True))),
    )
    across = min(len(problems), 3 if len(problems) in (5, 6, 9) else 4)
    figure, found = panels(len(problems), across, (2.3 + 1.9 / across, 0.95 + 0.2 * len(names)))
    for position, (axes, (problem, rows)) in enumerate(zip(found, problems, strict=True)):
        values = _finite(rows[list(columns)])
        for (method, row, marker), (middle, low, high) in zip(
            rows[["method", "row", "marker"]].to_numpy(), values, strict=True
        ):
            height, color = names.index((method, row)), _color(method) or others
            axes.plot([low, high], [height, height], color=color, linewidth=1.4, solid_capstyle="butt")
            axes.plot(middle, height, marker, color=color, markersize=5)
            if np.isnan(middle):
                axes.text(0.5, height, "no result", transform=axes.get_yaxis_transform(), **NOTE)
        if line is not None:
            axes.axvline(line, color=BLACK, linewidth=0.8, zorder=1)
        scale_to(axes.xaxis, values, ticks=5)
        axes.set_yticks(range(len(names)), [row * (position % across == 0) for _, row in names])
        axes.tick_params(axis="y", length=0)
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=xlabel or label(problem))
        axes.set_title(label(problem) * bool(xlabel), fontsize=10)
    return figure
