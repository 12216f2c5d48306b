"""What the default search promises on cases whose right answer is known. Budgets are in work, so these repeat."""

import numpy as np
import pytest

from rbfga import RBFRegressor, Search, load_problem
from rbfga.parallel.workers import Workers
from rbfga.search.evolve import gaps
from rbfga.search.state.rows import Rows


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def test_five_planted_units_come_back_through_noise():
    rng = np.random.default_rng(3)
    centers = np.array([[0.2, 0.2, 0.2], [0.8, 0.2, 0.7], [0.2, 0.8, 0.8], [0.8, 0.8, 0.2], [0.5, 0.5, 0.5]])

    def planted(X):
        return np.exp(-(((X[:, None] - centers) / 0.22) ** 2).sum(axis=2)) @ [1.5, -1, 2, 1, -1.5]

    X, new = rng.random((2, 1000, 3))
    noise = 0.05 * planted(X).std()
    model = RBFRegressor(random_state=0).fit(X, planted(X) + rng.normal(0, noise, 1000))
    assert model.n_centers_ <= 6
    assert rmse(model.predict(new), planted(new)) < 0.4 * noise
    assert model.held_out_error_ == pytest.approx(noise, rel=0.15)


def test_pure_noise_is_not_fitted():
    rng = np.random.default_rng(0)
    X, y, new, truth = (
        rng.normal(size=(1000, 10)),
        rng.normal(size=1000),
        rng.normal(size=(4000, 10)),
        rng.normal(size=4000),
    )
    model = RBFRegressor(search=Search(effort=0.4), random_state=0).fit(X, y)
    assert rmse(model.predict(new), truth) < 1.03 * rmse(y.mean(), truth)


def test_a_small_fixed_size_does_not_chase_noise():
    problem = load_problem("friedman1")
    model = RBFRegressor(8, search=Search(effort=0.2), random_state=0).fit(problem.X, problem.y)
    assert rmse(model.predict(problem.X_test), problem.y_test) < 0.55  # the noise is 1
    assert sum(list(model.relevance_.values())[5:]) < 0.01


@pytest.mark.parametrize("on_a_curve", [False, True])
def test_gaps_are_filled_with_right_answers_and_only_in_a_full_box(on_a_curve):
    rng = np.random.default_rng(0)
    points = rng.uniform(-1.7, 1.7, (2, 300))
    if on_a_curve:
        points[1] = np.sin(2 * points[0])
    rows = Rows(points, np.sin(points[:1] + points[1:]))
    filled = gaps.filling(rows.take(slice(40, None)), rows.take(slice(40)), 1e-4, rng)
    assert (filled is None) == on_a_curve
    if filled:
        np.testing.assert_allclose(filled.targets[0], np.sin(filled.points.sum(axis=0)), atol=5e-3)


def test_ctrl_c_before_any_worker_reports_still_leaves_a_model(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Workers, "map", interrupted)
    problem, model = load_problem("friedman1"), RBFRegressor(n_jobs=2, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(problem.X, problem.y)
    assert model.score(problem.X_test, problem.y_test) > 0.5
