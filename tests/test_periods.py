"""Periodic inputs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rbfga import InputError, RBFNetwork, RBFRegressor
from tests.commands import rbfga_in_empty_folder  # noqa: F401
from tests.fits import METHODS, classifier, miss, regressor


def wind(rows=60, seed=0, arc=(-180, 180)):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"speed": rng.uniform(1, 2, rows), "angle": rng.integers(*arc, rows) + 0.25})
    return X, X.speed * np.exp(np.sin(np.radians(X.angle) + 1))


def turned(X, degrees):
    return X.assign(angle=X.angle + degrees)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_repeats_exactly(method, tmp_path):
    (X, y), (T, truth) = wind(), wind(seed=1)
    regressor(method=method, periods={"angle": 360}).fit(X, y).save(tmp_path / "m.json")
    model = RBFRegressor.load(tmp_path / "m.json")
    assert miss(model, T, truth) < 0.25
    model.partial_fit(turned(X[:9], 720), y[:9])
    for answer in model.predict, model.gradient, model.predict_interval, model.network_.outside:
        assert np.array_equal(answer(T), answer(turned(T, -360e6)))
    differences = (model.predict(turned(T, 0.01)) - model.predict(turned(T, -0.01))) / 0.02
    assert_allclose(model.gradient(T)[:, 1], differences, atol=1e-5)


def test_a_classifier_joins_the_ends():
    X, _ = wind(120)
    model = classifier(periods={1: 360}).fit(X.to_numpy(), X.angle.abs() > 120)
    assert model.predict([[1.5, 180], [1.5, 900], [1.5, 360]]).tolist() == [True, True, False]


def test_an_arc_without_rows_is_outside():
    model = regressor(periods={"angle": 360}).fit(*wind(arc=(-60, 60)))
    assert model.network_.outside([[1.5, 350], [1.5, 180], [1.5, 120]]).tolist() == [False, True, True]


def test_both_ends_of_a_turn_are_one_row():
    angles = np.arange(0, 361, 30.0)[:, None]
    assert regressor(method="exact", periods={0: 360}).fit(angles, np.sin(np.radians(angles[:, 0]))).n_centers_ == 12


def test_gradients_along_a_period():
    (X, y), (T, truth) = wind(8), wind(seed=1)
    slopes = pd.DataFrame({"angle": np.radians(y * np.cos(np.radians(X.angle) + 1)), "speed": y / X.speed})
    assert miss(regressor(periods={"angle": 360}).fit(X, y, gradients=slopes), T, truth) < 0.02


@pytest.mark.parametrize("periods", [360, {"angel": 360}, {"angle": 0}, {2: 1}, {"angle": 1, 1: 2}, {"angle": "1"}])
def test_bad_periods_are_refused(periods):
    with pytest.raises(InputError, match="period"):
        regressor(periods=periods).fit(*wind())


def test_the_option(rbfga):
    X, y = wind(30)
    X.assign(y=y).to_csv("wind.csv", index=False)
    assert rbfga("fit", "wind.csv", "--period", "angle=360", "--effort", 0.02, "--no-plots", "--jobs", 1).status == 0
    assert RBFNetwork.load("model.json").features == ("speed", "angle cosine", "angle sine")
    assert rbfga("fit", "wind.csv", "--period", "360").refused("angle=360")
