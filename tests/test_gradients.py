"""Fitting to gradients."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from experiments import simulators
from rbfga import InputError, RBFRegressor, limits
from rbfga.core.bases import Basis
from rbfga.core.link import IDENTITY
from rbfga.dense import hermite
from rbfga.dense.runs import Runs, Slopes
from rbfga.estimators.updating.resolving import runs_of
from rbfga.network.posterior import Kernel, Sites
from tests.commands import rbfga_in_empty_folder  # noqa: F401
from tests.fits import classifier, hills, regressor, rmse, table

BASES = [Basis(name) for name in ("gaussian", "matern32", "matern52", "inverse-multiquadric")]


def slopes_of_hills(X):
    a, b = X.T
    return np.c_[2 * np.cos(2 * a) + np.cos(2 * b) / 2, -a * np.sin(2 * b)]


@pytest.mark.parametrize("basis", BASES, ids=str)
def test_covariances_of_slopes_are_the_kernels_derivatives(basis):
    (u, t, v, w), step = np.random.default_rng(0).normal(size=(4, 5, 3)), 1e-4
    kernel = Kernel(basis, np.array([1.0, 2, 3]), 0.3, 0.2)
    differences = sum(a * b * kernel(u + a * step * t, v + b * step * w) for a in (-1, 1) for b in (-1, 1))
    assert_allclose(kernel.between(Sites(u, t), Sites(v, w)), differences / (2 * step) ** 2, atol=1e-5)
    sites = Sites.of(u, range(5), t)
    assert_allclose(kernel.variances(sites), kernel.between(sites, sites).diagonal())


@pytest.mark.parametrize("basis", BASES, ids=str)
def test_the_likelihoods_gradient(basis):
    rng = np.random.default_rng(0)
    slopes = Slopes(np.repeat(range(7), 2), rng.normal(size=(3, 14)), rng.normal(size=(2, 14)))
    runs = Runs(rng.uniform(1, 2, (3, 7)), rng.normal(size=(2, 7)), np.ones(7), np.ones(3, bool), slopes=slopes)
    genes = rng.normal(0, 0.5, 13) - np.r_[[0] * 11, 3, 3]
    given = basis, runs, runs.observed(IDENTITY)[0], hermite.tuning_blocks(runs)
    differences = approx_fprime(genes, lambda genes: hermite.misfit(genes, *given)[0], 1e-7)
    assert_allclose(hermite.misfit(genes, *given)[1], differences, atol=1e-4)


def test_gradients_cut_the_error_of_ten_runs_and_survive_saving(tmp_path):
    X, y, X_test, y_test = simulators.case("oscillator", "", lambda inputs: simulators.latin(inputs, 10)).split(0)
    slopes = simulators.gradients("oscillator", X)
    model = RBFRegressor(random_state=0).fit(X, y, gradients=slopes)
    error = rmse(model.predict(X_test), y_test)
    assert error < 0.25 * rmse(RBFRegressor(random_state=0).fit(X, y).predict(X_test), y_test)
    assert error < 3 * model.held_out_error_ and len(model.front_) == 1
    lower, upper = model.predict_interval(X_test)
    assert np.mean((lower <= y_test) & (y_test <= upper)) > 0.8
    assert_allclose(model.gradient(X), slopes, rtol=0.02, atol=1e-3)
    assert_allclose(model.gradient(X_test[0]), approx_fprime(X_test[0], model.network_.predict, 1e-6), rtol=1e-3)
    model.save(tmp_path / "m.json")
    assert np.array_equal(RBFRegressor.load(tmp_path / "m.json").predict_interval(X_test), (lower, upper))


def test_named_columns_with_gaps_for_two_outputs_and_updates():
    X, y = table(16)
    frame, slopes = pd.DataFrame(X, columns=["a", "b"]), slopes_of_hills(X)
    Y = pd.DataFrame({"p": y, "q": 3 - y})
    named = pd.DataFrame({"dq/db": -slopes[:, 1], "d(p)/d(a)": slopes[:, 0], "dp_db": slopes[:, 1]})
    named.iloc[2] = np.nan
    model = regressor().fit(frame[:10], Y[:10], gradients=named[:10])
    assert_allclose(model.gradient(frame[3:10])[:, 0], slopes[3:10], atol=0.02)
    recalled = runs_of(model.network_).slopes.values
    assert np.isfinite(recalled).sum() == 27
    model.partial_fit(frame[10:12], Y[10:12]).partial_fit(frame[12:], Y[12:], gradients=named[12:])
    assert np.isfinite(runs_of(model.network_).slopes.values).sum() == 39
    assert_allclose(model.gradient(frame[12:])[:, 1, 1], -slopes[12:, 1], atol=0.02)


def test_an_update_gets_noisy_targets_and_slopes_back():
    X, y = table(12, noise=0.1)
    slopes = slopes_of_hills(X) + np.random.default_rng(1).normal(0, 0.3, X.shape)
    runs = runs_of(regressor(link="sqrt").fit(X, y + 3, gradients=slopes).network_)
    order = np.abs(runs.columns[0, :, None] - X[:, 0]).argmin(axis=1)
    assert_allclose(runs.targets[0], y[order] + 3, atol=1e-6)
    rows, directions, values = runs.slopes
    assert_allclose(values[0], (slopes[order][rows] * directions.T).sum(axis=1), atol=1e-6)


def test_wrong_gradients_of_a_small_output_are_reported_beside_a_large_one():
    X, y = table(30)
    slopes = np.stack([1e6 * np.ones_like(X), -slopes_of_hills(X)], axis=1)
    model = regressor().fit(X, np.c_[1e6 * X.sum(axis=1), y], gradients=slopes)
    assert "the held-out error of 'y1' is" in str(model.plan_)


def test_gradients_of_the_wrong_sign_are_reported():
    X, y = table(30)
    model = regressor().fit(X, y, gradients=slopes_of_hills(X) * [1, -1])
    assert "check signs and units, above all along 'x1'" in str(model.plan_)
    assert "check" not in str(regressor().fit(X, y, gradients=slopes_of_hills(X)).plan_)
    T = table(200, seed=1)[0]
    assert rmse(model.predict(T), hills(T)) < 3 * model.held_out_error_


def test_gradients_are_never_dropped_in_silence(monkeypatch):
    X, y = table(12)
    slopes = slopes_of_hills(X)
    for settings in {"method": "ga"}, {"n_centers": 4}, {"max_centers": 5}, {"basis": "cubic"}, {"alpha": 0.1}:
        with pytest.raises(InputError, match=next(iter(settings))):
            regressor(**settings).fit(X, y, gradients=slopes)
    wrong = {"shape": slopes[:, :1], "infinity": slopes * np.inf, "no number": slopes * np.nan}
    for message, given in (wrong | {"names no": pd.DataFrame(slopes, columns=["x0", "z"])}).items():
        with pytest.raises(InputError, match=message):
            regressor().fit(X, y, gradients=given)
    with pytest.raises(InputError, match="regression"):
        classifier().fit(X, y > 0, gradients=slopes)
    with pytest.raises(InputError, match="every row"):
        regressor(3).fit(X, y).partial_fit(X, y, gradients=slopes)
    model = regressor(warm_start=True).fit(X, y, gradients=slopes)
    with pytest.warns(UserWarning, match="gradients"):
        model.fit(X, y)
    monkeypatch.setattr(limits, "GRADIENT_SITES", 35)
    with pytest.raises(InputError, match="36; the limit is 35"):
        regressor().fit(X, y, gradients=slopes)


def test_gradients_from_a_files_columns(rbfga):
    X, y = table(10)
    slopes = slopes_of_hills(X)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y, "g1": slopes[:, 0], "g2": slopes[:, 1]})
    frame.to_csv("order.csv", index=False)
    frame.rename(columns={"g1": "dy/da", "g2": "dy/db"}).iloc[:, [0, 1, 2, 4, 3]].to_csv("named.csv", index=False)
    for name, columns in ("order.csv", "4:5"), ("named.csv", "dy*"):
        assert "20 derivatives" in rbfga("fit", name, "--gradient", columns, "--no-plots", "--jobs", 1).out
        assert_allclose(rbfga("predict", "model.json", name, "--gradient").table.filter(like="/d("), slopes, atol=0.02)
    assert rbfga("fit", "order.csv", "--target", "y", "--gradient", "g1").refused("in order")
