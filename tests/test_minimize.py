import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.optimize import Bounds, OptimizeResult, approx_fprime, rosen
from scipy.stats import norm

from rbfga import InputError, minimize
from rbfga.design.belief import log_improvement
from rbfga.design.surface import Surface, _misfit

SQUARE = [(-2, 2), (-2, 2)]


def bowl(x):
    return (x[0] - 0.7) ** 2 + 3 * (x[1] + 0.4) ** 2


def test_a_turned_narrow_valley_is_followed_to_its_end():
    calls = []

    def valley(x):
        calls.append(x.copy())
        return 1e4 * (x[0] + x[1] - x[2] - 1) ** 2 + 100 * (x[0] - x[1]) ** 2 + math.cosh(x[2] - 0.4) - 1

    result = minimize(valley, Bounds([-3] * 3, [3] * 3), budget=60, random_state=0)
    assert isinstance(result, OptimizeResult) and result.success and result.nfev == len(calls) == 60
    assert result.fun < 1e-3 and result.x == pytest.approx([0.7, 0.7, 0.4], abs=0.05)
    assert np.array_equal(result.history[["x0", "x1", "x2"]], calls) and result.fun == result.history["value"].min()
    assert np.abs(calls).max() <= 3 and len(np.unique(calls, axis=0)) == 60


def test_a_seed_gives_one_search_whatever_the_units():
    first, second = (minimize(lambda x, k=k: k * rosen(x), SQUARE, budget=12, random_state=1) for k in (1, 2.0**600))
    assert np.allclose(first.history[["x0", "x1"]], second.history[["x0", "x1"]])


def test_failed_runs_are_kept_avoided_and_marked():
    def fragile(x):
        if x[0] < -0.5:
            raise RuntimeError("diverged")
        return math.nan if x[1] > 1 else bowl(x)

    result = minimize(fragile, SQUARE, budget=30, random_state=0)
    failed = result.history[result.history["value"].isna()]
    assert result.fun < 1e-4 and 0 < len(failed) <= 8 and "RuntimeError: diverged" in set(failed["error"])
    model = pickle.loads(pickle.dumps(result)).model
    assert model.network_.outside(failed[["x0", "x1"]].to_numpy()).all() and not model.network_.outside(result.x)
    assert model.predict([[0.5, 0]]) == pytest.approx(bowl([0.5, 0]), abs=0.05)


def test_a_huge_penalty_does_not_hide_the_optimum():
    assert minimize(lambda x: 1e300 if x[0] > 1 else bowl(x), SQUARE, budget=30, random_state=0).fun < 1e-3


def test_it_stops_when_every_run_fails():
    with pytest.warns(RuntimeWarning, match="every run failed.*ZeroDivisionError"):
        result = minimize(lambda x: 1 / 0, SQUARE, budget=500)
    assert not result.success and result.nfev == 10 and result.model is None


def test_an_outage_stops_it_and_costs_no_budget():
    calls = []

    def licensed(x):
        calls.append(x)
        if 8 < len(calls) <= 18:
            raise OSError("no licence")
        return bowl(x)

    with pytest.warns(RuntimeWarning, match="the last 10 failed.*no licence"):
        first = minimize(licensed, SQUARE, budget=25, random_state=0)
    assert not first.success and first.nfev == 18 and first.fun == min(map(bowl, calls[:8]))
    second = minimize(licensed, SQUARE, budget=25, history=first.history, random_state=0)
    assert second.success and second.history["value"].count() == 25 and second.fun < 1e-4
    assert second.model.network_.coverage.failures == 0


