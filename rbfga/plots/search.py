"""What the search found: the front and the inputs' relevance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rbfga.errors import InputError
from rbfga.network.model import RBFNetwork
from rbfga.plots.style import BLUE, GREY, VERMILION, label, panels, scale_to, units_axis

MOST_BARS = 25


def front_figure(front: Sequence[RBFNetwork], chosen: RBFNetwork, baseline: float | None = None) -> Figure:
    """Held-out error against units, with the `chosen` network marked and a linear model's error as `baseline`."""
    points = [(network.n_centers, network.held_out_error) for network in front if network.held_out_error is not None]
    if not points:
        raise InputError("No network on the front has a held-out error. Fit with more rows.")
    units, errors = np.array(points).T
    figure, (axes,) = panels()
    axes.plot(units, errors, "o-", color=BLUE, markersize=4, linewidth=1.2, label="Front")
    if chosen.held_out_error is not None:
        ring: dict[str, Any] = {"markersize": 11, "fillstyle": "none", "markeredgewidth": 1.6, "color": VERMILION}
        axes.plot(
            chosen.n_centers, chosen.held_out_error, "o", label=f"Chosen: {chosen.n_centers}", clip_on=False, **ring
        )
    if baseline is not None:
        axes.axhline(baseline, linestyle="--", color=GREY, linewidth=1, label="Linear model")
    units_axis(axes, units)
    if chosen.classes is None:
        targets = chosen.targets
        axes.set_ylabel(
            "Held-out RMSE of " + (label(targets[0]) if len(targets) == 1 else f"{len(targets)} targets, pooled")
        )
        scale_to(axes.yaxis, errors if baseline is None else np.append(errors, baseline), ticks=8)
    else:
        axes.set(ylabel="Held-out rows misclassified", ylim=(0, None))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return figure


def relevance_figure(relevance: Mapping[str, float]) -> Figure:
    """Each input's relevance, the largest first."""
    names = sorted(relevance, key=lambda name: -relevance[name])[:MOST_BARS]
    labels = list(map(label, names))
    figure, (axes,) = panels(size=(3.8 + 0.07 * max(map(len, labels), default=0), 1.0 + 0.26 * len(names)))
    bars = axes.barh(range(len(names)), [relevance[name] for name in names], height=0.7, color=BLUE)
    axes.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=8)
    axes.set_yticks(range(len(names)), labels)
    axes.margins(x=0.14)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_xlabel("Relevance" + (f" (top {MOST_BARS} of {len(relevance)})" if len(relevance) > MOST_BARS else ""))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(False, axis="y")
    return figure
