"""The five methods against the formulas, other libraries, and their own settings."""

from itertools import product

import numpy as np
import pytest
from fits import FORMULAS, METHODS, SEARCHES, design, hills, miss, regressor, rmse, table
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from rbfga import Search

X, Y = table(noise=0.05)
NEW, TRUTH = table(300, seed=1)
CENTERS = np.random.default_rng(2).uniform(-1, 1, (7, 2))
STARTS = ("kmeans", "som", "tree", "subset", "random", CENTERS)
BRIEF = Search(generations=2, population=3, effort=0.005)


def test_the_textbook_fitness_is_the_error_after_least_squares():
    records = []
    search = Search(generations=8, population=8, callback=records.append)
    regressor(5, method="ga", alpha=0, bias=False, scale=False, search=search).fit(X, Y)
    assert len(records) == 10
    for record in records:
        H = design(X, record.champion.centers, record.champion.radii)
        weights = np.linalg.inv(H.T @ H) @ H.T @ Y
        assert record.best_fitness == pytest.approx(np.mean((H @ weights - Y) ** 2), rel=1e-5)


@pytest.mark.parametrize("basis", FORMULAS)
@pytest.mark.parametrize("bias", [True, False])
def test_weights_match_lstsq(basis, bias):
    network = regressor(method="two-stage", init=CENTERS, radii=0.7, basis=basis, alpha=0, bias=bias).fit(X, Y).network_
    H = np.c_[design(X, CENTERS, 0.7, basis), np.full(len(X), float(bias))]
    assert_allclose(np.r_[network.weights, network.bias], np.linalg.lstsq(H, Y)[0], atol=1e-8)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize(("weighted", "outputs", "bias"), [(False, 1, True), (True, 1, False), (True, 2, True)])
