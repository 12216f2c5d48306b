"""The fit for one or two inputs, with the units drawn on it."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter

from rbfga.errors import InputError
from rbfga.network.model import RBFNetwork
from rbfga.plots.scene import GRID_POINTS, Scene, centers_of
from rbfga.plots.style import (
    BLACK,
    BLUE,
    GREY,
    PALETTE,
    VERMILION,
    counted,
    date_ticks,
    dots,
    label,
    legend_below,
    panels,
    scale_to,
    short_number,
    spans_decades,
)

MOST_OUTLINES = 64  # more would hide the fit, so larger networks show only their centres
MOST_OUTLINES_ON_CLASSES = 20  # where they compete with the decision boundary
MOST_OUTPUTS = 6
STRIP = 0.24  # the room for the units below a curve, as a share of the curve's height
RADIUS = "Radius (s = 1)"

Panel = tuple[str, RBFNetwork, Scene]


def can_draw_fit(network: RBFNetwork) -> bool:
    return len(network.inputs) <= 2 and not network.encoding.has_categories


def fit_figure(networks: Mapping[str, RBFNetwork], X: Any = None, y: Any = None, output: int | None = 0) -> Figure:
    """A panel a network: its fit, its centres, and each unit's edge, where s = 1. Panels share their scales.

    Without X, the view is the training data's box. Of several targets, the one at `output` is drawn; with None, each
    of the first six.
    """
    if not networks or not all(map(can_draw_fit, networks.values())):
        raise InputError("The fit can be drawn only for networks of one or two numeric inputs. Use `rbfga explore`.")
    targets = len(next(iter(networks.values())).targets)
    outputs = range(min(targets, MOST_OUTPUTS)) if output is None else [output]
    scenes = [Scene.of(list(networks.values()), X, y, position) for position in outputs]
    figure = draw_panels([(name, network, scene) for scene in scenes for name, network in networks.items()])
    if output is None and targets > MOST_OUTPUTS:
        figure.suptitle(f"The first {MOST_OUTPUTS} of {targets:,} targets")
    return figure


def draw_panels(shown: Sequence[Panel], steady: bool = False) -> Figure:
    """A `steady` figure's axes and legend depend on its scene alone, as the frames of a film must."""
    scenes = list(dict.fromkeys(scene for _, _, scene in shown))
    figure, found = panels(len(shown), 2 if len(shown) == 4 else 3, (5.0, 4.2), shared=len(scenes) == 1)
    for axes, (name, network, scene) in zip(found, shown, strict=True):
        steps, centers = scene.steps, centers_of(network)
        axes.locator_params(nbins=6)
        if len(steps) == 1:
            _draw_curve(axes, network, scene, steady)
        else:
            (_draw_surface if network.classes is None else _draw_regions)(axes, network, scene)
            _draw_units(axes, network, scene, steady)
            axes.set(ylim=steps[1, [0, -1]], ylabel=label(network.inputs[1]))
            axes.grid(False)
        hidden = ((centers < steps[:, 0]) | (centers > steps[:, -1])).any(axis=1).sum()
        size = counted(network.n_centers, "unit") + f", {hidden} out of view" * bool(hidden)
        size += f", {network.tail} tail" * (network.tail != "none")
        size += f", {network.link.name} link" * (not network.link.is_identity)
        axes.set_title(f"{label(name)} ({size})" if name else size, fontsize=10)
        axes.set(xlim=steps[0, [0, -1]], xlabel=label(network.inputs[0]))
        for axis, column, ends in zip((axes.xaxis, axes.yaxis), network.encoding.columns, steps, strict=False):
            if column.notation is not None and column.notation.kind == "date":
                date_ticks(axis, ends[0], ends[-1])
    for scene in scenes:
        if len(scene.steps) == 2 and scene.networks[0].classes is None:
            own = [axes for axes, panel in zip(found, shown, strict=True) if panel[2] is scene]
            _add_colorbar(figure, own, scene)
    legend_below(figure, found)
    return figure


