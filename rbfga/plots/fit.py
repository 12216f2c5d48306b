"""The fit for one or two inputs, with the units drawn on it."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from rbfga.errors import InputError
from rbfga.network.model import RBFNetwork
from rbfga.plots.style import BLACK, BLUE, GREY, PALETTE, VERMILION, dots, label, panels

MOST_OUTLINES = 64  # more would hide the fit, so larger networks show only their centres
MARGIN = 0.06
CURVE_POINTS, GRID_POINTS = 1500, 220
RADIUS = "Radius ($s = 1$)"


def can_draw_fit(network: RBFNetwork) -> bool:
    return len(network.inputs) <= 2 and not network.encoding.has_categories


def fit_figure(networks: Mapping[str, RBFNetwork], X: Any = None, y: Any = None, output: int = 0) -> Figure:
    """A panel a network: its fit, its centres, and each unit's edge, where s = 1. Panels share their scales.

    Without X, the view is the training data's box. Of several targets, the one at `output` is drawn.
    """
    if not networks or not all(map(can_draw_fit, networks.values())):
        raise InputError("The fit can be drawn only for networks of one or two numeric inputs. Use `rbfga explore`.")
    first = next(iter(networks.values()))
    rows = np.empty((0, len(first.inputs))) if X is None else np.asarray(first.encoding.matrix(X), float)
    values = np.full(len(rows), np.nan) if y is None or X is None else np.asarray(y).reshape(len(rows), -1)[:, output]
    steps = _view(first, rows)
    figure, found = panels(len(networks), 2 if len(networks) == 4 else 3, (5.0, 4.2), shared=True)
    if len(steps) == 1:
        for axes, network in zip(found, networks.values(), strict=True):
            _draw_curve(axes, network, steps[0], rows[:, 0], values, output)
    else:
        _draw_surfaces(figure, dict(zip(found, networks.values(), strict=True)), steps, rows, values, output)
    for axes, (name, network) in zip(found, networks.items(), strict=True):
        centers = _centers(network)
        hidden = ((centers < steps[:, 0]) | (centers > steps[:, -1])).any(axis=1).sum()
        size = f"{network.n_centers} unit{'s' * (network.n_centers > 1)}" + f", {hidden} out of view" * bool(hidden)
        axes.set_title(f"{label(name)} ({size})" if name else size, fontsize=10)
        axes.set(xlim=steps[0, [0, -1]], xlabel=label(network.inputs[0]))
        axes.locator_params(nbins=6)
    legend = {name: handle for axes in found for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(
        legend.values(),
        legend,
        loc="outside lower center",
        ncols=3 if len(found) == 1 else 6,
        frameon=False,
        fontsize=9,
    )
    return figure


def _numeric_features(network: RBFNetwork) -> np.ndarray:
    """The features that are the inputs themselves, and not marks of their gaps."""
    return np.searchsorted(network.encoding.owners, range(len(network.inputs)))


def _centers(network: RBFNetwork) -> np.ndarray:
    return network.centers[:, _numeric_features(network)]


def _view(network: RBFNetwork, rows: np.ndarray) -> np.ndarray:
    """(inputs, points): even steps across the data, or else the training box, or else the centres."""
    corners = rows[~np.isnan(rows).any(axis=1)]
    if not len(corners) and network.coverage is not None:
        corners = np.array([network.coverage.low, network.coverage.high])[:, _numeric_features(network)]
    elif not len(corners):
        corners = _centers(network)
    low, high = corners.min(axis=0), corners.max(axis=0)
    margin = np.where(high > low, MARGIN * (high - low), np.maximum(1, MARGIN * np.abs(low)))
    return np.linspace(low - margin, high + margin, CURVE_POINTS if len(low) == 1 else GRID_POINTS, axis=1)


def _depths(network: RBFNetwork, points: np.ndarray) -> np.ndarray:
    """(units, points): 1 at a unit's centre, 0 where s = 1, and negative beyond.

    These come from the network's own activations, so they hold under any mix or warp of the inputs.
    """
    features, depths = network.encoding.features(points), []
    for group in network.groups:
        center, edge = group.basis(np.array([0.0, 1.0]))
        depths.append((group.activations(features) - edge) / (center - edge))
    return np.vstack(depths)


def _class_label(value: object) -> str:
    return f"Class {label(value)}"


def _draw_curve(axes: Axes, network: RBFNetwork, grid: np.ndarray, x: np.ndarray, y: np.ndarray, output: int) -> None:
    points = grid[:, None]
    if network.classes is None:
        if len(y):
            dots(axes, x, y.astype(float), GREY, label="Data")
        axes.plot(grid, network.predict(points).reshape(len(grid), -1)[:, output], color=BLUE, label="Network")
        if network.errors is not None:
            lower, upper = (bound.reshape(len(grid), -1)[:, output] for bound in network.predict_interval(points))
            axes.fill_between(grid, lower, upper, color=BLUE, alpha=0.15, linewidth=0, label="90% interval")
        axes.set_ylabel(label(network.targets[output]))
    else:
        for name, share, color in zip(network.classes, network.predict_proba(points).T, cycle(PALETTE)):
            axes.plot(
                grid, share, color=color, label=_class_label(name) if len(network.classes) <= len(PALETTE) else None
            )
            dots(axes, x[y == name], np.full((y == name).sum(), 1.05), color)
        axes.set(ylabel="Probability", yticks=np.linspace(0, 1, 6))

    # The units lie in a strip below the curve, each on its own line so that their spans do not merge.
    centers, strip = _centers(network)[:, 0], axes.get_xaxis_transform()
    heights = 0.025 + 0.15 * (centers.argsort().argsort() % 8) / 7
    color = VERMILION if network.classes is None else BLACK
    axes.plot(centers, heights, "o", color=color, markersize=3.5, transform=strip, label="Centre")
    if network.n_centers <= MOST_OUTLINES:
        spans = [
            [(grid[inside][0], height), (grid[inside][-1], height)]
            for inside, height in zip(_depths(network, points) >= 0, heights, strict=True)
            if inside.any()
        ]
        axes.add_collection(LineCollection(spans, colors=color, linewidths=1, transform=strip, label=RADIUS), False)
    low, high = axes.dataLim.intervaly
    axes.update_datalim([(grid[0], low - 0.24 * (high - low))])
    axes.autoscale_view()


def _draw_surfaces(
    figure: Figure, networks: dict[Axes, RBFNetwork], steps: np.ndarray, rows: np.ndarray, y: np.ndarray, output: int
) -> None:
    points = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
    scores = {axes: network.scores(points).reshape(GRID_POINTS, GRID_POINTS, -1) for axes, network in networks.items()}
    first = next(iter(networks.values()))
    if first.classes is None:
        # The data sets the scale where there is any, so that a wild corner of one network does not flatten the rest.
        known = y.astype(float)[np.isfinite(y.astype(float))]
        extent = known if len(known) else np.array([score[..., output] for score in scores.values()])
        levels = MaxNLocator(24).tick_values(extent.min(), extent.max())
        shades = ScalarMappable(Normalize(levels[0], levels[-1]), "viridis")
        for axes, score in scores.items():
            axes.contourf(*steps, score[..., output], levels, cmap=shades.cmap, norm=shades.norm, extend="both")
            if len(rows):
                dots(axes, rows[:, 0], rows[:, 1], BLACK, label="Data").set(sizes=[4], alpha=0.4)
        figure.colorbar(shades, ax=list(networks), label=label(first.targets[output]), aspect=28)
    else:
        colors = [color for color, _ in zip(cycle(PALETTE), first.classes)]
        regions: dict[str, Any] = {"cmap": ListedColormap(colors), "vmin": -0.5, "vmax": len(colors) - 0.5}
        for axes, score in scores.items():
            axes.pcolormesh(*steps, score.argmax(axis=-1), alpha=0.22, rasterized=True, **regions)
            for name, color in zip(first.classes, colors, strict=True):
                named = _class_label(name) if len(colors) <= len(PALETTE) else None
                dots(axes, rows[y == name, 0], rows[y == name, 1], color)
                axes.plot([], [], "o", color=color, markersize=5, label=named)
    for axes, network in networks.items():
        _draw_units(axes, network, steps, points)
        axes.set(ylim=steps[1, [0, -1]], ylabel=label(network.inputs[1]))
        axes.grid(False)


def _draw_units(axes: Axes, network: RBFNetwork, steps: np.ndarray, points: np.ndarray) -> None:
    few = network.n_centers <= MOST_OUTLINES
    marker: dict[str, Any] = {"color": "white", "markeredgecolor": BLACK, "markersize": 6 if few else 3, "zorder": 4}
    axes.plot(*_centers(network).T, "o", label="Centre", **marker)
    if few:
        depths = _depths(network, points).reshape(-1, GRID_POINTS, GRID_POINTS)
        edges: list[Any] = [line for depth in depths for line in contour_generator(steps[0], steps[1], depth).lines(0)]
        color = "white" if network.classes is None else BLACK
        axes.add_collection(LineCollection(edges, colors=color, linewidths=0.8, alpha=0.85, zorder=3), False)
        axes.add_artist(Line2D([], [], color=GREY, linewidth=0.8, label=RADIUS))
