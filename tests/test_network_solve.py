import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from rbfga.core.solve import FINAL_PIVOT, SEARCH_PIVOT, solve, stack

pytestmark = pytest.mark.filterwarnings("error")


def solved(H, y, bias=False, alpha=0.0, least_pivot=FINAL_PIVOT):
    block = stack(H.shape[1], bias, y.T)
    block[: H.shape[1]] = H.T
    parts = [np.ascontiguousarray(part) for part in np.array_split(block, min(3, len(H)), axis=1)]
    return solve(lambda: parts, H.shape[1], bias, alpha, least_pivot)


def gaussian_problem(radius, rows=200, units=14):
    """The wider the units, the worse the condition."""
    x = np.linspace(-1, 1, rows)[:, None]
    return np.exp(-(((x - np.linspace(-1, 1, units)) / radius) ** 2)), np.hstack([np.sin(4 * x), np.abs(x)])


@pytest.mark.parametrize("bias", [False, True])
def test_weights_match_lstsq(bias):
    H, y = gaussian_problem(0.15)
    expected, squared_errors, *_ = np.linalg.lstsq(np.c_[H, np.ones((len(H), int(bias)))], y)
    solution = solved(H, y, bias)
    assert_allclose(solution.weights, expected, atol=1e-9)
    assert_allclose(solution.squared_error, squared_errors.sum(), rtol=1e-8)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("alpha", [1e-10, 1e-4, 10.0])
@pytest.mark.parametrize("radius", [0.15, 1.0])
def test_weights_match_ridge(bias, alpha, radius):
    H, y = gaussian_problem(radius)
    ridge = Ridge(alpha, fit_intercept=bias, solver="svd").fit(H, y)
    expected = np.vstack([ridge.coef_.T, *[ridge.intercept_] * bias])
    solution = solved(H, y, bias, alpha)
    assert_allclose(solution.weights, expected, atol=1e-6 * np.abs(expected).max())
    assert_allclose(solution.squared_error, ((ridge.predict(H) - y) ** 2).sum(), rtol=1e-5)


@pytest.mark.parametrize("radius", [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1.0])
def test_ill_conditioned_designs_fit_as_well_as_an_svd(radius):
    H, y = gaussian_problem(radius)
    U = np.linalg.svd(H, full_matrices=False)[0]
    assert_allclose(H @ solved(H, y).weights, U @ (U.T @ y), atol=1e-14 * np.linalg.cond(H))


@pytest.mark.parametrize("radius", [0.15, 0.4, 0.6, 0.8, 1.0, 3.0, 100.0])
def test_the_search_is_told_the_true_error_of_its_weights(radius):
    H, y = gaussian_problem(radius)
    solution = solved(H, y, least_pivot=SEARCH_PIVOT)
    assert_allclose(solution.squared_error, ((H @ solution.weights - y) ** 2).sum(), rtol=1e-4)


@pytest.mark.parametrize("defect", ["repeated unit", "dead unit", "more units than rows", "all dead"])
def test_singular_designs_get_the_shortest_weights(defect):
    H, y = gaussian_problem(0.2, rows=6 if defect == "more units than rows" else 200)
    H = {"repeated unit": np.c_[H, H[:, 3]], "dead unit": np.c_[H, 0 * H[:, 0]], "all dead": 0 * H}.get(defect, H)
    assert_allclose(solved(H, y).weights, np.linalg.pinv(H, 1e-12) @ y, atol=1e-8)


def test_a_perfect_fit_has_no_error_left():
    H, _ = gaussian_problem(0.15)
    assert 0 <= solved(H, H @ np.arange(14.0)[:, None]).squared_error < 1e-20


@pytest.mark.parametrize("least_pivot", [FINAL_PIVOT, 1.0], ids=["cholesky", "qr"])
def test_the_inverse_is_that_of_the_normal_equations(least_pivot):
    H, y = gaussian_problem(0.15)
    inverse = solved(H, y, alpha=0.5, least_pivot=least_pivot).inverse()
    assert_allclose(inverse @ (H.T @ H + 0.5 * np.eye(14)), np.eye(14), atol=1e-10)


def test_a_design_with_nan_has_infinite_error():
    H, y = gaussian_problem(0.15)
    H[3, 3] = np.nan
    assert solved(H, y).squared_error == np.inf