def test_weights_match_ridge(method, weighted, outputs, bias):
    y = Y if outputs == 1 else np.c_[Y, 100 + 30 * X[:, 0] ** 2]
    weights = np.random.default_rng(0).uniform(0, 5, len(X)) if weighted else None
    model = regressor(6, method=method, basis="gaussian", radii="spherical", alpha=0.3, bias=bias).fit(X, y, weights)
    network = model.network_
    ridge = Ridge(0.3, fit_intercept=bias).fit(design(X, network.centers, network.radii), y, weights)
    assert_allclose(network.weights, ridge.coef_.T, rtol=1e-6, atol=1e-8)
    assert_allclose(network.bias, ridge.intercept_, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("basis", FORMULAS)
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_exact_matches_scipy(basis, alpha):
    x, y = X[:40], np.c_[Y, 5 * Y**2][:40]
    # SciPy negates the multiquadric, and with it the ridge.
    smoothing = -alpha if basis == "multiquadric" else alpha
    scipy = RBFInterpolator(x, y, kernel=basis.replace("-", "_"), epsilon=1 / 0.3, smoothing=smoothing, degree=0)
    model = regressor(method="exact", basis=basis, radii=0.3, alpha=alpha).fit(x, y)
    assert_allclose(model.predict(NEW), scipy(NEW), atol=1e-7)


def test_exact_matches_kernel_ridge_with_weights_and_repeats():
    x, y, weights = np.r_[X, X[:20]], np.r_[Y, Y[:20] + 1], np.random.default_rng(0).uniform(0.1, 3, 170)
    model = regressor(method="exact", radii=0.5, alpha=0.1, bias=False).fit(x, y, weights)
    assert model.n_centers_ == len(X)
    assert_allclose(model.predict(NEW), KernelRidge(0.1, kernel="rbf", gamma=4).fit(x, y, weights).predict(NEW), 1e-7)


@pytest.mark.parametrize(("rows", "inputs"), [(30, 1), (200, 1), (900, 1), (1200, 2)])
def test_exact_passes_through_smooth_data_with_moderate_weights(rows, inputs):
    x, y = table(rows, inputs)
    model = regressor(method="exact").fit(x, y)
    assert_allclose(model.predict(x), y, atol=1e-5)
    assert np.abs(model.network_.weights).sum() <= 4e6 * y.std()
    inner = 0.8 * table(inputs=inputs, seed=1)[0]
    assert miss(model, inner, hills(inner)) < 1e-3


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("init", STARTS, ids=[*STARTS[:5], "given"])
def test_every_start_basis_and_shape(method, init):
    for basis, radii in product(FORMULAS, ["auto", "spherical", "elliptical", [0.9, 1.3]]):
        model = regressor(7, method=method, init=init, basis=basis, radii=radii, search=BRIEF).fit(X, Y)
        network = model.network_
        assert (network.n_centers, network.groups[0].basis.name) == (7, basis)
        assert miss(model, NEW, TRUTH) < 0.6
        if radii == "spherical":
            assert_allclose(network.radii[:, 0] / network.radii[:, 1], X[:, 0].std() / X[:, 1].std())
        elif not isinstance(radii, str):
            assert_allclose(network.radii, np.tile(radii, (7, 1)))


def test_two_stage_returns_given_centres_and_radii():
    radii = np.random.default_rng(0).uniform(0.5, 2, CENTERS.shape)
    network = regressor(method="two-stage", init=1e3 * CENTERS, radii=1e3 * radii).fit(1e3 * X, Y).network_
    assert_allclose(network.centers, 1e3 * CENTERS)
    assert_allclose(network.radii, 1e3 * radii)


@pytest.mark.parametrize("method", SEARCHES)
@pytest.mark.parametrize("units", [7, 30])
def test_a_radius_for_each_unit_survives_the_search(method, units):
    radii = np.linspace(0.5, 1.5, units)
    assert_allclose(np.sort(regressor(units, method=method, radii=radii).fit(X, Y).network_.radii[:, 0]), radii)


@pytest.mark.parametrize("method", METHODS)
def test_without_scaling_or_bias(method):
    model = regressor(8, method=method, radii="spherical", scale=False, bias=False).fit(X * [1, 2], hills(X) + 1)
    assert model.network_.bias == 0
    assert_allclose(model.network_.radii[:, 0], model.network_.radii[:, 1])
    assert miss(model, NEW * [1, 2], TRUTH + 1) < 0.4


@pytest.mark.parametrize("method", METHODS[:4])
def test_sizes_are_kept(method):
    for units, search in product([1, 2, 13, 60], [Search(effort=0.01), Search(effort=0.01, islands=3)]):
        assert regressor(units, method=method, search=search).fit(X, Y).n_centers_ == units
        assert regressor(method=method, max_centers=units, search=search).fit(X, Y).front_["units"].max() <= units


def test_a_planted_network_is_recovered():
    centers, radii = np.array([[-0.5, -0.4], [0.1, 0.5], [0.6, -0.3]]), np.array([[0.3], [0.4], [0.35]])
    x = table(400)[0]
    y = design(x, centers, radii) @ [1.0, -2.0, 1.5] + 0.5
    settings = {"basis": "gaussian", "radii": "spherical", "scale": False, "search": Search(effort=0.1)}
    network = regressor(3, **settings).fit(x, y).network_
    order = np.argsort(network.centers[:, 0])
    assert_allclose(network.centers[order], centers, atol=1e-3)
    assert_allclose(network.radii[order, :1], radii, atol=1e-3)
    assert_allclose(network.weights[order], [1.0, -2.0, 1.5], atol=1e-2)


def test_evolution_beats_kmeans_at_equal_size():
    x, y = table(300)
    fits = {method: regressor(6, method=method, search=Search(effort=0.4)).fit(x, y) for method in METHODS[:4]}
    errors = {method: rmse(model.predict(NEW), TRUTH) for method, model in fits.items()}
    assert errors["ga"] < 0.7 * errors["two-stage"]
    assert errors["memetic"] < 0.2 * errors["two-stage"]
