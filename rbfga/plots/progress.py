"""How a search went, from its history.

Islands take turns and may be judged on different rows, so they are lined up by generation and summarised.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rbfga.errors import InputError
from rbfga.plots.style import BLUE, ORANGE, VERMILION, legend_below, panels, scale_to

History: TypeAlias = pd.DataFrame | Mapping[str, Sequence[Any]]
INCHES = (5.2, 3.8)


def _records(history: History, *numbers: str) -> pd.DataFrame:
    """With `line`, which tells the populations apart, and `fit`, which counts the warm starts so far."""
    try:
        frame = pd.DataFrame(history).astype(dict.fromkeys(numbers, float) | {"phase": str})
        run = frame.reindex(columns=["trial", "seed"]).fillna(0).groupby(["trial", "seed"]).ngroup()
        final = frame["phase"] == "final"
        line = frame.groupby([run, "island"]).ngroup()
        frame["generation"] = frame.get("generation", line.groupby(line).cumcount()).astype(float)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The history lacks phase, island, {' or '.join(numbers)}. Fit the model again.") from error
    return frame.assign(line=line, fit=final.groupby(run).cumsum() - final).replace([np.inf, -np.inf], np.nan)


def _draw(
    axes: Axes, records: pd.DataFrame, column: str, x: pd.Series | None, band: bool = True, **style: Any
) -> list[float]:
    """The populations' median and middle half, by generation or at its `x`. One that has stopped is carried forward."""
    drawn: list[float] = []
    for _, fit in records.dropna(subset=column).groupby("fit"):
        lines = fit.groupby(["generation", "line"])[column].last().unstack().ffill()
        low, median, high = lines.quantile([0.25, 0.5, 0.75], axis=1).to_numpy()
        steps = lines.index if x is None else x[lines.index]
        axes.plot(steps, median, linewidth=1.5, marker="o" if len(steps) == 1 else "", **style)
        drawn += [*median]
        if band and lines.shape[1] > 1:
            axes.fill_between(steps, low, high, color=style["color"], alpha=0.16, linewidth=0)
            drawn += [*low, *high]
    return drawn


def _finish(figure: Figure, axes: Axes, records: pd.DataFrame, drawn: list[float]) -> Figure:
    if (count := records["line"].nunique()) > 1:
        noun = "populations" if "seed" in records else "islands"
        axes.set_title(f"Median and middle half of {count} {noun}", fontsize=10)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=6, integer=True, min_n_ticks=1)
    scale_to(axes.yaxis, drawn, ticks=8)
    legend_below(figure, [axes])
    return figure


def convergence_figure(history: History, link: str = "identity") -> Figure:
    """The champion's training RMSE against the evaluations of all islands up to its generation.

    `link` names the scale on which the search measured the target.
    """
    frame = _records(history, "evaluations", "train_rmse")
    own = frame["evaluations"].diff().fillna(frame["evaluations"])
    spent = own.groupby(frame["generation"]).sum().cumsum()
    final, evolving = (frame[(frame["phase"] == "final") == wanted] for wanted in (True, False))
    figure, (axes,) = panels(size=INCHES)
    drawn = _draw(axes, evolving, "train_rmse", spent, color=BLUE, label="Champion")
    if len(final):
        axes.plot(final["evaluations"], final["train_rmse"], "o", color=VERMILION, label="Final network")
    axes.set(xlabel="Evaluations", ylabel="Training RMSE" + f" of the target's {link}" * (link != "identity"))
    return _finish(figure, axes, evolving, [*drawn, *final["train_rmse"]])


def fitness_figure(history: History) -> Figure:
    """The best and the mean fitness by generation. A history without the mean shows the median.

    `history` is a model's `history_`, or one trial's rows of a comparison's `Log.generations`.
    """
    frame = pd.DataFrame(history)
    middle = "mean" if "mean_fitness" in frame and frame["mean_fitness"].notna().any() else "median"
    frame = _records(frame, "best_fitness", f"{middle}_fitness")
    evolving = frame[frame["phase"] != "final"]
    if evolving.empty:
        raise InputError("The history has no generations, since nothing evolved. Fit with method 'memetic' or 'ga'.")
    figure, (axes,) = panels(size=INCHES)
    drawn = _draw(axes, evolving, "best_fitness", None, color=BLUE, label="Best")
    name = f"Population's {middle}"
    drawn += _draw(axes, evolving, f"{middle}_fitness", None, band=False, color=ORANGE, linestyle="--", label=name)
    axes.set(xlabel="Generation", ylabel="Fitness (lower is better)")
    return _finish(figure, axes, evolving, drawn)
