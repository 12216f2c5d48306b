"""Predictions against the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rbfga.plots.style import BLACK, dots, label, panels

MOST_TARGETS = 12
MOST_COUNTED_CLASSES = 20  # beyond this, the cells are too small to hold numbers


def _by_target(y: Any, predicted: Any, targets: Sequence[str]) -> list[tuple[str, np.ndarray, np.ndarray]]:
    columns = (np.asarray(values, float).reshape(-1, len(targets)).T for values in (y, predicted))
    return list(zip(map(label, targets), *columns, strict=True))[:MOST_TARGETS]


def predicted_figure(y: Any, predicted: Any, targets: Sequence[str] = ("y",), rows: str = "rows") -> Figure:
    """Predicted against true values, a panel a target. `rows` says in the title which rows these are."""
    series = _by_target(y, predicted, targets)
    figure, found = panels(len(series), size=(4.2, 4.0))
    for axes, (name, true, estimate) in zip(found, series, strict=True):
        dots(axes, true, estimate)
        limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
        axes.plot(limits, limits, color=BLACK, linewidth=0.8)
        axes.set(xlim=limits, ylim=limits, box_aspect=1, xlabel=f"True {name}", ylabel=f"Predicted {name}")
        axes.locator_params(nbins=6)
        axes.set_title(f"{len(true):,} {rows}, RMSE {np.sqrt(np.mean((true - estimate) ** 2)):.4g}", fontsize=10)
    return figure


def residuals_figure(y: Any, predicted: Any, targets: Sequence[str] = ("y",), rows: str = "rows") -> Figure:
    """Residuals against predictions, with their histogram, a panel a target."""
    series = _by_target(y, predicted, targets)
    figure, found = panels(len(series), size=(5.2, 3.6))
    for axes, (name, true, estimate) in zip(found, series, strict=True):
        dots(axes, estimate, true - estimate)
        axes.axhline(0, color=BLACK, linewidth=0.8)
        axes.set(xlabel=f"Predicted {name}", ylabel="Residual (true \N{MINUS SIGN} predicted)")
        axes.locator_params(nbins=6)
        axes.set_title(f"{len(true):,} {rows}", fontsize=10)
        edges = np.linspace(*axes.get_ylim(), int(np.clip(1.5 * np.sqrt(len(true)), 8, 50)))
        margin = axes.inset_axes((1.02, 0, 0.16, 1), sharey=axes)
        margin.hist(true - estimate, edges.tolist(), orientation="horizontal", color="#80B8D8")
        margin.set_axis_off()
    return figure


def confusion_figure(y: Any, predicted: Any, classes: Sequence[Any], rows: str = "rows") -> Figure:
    """How often each class is taken for each other. The shade is the share of the true class's rows."""
    true, estimate = pd.Series(np.asarray(y, object)), pd.Series(np.asarray(predicted, object))
    names = pd.Index([*classes, *true[~true.isin(classes)].unique()], dtype=object)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (names.get_indexer(true), names.get_indexer(estimate)), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    labels = list(map(label, names))
    longest = max(map(len, labels))
    side = min(3 + 0.28 * len(names), 10) + 0.06 * longest
    figure, (axes,) = panels(size=(side + 0.9, side))
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="Share of the true class", shrink=0.8)
    step = -(-len(names) // 50)
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if longest > 6 else {}
    axes.set_xticks(range(0, len(names), step), labels[::step], **slanted)
    axes.set_yticks(range(0, len(names), step), labels[::step])
    axes.set(xlabel="Predicted class", ylabel="True class")
    axes.set_title(f"{len(true):,} {rows}, {1 - counts.trace() / len(true):.1%} misclassified", fontsize=10)
    axes.grid(False)
    axes.spines[:].set_visible(True)
    if len(names) <= MOST_COUNTED_CLASSES:
        for row, column in np.argwhere(counts):
            color = "white" if shares[row, column] > 0.55 else BLACK
            axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=color, fontsize=9)
    return figure
