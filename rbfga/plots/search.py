"""What the search did and found: convergence, the front and the inputs' relevance."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from rbfga.errors import InputError
from rbfga.network.model import RBFNetwork
from rbfga.plots.style import BLUE, GREY, PALETTE, VERMILION, label, panels, plain_log_ticks

MOST_BARS = 25


def _log_errors(axes: Axes, errors: np.ndarray) -> None:
    """A log scale where the errors span enough to need one."""
    if errors.min() > 0 and errors.max() > 4 * errors.min():
        axes.set_yscale("log")
        plain_log_ticks(axes.yaxis)


def convergence_figure(history: pd.DataFrame | Mapping[str, Sequence[Any]]) -> Figure:
    """The champion's training RMSE against evaluations: a line an island, a colour a phase."""
    try:
        frame = pd.DataFrame(history).astype({"phase": str, "island": str, "evaluations": float, "train_rmse": float})
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("The history lacks phases, islands, evaluations or errors. Fit the model again.") from error
    frame = frame[np.isfinite(frame["train_rmse"])]
    figure, (axes,) = panels(size=(5.2, 3.6))
    legend = {}
    for color, (phase, records) in zip(cycle(PALETTE), frame.groupby("phase", sort=False)):
        for _, island in records.groupby("island", sort=False):
            size = 3.5 if len(records) > 1 else 11
            (legend[label(phase)],) = axes.plot(
                island["evaluations"], island["train_rmse"], ".-", color=color, linewidth=1.1, markersize=size
            )
    axes.set(xlabel="Evaluations", ylabel="Training RMSE of the champion")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.locator_params(axis="x", nbins=6, integer=True, min_n_ticks=1)
    if len(frame):
        _log_errors(axes, frame["train_rmse"].to_numpy())
        axes.legend(legend.values(), legend, title="Phase", frameon=False, fontsize=9, title_fontsize=9)
    return figure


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
        axes.plot(units[[0, -1]], [baseline] * 2, "_--", color=GREY, linewidth=1, label="Linear model")
    axes.set(xscale="log", xlabel="Units")
    ticks = [units[0]]
    for size in units[1:]:
        if np.log(size / ticks[-1]) > np.log(units[-1] / units[0]) / 14:
            ticks.append(size)
    axes.set_xticks(ticks, [f"{size:.0f}" for size in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    if chosen.classes is None:
        axes.set_ylabel("Held-out RMSE" + (f" of {label(chosen.targets[0])}" if len(chosen.targets) == 1 else ""))
        _log_errors(axes, errors if baseline is None else np.append(errors, baseline))
    else:
        axes.set(ylabel="Held-out rows misclassified", ylim=(0, None))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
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
