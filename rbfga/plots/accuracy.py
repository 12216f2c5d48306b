"""Predictions against the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rbfga.plots.style import BLACK, VERMILION, dots, label, panels, scale_to, short_number, spans_decades, thinned

MOST_TARGETS = 12
MOST_COUNTED_CLASSES = 20  # beyond this, the cells are too small to hold numbers


def _target_panels(
    y: Any, predicted: Any, targets: Sequence[str], size: tuple[float, float]
) -> tuple[Figure, list[tuple[Axes, str, np.ndarray, np.ndarray]]]:
    """A panel for each of the first targets, with its name, its true values and its predictions."""
    figure, found = panels(min(len(targets), MOST_TARGETS), 2 if len(targets) == 4 else 3, size)
    if len(targets) > MOST_TARGETS:
        figure.suptitle(f"The first {MOST_TARGETS} of {len(targets):,} targets")
    true, estimates = (np.asarray(values, float).reshape(-1, len(targets)).T for values in (y, predicted))
    series = zip(found, map(label, targets), true, estimates, ~np.isnan(true), strict=False)
    return figure, [(axes, name, own[at], guess[at]) for axes, name, own, guess, at in series if at.any()]


def _which(predictions: int, rows: str, n_rows: int | None) -> str:
    return f"{n_rows or predictions:,} {rows}" + f", {predictions:,} predictions" * (n_rows not in (None, predictions))


def _log_limits(true: np.ndarray, estimate: np.ndarray) -> tuple[float, float] | None:
    return (true.min() / 2, 1.5 * max(true.max(), estimate.max())) if spans_decades(true) else None


def _at_edge(axes: Axes, x: np.ndarray, y: np.ndarray, marker: str, edge: float) -> None:
    """Predictions that a log axis has no room for, such as negative ones."""
    if len(x):
        shown, name = thinned(len(x)), f"{len(x):,} predicted below {short_number(float(f'{edge:.2g}'))}"
        axes.plot(x[shown], y[shown], marker, color=VERMILION, markersize=4, clip_on=False, label=name)
        axes.legend(loc="upper left", frameon=False, fontsize=8, handletextpad=0)


def predicted_figure(
    y: Any, predicted: Any, targets: Sequence[str] = ("y",), rows: str = "rows", n_rows: int | None = None
) -> Figure:
    """Predicted against true values, a panel a target, on log axes for one that spans decades.

    `rows` says in the title which rows these are, and `n_rows` how many, if some were predicted more than once.
    """
    figure, series = _target_panels(y, predicted, targets, (4.2, 4.2))
    for axes, name, true, estimate in series:
        if limits := _log_limits(true, estimate):
            below = estimate < limits[0]
            dots(axes, true[~below], estimate[~below])
            _at_edge(axes, true[below], np.full(below.sum(), limits[0]), "v", limits[0])
            for axis in axes.xaxis, axes.yaxis:
                scale_to(axis, limits)
        else:
            dots(axes, true, estimate)
            limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
            axes.locator_params(nbins=6)
        axes.plot(limits, limits, color=BLACK, linewidth=0.8)
        axes.set(xlim=limits, ylim=limits, box_aspect=1, xlabel=f"True {name}", ylabel=f"Predicted {name}")
        which, error = _which(len(true), rows, n_rows), short_number(np.sqrt(np.mean((true - estimate) ** 2)))
        axes.set_title(which + ("\n" if "predictions" in which else ", ") + f"RMSE {error}", fontsize=10)
    return figure


def residuals_figure(
    y: Any, predicted: Any, targets: Sequence[str] = ("y",), rows: str = "rows", n_rows: int | None = None
) -> Figure:
    """Residuals against predictions, with their histogram, a panel a target."""
    figure, series = _target_panels(y, predicted, targets, (5.2, 3.6))
    for axes, name, true, estimate in series:
        axes.locator_params(nbins=6)
        if limits := _log_limits(true, estimate):
            below = estimate < limits[0]
            dots(axes, estimate[~below], (true - estimate)[~below])
            _at_edge(axes, np.full(below.sum(), limits[0]), (true - estimate)[below], "<", limits[0])
            scale_to(axes.xaxis, limits)
            axes.set_xlim(limits)
        else:
            dots(axes, estimate, true - estimate)
        axes.axhline(0, color=BLACK, linewidth=0.8)
        axes.set(xlabel=f"Predicted {name}", ylabel="Residual (true \N{MINUS SIGN} predicted)")
        axes.set_title(_which(len(true), rows, n_rows), fontsize=10)
        edges = np.linspace(*axes.get_ylim(), int(np.clip(1.5 * np.sqrt(len(true)), 8, 50)))
        margin = axes.inset_axes((1.02, 0, 0.16, 1), sharey=axes)
        margin.stairs(*np.histogram(true - estimate, edges), orientation="horizontal", fill=True, color="#80B8D8")
        margin.set_axis_off()
    return figure


def confusion_figure(
    y: Any, predicted: Any, classes: Sequence[Any], rows: str = "rows", n_rows: int | None = None
) -> Figure:
    """How often each class is taken for each other. The shade is the share of the true class's rows."""
    true, estimate = pd.Series(np.asarray(y, object)), pd.Series(np.asarray(predicted, object))
    names = pd.Index([*classes, *true[~true.isin(classes)].unique()], dtype=object)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (names.get_indexer(true), names.get_indexer(estimate)), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    labels = list(map(label, names))
    longest = max(map(len, labels))
    side = min(3 + 0.28 * len(names), 10) + 0.06 * longest
    figure, (axes,) = panels(size=(side + 1.1, side))
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="Share of the true class", shrink=0.8)
    step = -(-len(names) // 50)
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if longest > 6 else {}
    axes.set_xticks(range(0, len(names), step), labels[::step], **slanted)
    axes.set_yticks(range(0, len(names), step), labels[::step])
    axes.set(xlabel="Predicted class", ylabel="True class")
    axes.set_title(
        f"{_which(len(true), rows, n_rows)}\n{1 - counts.trace() / len(true):.1%} misclassified", fontsize=10
    )
    axes.grid(False)
    axes.spines[:].set_visible(True)
    if len(names) <= MOST_COUNTED_CLASSES:
        for row, column in np.argwhere(counts):
            color = "white" if shares[row, column] > 0.55 else BLACK
            axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=color, fontsize=9)
    return figure
