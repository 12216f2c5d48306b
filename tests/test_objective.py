"""The hybrid's fitness for any optimiser, and the three that come with it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.optimize import minimize

from rbfga import InputError, Objective
from rbfga.optimisers import OPTIMISERS, OptimisedRBF

RNG = np.random.default_rng(0)
X = RNG.uniform([0, -50], [1, 50], (120, 2))
Y = 30 * np.sin(4 * X[:, 0]) + X[:, 1] / 5 + 100


@pytest.mark.parametrize("radii", ["spherical", "elliptical"])
@pytest.mark.parametrize("bias", [True, False])
def test_the_value_is_the_error_left_by_least_squares(radii, bias):
    objective = pickle.loads(pickle.dumps(Objective(X, Y, 5, alpha=0, bias=bias, radii=radii)))
    for vector in objective.starts(3, "random", random_state=1):
        genes, points = vector.reshape(5, -1), (X - X.mean(axis=0)) / X.std(axis=0)
        H = np.exp(-np.square((points[:, None] - genes[:, :2]) / np.exp(genes[:, 2:])).sum(axis=2))
        H = np.column_stack([H, np.ones(len(X))]) if bias else H
        expected = H @ np.linalg.lstsq(H, Y)[0]
        assert objective(list(vector)) == pytest.approx(np.mean((expected - Y) ** 2), rel=1e-7)
        assert objective.network(vector).predict(X) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("settings", [{}, {"radii": [0.3, 40]}, {"basis": "multiquadric", "scale": False}])
def test_any_vector_agrees_with_its_network_on_repeated_rows_and_two_outputs(settings):
    rows = np.r_[:120, :30]
    frame, y = pd.DataFrame(X[rows], columns=["a", "b"]).assign(same=1.0), np.column_stack([Y, X[:, 0]])[rows]
    settings = settings | {"radii": [*settings["radii"], 1]} if "radii" in settings else settings
    objective = Objective(frame, y, 4, **settings)
    assert len(objective.bounds) == 4 * (2 + ("radii" not in settings))
    for vector in RNG.uniform(*np.transpose(objective.bounds), (10, len(objective.bounds))):
        assert objective(vector) == pytest.approx(
            np.mean((objective.network(vector).predict(frame) - y) ** 2), rel=1e-6
        )


def test_scipy_recovers_a_planted_unit():
    y = 3 * np.exp(-np.square((X[:, 0] - 0.3) / 0.2))
    objective = Objective(X[:, :1], y, 1, alpha=0)
    found = minimize(objective, objective.starts(1, random_state=0)[0], bounds=objective.bounds)
    network = objective.network(found.x)
    assert [network.centers.item(), network.radii.item(), network.weights.item()] == pytest.approx([0.3, 0.2, 3], 1e-3)


def test_refusals():
    for vector in [0.0] * 5, [np.nan] * 6:
        with pytest.raises(InputError, match="6 finite numbers"):
            Objective(X, Y, 2)(vector)
    with pytest.raises(InputError, match="distinct rows"):
        Objective(X[:3], Y[:3], 4)
    with pytest.raises(InputError, match="cma-es"):
        OptimisedRBF(method="annealing").fit(X, Y)


@pytest.mark.parametrize("method", OPTIMISERS)
def test_an_optimiser_keeps_its_budget_and_its_seed_and_gains(method, monkeypatch):
    values, call = [], Objective.__call__
    monkeypatch.setattr(Objective, "__call__", lambda *given: values.append(call(*given)) or values[-1])
    model = OptimisedRBF(4, method=method, evaluations=805, random_state=3).fit(X, Y)
    assert len(values) == model.history_["evaluations"].iloc[-1] == 805
    assert np.mean((model.predict(X) - Y) ** 2) == pytest.approx(min(values), rel=1e-5)
    assert min(values) < 0.3 * model.history_["best_fitness"].iloc[0]
    assert_array_equal(model.predict(X), OptimisedRBF(**model.get_params()).fit(X, Y).predict(X))
    short = OptimisedRBF(2, method=method, generations=3, population=6).fit(X, Y)
    assert short.history_["evaluations"].tolist() == [6, 12, 18, 24]
