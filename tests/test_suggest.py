import numpy as np
import pytest
from commands import rbfga_in_empty_folder  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

from rbfga import Basis, InputError, RBFRegressor, Search
from rbfga.design.belief import Belief
from rbfga.network.posterior import Kernel, Sites

SQUARE = [(0.0, 1.0)] * 2


def latin(rows, inputs=2):
    return qmc.LatinHypercube(inputs, seed=0).random(rows)


def bump(X):
    return np.exp(-3 * np.square(X - [0.3, 0.6]).sum(axis=1))


def fit(X, y, **more):
    return RBFRegressor(search=Search(effort=0.3), random_state=0, **more).fit(X, y)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return RBFRegressor.load(folder / "model.json")


@pytest.fixture(scope="module")
def dense():
    model = fit(latin(16), bump(latin(16)))
    assert model.network_.posterior
    return model


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(1, 12), st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.integers(-5, 5))
def test_a_first_design_is_a_latin_hypercube_within_its_bounds(runs, low, width, first):
    bounds = {"a": (low, low + width), "n": range(first, first + runs), "kind": ["x", "y"], "held": (3, 3)}
    design = RBFRegressor(random_state=0).suggest(runs, bounds)
    assert sorted(((design["a"] - low) / width * runs).astype(int)) == list(range(runs))
    assert sorted(design["n"]) == list(bounds["n"]) and (design["held"] == 3).all()
    assert abs((design["kind"] == "x").sum() - runs / 2) <= 0.5


@pytest.mark.parametrize("goal", ["explore", "minimize", "maximize"])
def test_a_batch_is_new_spread_out_and_the_same_after_loading(dense, goal, tmp_path):
    batch = dense.suggest(5, SQUARE, goal)
    assert batch.shape == (5, 2) and batch.min() >= 0 and batch.max() <= 1
    assert pdist(batch).min() > 0.1 and cdist(batch, latin(16)).min() > 1e-6
    assert cdist(dense.suggest(2, SQUARE, goal, pending=batch), batch).min() > 0.1
    if goal != "explore":
        best = [0.3, 0.6] if goal == "maximize" else [1, 0]
        assert batch[0] == pytest.approx(best, abs=0.2 if goal == "minimize" else 0.03)
        assert reloaded(dense, tmp_path).suggest(5, SQUARE, goal)[0] == pytest.approx(batch[0], abs=0.03)


def test_a_runs_surprise_is_its_left_out_residual_over_its_variance():
    X, kernel = latin(12), Kernel(Basis("matern52"), np.full(2, 0.5), 0.1, 0.0)
    K, y, squares = kernel(X, X) + 1e-6 * np.eye(12), bump(X), []
    for row, others in enumerate(~np.eye(12, dtype=bool)):
        pull = np.linalg.solve(K[np.ix_(others, others)], K[others, row])
        squares.append((y[row] - pull @ y[others]) ** 2 / (K[row, row] - pull @ K[others, row]))
    belief = Belief(lambda at: at, kernel, Sites.of(X), np.full(12, 1e-6), 1.0, None, np.linalg.solve(K, y))
    assert belief.surprise(X) == pytest.approx((squares / np.mean(squares) + 0.5) / 1.5)


def test_an_input_with_a_log_warp_gets_runs_in_every_decade():
    bounds = {"Re": (1e3, 1e7), "n": range(1, 10_000), "slope": (-1, 1)}
    model = RBFRegressor(warp="log", search=Search(effort=0.3), random_state=0)
    X = model.suggest(16, bounds)
    assert np.bincount(np.log10(X["Re"]).astype(int))[3:].tolist() == [4] * 4 and 3 <= (X["n"] < 10).sum() <= 6
    new = model.fit(X, np.sin(np.log(X["Re"])) + np.log(X["n"]) * X["slope"]).suggest(8, bounds)
    assert (new["Re"] < 1e5).sum() >= 2 and new["Re"].between(1e3, 1e7).all()
    with pytest.raises(InputError, match="above 0"):
        RBFRegressor(warp={"slope": "log"}).suggest(4, bounds)
