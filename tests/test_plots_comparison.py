"""The figures of a comparison."""

from pathlib import Path

import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PolyCollection

from rbfga import Log, plots
from rbfga.plots.comparison import curves_figure, intervals_figure, sizes_figure

LOG = Log.load(Path(__file__).with_name("models") / "log-1")


def summary(methods):
    rows = [("p", size, method, 8 / size, 7 / size, 9 / size) for method in methods for size in (4, 8)]
    return pd.DataFrame(rows, columns=["problem", "size", "method", "test_error", "low", "high"])


def test_each_size_has_its_own_row_and_marker():
    (axes,) = intervals_figure(summary(["GA"])).axes
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["GA, 4 units", "GA, 8 units"]
    assert [(*dot.get_xydata()[0], dot.get_marker()) for dot in axes.lines[1::2]] == [(2, 0, "o"), (1, 1, "s")]


@pytest.mark.parametrize(("count", "kind"), [(3, PolyCollection), (9, LineCollection)])
def test_many_methods_get_bars_for_bands_and_stay_apart(count, kind):
    (axes,) = sizes_figure(summary([f"GA, population {n}" for n in range(count)])).axes
    assert [isinstance(interval, kind) for interval in axes.collections] == [True] * count
    assert len({(line.get_color(), line.get_linestyle()) for line in axes.lines}) == count


def test_curves_by_generation_start_at_generation_0():
    (axes,) = curves_figure(LOG, [tuple(LOG.runs[["problem", "size"]].iloc[0])], ["generation"]).axes
    firsts = LOG.generations.query("generation == 0 and leader").groupby(["trial", "seed"])["test_error"].last()
    assert axes.get_xlim()[0] == pytest.approx(0, abs=1e-9)
    assert [line.get_ydata()[0] for line in axes.lines] == pytest.approx(firsts.groupby("trial").median().tolist())


def test_fitness_of_a_released_log_is_the_median_over_its_seeds():
    rows = LOG.generations.query("trial == 1 and phase == 'evolve'")
    best, middle = plots.fitness_figure(rows).axes[0].lines
    assert best.get_ydata()[0] == pytest.approx(rows.query("generation == 0")["best_fitness"].median())
    assert middle.get_label() == "Population's median"
