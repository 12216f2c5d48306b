import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import eval_hermitenorm, spherical_jn
from sklearn.datasets import load_diabetes, make_friedman1

from rbfga.errors import InputError
from rbfga.problems import PROBLEMS, friedman1, load_problem, mackey_glass


@pytest.mark.parametrize("name", PROBLEMS)
def test_problem_is_repeatable_and_keeps_test_rows_apart(name):
    problem = load_problem(name)
    assert problem.name == name
    assert problem.X.shape == (len(problem.y), len(problem.input_names))
    assert problem.X_test.shape == (len(problem.y_test), len(problem.input_names))
    assert not set(map(tuple, problem.X)) & set(map(tuple, problem.X_test))
    np.testing.assert_array_equal(problem.y, load_problem(name).y)


def test_mackey_glass_follows_an_adaptive_solver():
    pieces, start = [lambda t: np.zeros(1)], [1.2]
    for begin in range(0, 170, 17):

        def slope(t, x, earlier=pieces[-1]):
            past = earlier(t - 17)
            return 0.2 * past / (1 + past**10) - 0.1 * x

        solution = solve_ivp(slope, (begin, begin + 17), start, dense_output=True, rtol=1e-9, atol=1e-11)
        pieces.append(solution.sol)
        start = solution.y[:, -1]
    expected = np.array(
        [[pieces[t // 17 + 1](t)[0] for t in now + np.array([-18, -12, -6, 0, 6])] for now in (118, 150)]
    )
    problem = mackey_glass()
    np.testing.assert_allclose(np.c_[problem.X, problem.y][[0, 32]], expected, atol=1e-3)


def test_mackey_glass_horizon_moves_only_the_target():
    problem = mackey_glass(horizon=85)
    np.testing.assert_array_equal(problem.X, mackey_glass().X)
    np.testing.assert_array_equal(problem.y[:-85], problem.X[85:, 3])


def test_curves_match_scipy():
    sinc, hermite = load_problem("sinc"), load_problem("hermite")
    np.testing.assert_allclose(sinc.y, spherical_jn(0, np.abs(sinc.X[:, 0])), atol=1e-14)
    x = hermite.X[:, 0]
    polynomial = 3 - eval_hermitenorm(1, x) + 2 * eval_hermitenorm(2, x)
    np.testing.assert_allclose(hermite.y, 1.1 * polynomial * np.exp(-(x**2) / 2))


@pytest.mark.parametrize("number", range(1, 6))
def test_hwang_functions_have_the_unit_spread_that_defines_their_constants(number):
    function = PROBLEMS[f"hwang{number}"].args[1]
    y = function(*np.meshgrid(np.linspace(0, 1, 50), np.linspace(0, 1, 50)))
    assert y.std() == pytest.approx(1, abs=0.02)
    assert y.min() >= 0


def test_surfaces_have_their_known_values():
    assert load_problem("franke").y_test.mean() == pytest.approx(0.40697, abs=0.01)
    peaks = load_problem("peaks").y_test
    assert (peaks.min(), peaks.max()) == pytest.approx((-6.551, 8.106), abs=0.1)


def test_friedman_matches_scikit_learn_and_only_training_targets_are_noisy():
    class Replay(np.random.RandomState):
        def uniform(self, size):
            return np.vstack([problem.X, problem.X_test])

    problem = friedman1(5000, inputs=7, noise=2.0)
    _, truth = make_friedman1(9000, n_features=7, random_state=Replay(0))
    np.testing.assert_allclose(problem.y_test, truth[5000:])
    assert np.std(problem.y - truth[:5000]) == pytest.approx(2, rel=0.05)


def test_real_problems_keep_their_values():
    diabetes, terrain = load_problem("diabetes"), load_problem("terrain")
    assert sorted([*diabetes.y, *diabetes.y_test]) == sorted(load_diabetes().target)
    assert terrain.X.mean(axis=0) == pytest.approx([-84.25, 36.59], abs=0.02)
    assert 200 < terrain.y.min() < terrain.y.max() < 1100


def test_bad_requests_name_the_remedy():
    with pytest.raises(InputError, match="Did you mean 'mackey-glass'"):
        load_problem("Mackey_Glas")
    with pytest.raises(InputError, match="inputs >= 5"):
        friedman1(100, inputs=4)
    with pytest.raises(InputError, match="at least 1"):
        mackey_glass(horizon=0)


def test_import_is_cheap():
    code = "import sys, rbfga.problems; print({'sklearn', 'matplotlib', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