def _depths(network: RBFNetwork, points: np.ndarray) -> np.ndarray:
    """(units, points): 1 at a unit's centre, 0 where s = 1, and negative beyond.

    These come from the network's own activations, so they hold under any mix or warp of the inputs.
    """
    features, depths = network.encoding.features(points), [np.empty((0, len(points)))]
    for group in network.groups:
        center, edge = group.basis(np.array([0.0, 1.0]))
        if center:
            depths.append((group.activations(features) - edge) / (center - edge))
        else:  # a spline, which starts from 0, has no edge
            depths.append(np.full((len(group.centers), len(points)), -1.0))
    return np.vstack(depths)


def _class_styles(network: RBFNetwork) -> list[tuple[Any, str, str | None]]:
    """Each class with its colour, and with its name in the legend if no other class has that colour."""
    classes = network.classes or ()
    named = len(classes) <= len(PALETTE)
    return [(one, color, f"Class {label(one)}" if named else None) for one, color in zip(classes, cycle(PALETTE))]


def _draw_curve(axes: Axes, network: RBFNetwork, scene: Scene, steady: bool) -> None:
    grid, x, y = scene.steps[0], scene.rows[:, 0], scene.y
    if network.classes is None:
        if len(y):
            dots(axes, x, y.astype(float), GREY, label="Data")
        axes.plot(grid, scene.response(network), color=BLUE, label="Network")
        if network.errors is not None and not steady:
            low, high = (one.reshape(len(grid), -1)[:, scene.output] for one in network.predict_interval(scene.points))
            axes.fill_between(grid, low, high, color=BLUE, alpha=0.15, linewidth=0, label="90% interval")
        axes.set_ylabel(label(network.targets[scene.output]))
    else:
        shares = network.predict_proba(scene.points).T
        heights = np.linspace(1.05, 1.15, len(shares))  # a line a class, so that none covers another
        for (one, color, name), share, height in zip(_class_styles(network), shares, heights, strict=True):
            axes.plot(grid, share, color=color, label=name)
            dots(axes, x[y == one], np.full((y == one).sum(), height), color)
        axes.set(ylabel="Probability", yticks=np.linspace(0, 1, 6))
    _draw_strip(axes, network, scene, steady)

    if network.classes is not None:
        axes.set_ylim(-STRIP - 0.08, 1.2)
    elif spans_decades(scene.heights):
        low, high = scene.heights.min() / 2, 2 * scene.heights.max()
        scale_to(axes.yaxis, [low, high])
        axes.set_ylim(low * (low / high) ** STRIP, high)
    else:
        low, high = (scene.heights.min(), scene.heights.max()) if steady else axes.dataLim.intervaly
        axes.update_datalim([(grid[0], low - STRIP * (high - low))])
        axes.autoscale_view()
        if steady and high > low:
            axes.set_ylim(low - (STRIP + 0.1) * (high - low), high + 0.1 * (high - low))


def _draw_strip(axes: Axes, network: RBFNetwork, scene: Scene, steady: bool) -> None:
    """The units lie below the curve, each on its own line so that their spans do not merge."""
    if not network.n_centers and not steady:
        return
    grid, centers, strip = scene.steps[0], centers_of(network)[:, 0], axes.get_xaxis_transform()
    heights = 0.025 + 0.15 * (centers.argsort().argsort() % 8) / 7
    color, few = VERMILION if network.classes is None else BLACK, network.n_centers <= MOST_OUTLINES
    axes.plot(centers, heights, "o", color=color, markersize=3.5 if few else 2, transform=strip, label="Centre")
    if few or steady:
        spans = [
            [(grid[inside][0], height), (grid[inside][-1], height)]
            for inside, height in zip(_depths(network, scene.points) >= 0 if few else (), heights, strict=False)
            if inside.any()
        ]
        axes.add_collection(LineCollection(spans, colors=color, linewidths=1, transform=strip, label=RADIUS), False)


