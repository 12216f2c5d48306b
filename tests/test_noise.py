"""Wild targets, long tails, uneven noise and a user's own loss."""

import numpy as np
import pandas as pd
import pytest
from fits import hills, regressor, rmse, table
from numpy.testing import assert_array_equal

from rbfga import InputError, RBFRegressor, Search
from tests.commands import rbfga_in_empty_folder  # noqa: F401

T, TRUTH = table(2000, seed=9)


def covered(model, X, y):
    low, high = model.predict_interval(X, 0.9)
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("rows", [60, 400])
@pytest.mark.parametrize("wild", [[-999], [30, -999, 1e12]], ids=len)
def test_wild_targets_are_named_and_do_no_harm(rows, wild):
    X, y = table(rows, noise=0.2)
    places = [7, 20, 41][: len(wild)]
    spoiled, weights = y.copy(), np.ones(rows)
    spoiled[places], weights[places] = wild, 0
    model = regressor().fit(X, spoiled)
    assert model.suspect_rows_.tolist() == places and "wild" in str(model.plan_)
    assert_array_equal(model.predict(T), regressor().fit(X, y, weights).predict(T))
    assert not len(regressor(loss="squared").fit(X, spoiled).suspect_rows_)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_tail_a_step_and_a_peak_are_no_mistakes(seed):
    X, y = table(600, noise=0.02, seed=seed)
    skewed = (2 + y) * np.random.default_rng(seed).lognormal(-0.5, 1, 600)
    for target in skewed, y + 20 * (X[:, 0] > 0.9), y + 30 * np.exp(-40 * np.square(X).sum(axis=1)):
        model = regressor().fit(X, target)
        assert not len(model.suspect_rows_)
        assert model.predict(X).mean() == pytest.approx(target.mean(), rel=0.06)


def test_the_report_names_a_wild_row_by_its_line(rbfga, tmp_path):
    X, y = table(80, noise=0.1)
    y[3], y[10] = np.nan, -999
    text = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(index=False)
    (tmp_path / "wild.csv").write_text(f"Runs of the rig\n{text}")
    assert "line(s) 13." in " ".join(rbfga("fit", "wild.csv", "--effort", 0.02, "--no-plots").out.split())


@pytest.mark.parametrize(
    "loud", [lambda X: 0.02 + 0.15 * (X[:, 2] + 1) ** 2, lambda X: 0.1 * np.exp(hills(X))], ids=["input", "mean"]
)
def test_intervals_hold_where_it_is_quiet_and_where_it_is_loud(loud, tmp_path):
    X, y = table(7000, 4)
    y = y + loud(X) * np.random.default_rng(1).normal(size=7000)
    model = regressor(search=Search(effort=0.15, islands=8)).fit(X[:1200], y[:1200])
    for part in np.array_split(1200 + loud(X[1200:]).argsort(), 4):
        assert 0.83 < covered(model, X[part], y[part]) < 0.97
    model.save(tmp_path / "model.json")
    assert_array_equal(RBFRegressor.load(tmp_path / "model.json").predict_interval(X), model.predict_interval(X))


def test_a_smaller_network_has_its_own_predictions_and_intervals():
    (X, y), (new, truth) = table(600, noise=0.05), table(3000, noise=0.05, seed=1)
    model = regressor(search=Search(effort=0.2)).fit(X, y)
    for size in 0, 1:
        small = model.with_centers(size)
        actual = rmse(small.predict(new), truth)
        assert actual > 1.5 * model.held_out_error_
        assert rmse(small.held_out_predictions_, y[small.held_out_rows_]) == pytest.approx(actual, rel=0.15)
        assert 0.85 < covered(small, new, truth) < 0.95


def test_size_is_earned():
    X, y = table(300, 5)
    noise = np.random.default_rng(2).normal(size=300)
    assert RBFRegressor(random_state=0).fit(X, X @ [1, -2, 0.5, 0, 1] + noise).n_centers_ == 0
    assert 0 < RBFRegressor(random_state=0).fit(X, y + noise / 2).n_centers_ <= 16


def pinball(truth, predicted):
    return np.maximum(0.9 * (truth - predicted), 0.1 * (predicted - truth))


@pytest.mark.parametrize("method", ["memetic", "ga", "gradient", "two-stage"])
def test_a_pinball_loss_gives_a_quantile(method, tmp_path):
    (X, y), (new, truth) = table(500, noise=0.3), table(3000, noise=0.3, seed=1)
    model = regressor(method=method, loss=pinball, search=Search(effort=0.1)).fit(X, 50 * y + 9)
    assert np.mean(50 * truth + 9 < model.predict(new)) == pytest.approx(0.9, abs=0.045)
    assert model.held_out_error_ == pytest.approx(rmse(model.predict(new), 50 * truth + 9), rel=0.25)
    model.save(tmp_path / "model.json")
    with pytest.raises(InputError, match="own loss"):
        RBFRegressor.load(tmp_path / "model.json").partial_fit(X, y)


@pytest.mark.parametrize(
    "settings", [{"loss": "huber"}, {"loss": lambda y, p: np.abs(y - p).mean()}, {"loss": pinball, "method": "exact"}]
)
def test_a_loss_that_cannot_be_used_is_refused(settings):
    with pytest.raises(InputError, match="loss"):
        regressor(**settings).fit(*table())


def test_a_dense_network_does_not_win_by_fitting_a_planes_noise():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 5))[:100]
    assert RBFRegressor(random_state=0).fit(X, X @ np.arange(5) + rng.normal(size=100)).n_centers_ < 10