def branin(x):
    a, b = x[0], x[1]
    return (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def test_the_final_model_is_not_flattered_by_the_crowd_at_the_optimum():
    everywhere = np.random.default_rng(0).uniform([-5, 0], [10, 15], (500, 2))
    truth, covered = branin(everywhere.T), []
    for seed in range(5):
        result = minimize(branin, [(-5, 10), (0, 15)], random_state=seed)
        low, high = result.model.predict_interval(everywhere, 0.9)
        covered.append(np.mean((low <= truth) & (truth <= high)))
        assert np.sqrt(np.mean((result.model.predict(everywhere) - truth) ** 2)) < 5 * result.model.held_out_error_
        assert result.model.predict([result.x]) == pytest.approx(result.fun, abs=0.05)
    assert min(covered) > 0.6 and np.mean(covered) > 0.85


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_an_interrupted_search_keeps_its_runs_and_goes_on(stop):
    calls = []

    def impatient(x):
        calls.append(x)
        if len(calls) == 8:
            raise stop
        return bowl(x)

    try:
        first = minimize(impatient, SQUARE, budget=12, random_state=0)
    except SystemExit as error:
        first = error.result
    assert not first.success and first.nfev == 7
    second = minimize(impatient, SQUARE, budget=12, history=first.history, random_state=0)
    assert second.success and len(calls) == 13 and second.history[:7].equals(first.history)


def test_a_killed_search_goes_on_from_its_log(tmp_path):
    log, calls = tmp_path / "runs.csv", []
    script = (
        "import os, sys, rbfga; n = iter(range(4, -1, -1))\n"
        "rbfga.minimize(lambda x: x @ x if next(n) else os._exit(9), [(-2, 2)] * 2, log=sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, log]).returncode == 9
    kept = pd.read_csv(log)
    result = minimize(lambda x: calls.append(x) or x @ x, SQUARE, budget=7, log=log)
    assert len(kept) == 4 and len(calls) == 3 and np.allclose(result.history[kept.columns][:4], kept)
    assert len(pd.read_csv(log)) == 7


def test_another_file_is_no_log(tmp_path):
    (path := tmp_path / "data.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="other columns"):
        minimize(bowl, SQUARE, log=path)
    assert path.read_text() == "a,b\n1,2\n"


def test_whole_numbers_and_categories_by_name():
    def cost(x):
        assert type(x["teeth"]) is int and x["size"] in (2, 4, 8)
        return (x["teeth"] - 17) ** 2 / 50 + (x["alloy"] != "tin") + (x["gap"] - 0.3) ** 2 + abs(x["size"] - 4) / 4

    bounds = {"teeth": range(10, 40), "alloy": ["iron", "tin", "zinc"], "gap": (0, 1), "size": {2, 4, 8}}
    result = minimize(cost, bounds, budget=60, random_state=0)
    assert result.x == {"teeth": 17, "alloy": "tin", "gap": pytest.approx(0.3, abs=0.05), "size": 4}


def test_a_small_space_runs_out_and_a_flat_function_is_no_error():
    result = minimize(lambda x: 1.0, [range(3), range(2)], budget=50, x0=[2, 1])
    assert result.success and result.nfev == 6 and not result.history.duplicated().any()
    assert result.history.iloc[0, :2].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"bounds": [(1, 0)]}, "low end"),
        ({"bounds": [(0, math.inf)]}, "finite"),
        ({"bounds": [(0, None)]}, "finite"),
        ({"bounds": (0, 1)}, "Give .low, high"),
        ({"bounds": []}, "needs bounds"),
        ({"bounds": SQUARE, "budget": 0}, "budget"),
        ({"bounds": SQUARE, "x0": [0, 3]}, "within the bounds"),
    ],
)
def test_refusals(settings, cause):
    with pytest.raises(InputError, match=cause):
        minimize(bowl, **settings)


@pytest.mark.parametrize("mean", [-30, -1, 0, 2, 12])
def test_the_expected_improvement_is_its_integral(mean):
    expected = quad(lambda y: -y * norm.pdf(y, mean, 1.5), min(mean, 0) - 20, 0, epsabs=0)[0]
    assert log_improvement(np.array([mean]), np.array([1.5]), 0) == pytest.approx(math.log(expected))


def test_the_surface_has_exact_derivatives():
    rng = np.random.default_rng(0)
    u, heights, variances, metric = rng.normal(size=(12, 3)), rng.random(12), rng.normal(size=4), rng.random((3, 3)) + 1
    _, by_u, by_variances = _misfit(u, heights, variances)
    both = approx_fprime(np.r_[u.ravel(), variances], lambda v: _misfit(v[:-4].reshape(12, 3), heights, v[-4:])[0])
    assert np.r_[by_u.ravel(), by_variances] == pytest.approx(both, abs=1e-4)
    slopes = approx_fprime(metric.ravel(), lambda v: Surface(1.2)._prior(v.reshape(3, 3), 0.3)[0])
    assert Surface(1.2)._prior(metric, 0.3)[1].ravel() == pytest.approx(slopes, abs=1e-4)