def _shades(scene: Scene) -> tuple[np.ndarray, Normalize]:
    low, high = scene.heights.min(), scene.heights.max()
    if spans_decades(scene.heights):
        return np.geomspace(low, high, 25), LogNorm(low, high)
    levels = np.asarray(MaxNLocator(24).tick_values(low, high))
    return levels, Normalize(levels[0], levels[-1])


def _add_colorbar(figure: Figure, found: list[Axes], scene: Scene) -> None:
    norm, name = _shades(scene)[1], label(scene.networks[0].targets[scene.output])
    bar = figure.colorbar(ScalarMappable(norm, "viridis"), ax=found, label=name, aspect=28)
    if isinstance(norm, LogNorm):
        bar.ax.yaxis.set_major_formatter(short_number)
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        bar.ax.ticklabel_format(axis="y", scilimits=(-3, 5))


def _draw_surface(axes: Axes, network: RBFNetwork, scene: Scene) -> None:
    levels, norm = _shades(scene)
    inset = 1e-3 * np.diff(levels)  # what lies beyond the scale gets the colour of its end
    heights = scene.response(network).clip(levels[0] + inset[0], levels[-1] - inset[-1])
    axes.contourf(*scene.steps, heights.reshape(GRID_POINTS, GRID_POINTS), levels, cmap="viridis", norm=norm)
    if len(scene.rows):
        marks = dots(axes, scene.rows[:, 0], scene.rows[:, 1], BLACK, label="Data")
        marks.set(sizes=marks.get_sizes() / 2, edgecolor="white", linewidth=0.25)


def _draw_regions(axes: Axes, network: RBFNetwork, scene: Scene) -> None:
    scores, styles = network.scores(scene.points).reshape(GRID_POINTS, GRID_POINTS, -1), _class_styles(network)
    winners, colors = scores.argmax(axis=-1), ListedColormap([color for _, color, _ in styles])
    axes.pcolormesh(*scene.steps, winners, alpha=0.22, rasterized=True, cmap=colors, vmin=-0.5, vmax=len(styles) - 0.5)
    for one, color, name in styles:
        dots(axes, scene.rows[scene.y == one, 0], scene.rows[scene.y == one, 1], color)
        axes.plot([], [], "o", color=color, markersize=5, label=name)
    runner_up, top = np.moveaxis(np.sort(scores, axis=-1)[..., -2:], -1, 0) if len(styles) > 1 else (0, 0)
    leads = [scores[..., k] - np.where(winners == k, runner_up, top) for k in np.unique(winners)]
    boundary = LineCollection(_zero_lines(scene.steps, leads), colors=BLACK, linewidths=1.5, zorder=5)
    boundary.set_label("Decision boundary")
    axes.add_collection(boundary, False)


def _zero_lines(steps: np.ndarray, surfaces: Any) -> list[Any]:
    return [line for surface in surfaces for line in contour_generator(steps[0], steps[1], surface).lines(0)]


def _draw_units(axes: Axes, network: RBFNetwork, scene: Scene, steady: bool) -> None:
    if not network.n_centers and not steady:
        return
    on_classes = network.classes is not None
    few = network.n_centers <= (MOST_OUTLINES_ON_CLASSES if on_classes else MOST_OUTLINES)
    marker: dict[str, Any] = {
        "color": "white",
        "markeredgecolor": BLACK,
        "markersize": 5.5 if few else 3.5,
        "zorder": 4,
    }
    axes.plot(*centers_of(network).T, "o", label="Centre", markeredgewidth=0.8, **marker)
    if few:
        edges = _zero_lines(scene.steps, _depths(network, scene.points).reshape(-1, GRID_POINTS, GRID_POINTS))
        look: dict[str, Any] = (
            {"colors": GREY, "linewidths": 0.5} if on_classes else {"colors": "white", "linewidths": 0.8}
        )
        axes.add_collection(LineCollection(edges, alpha=0.8, zorder=3, **look), False)
    if few or steady:
        axes.add_artist(Line2D([], [], color=GREY, linewidth=0.8, label=RADIUS))
