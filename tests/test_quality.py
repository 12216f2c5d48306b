"""What the default search promises on cases whose right answer is known. Budgets are in work, so these repeat."""

import numpy as np
import pytest

from rbfga import RBFRegressor, Search, load_problem
from rbfga.parallel.workers import Workers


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


@pytest.mark.parametrize(("is_plain", "patience"), [(True, None), (True, 1000), (False, None)])
def test_a_search_stops_halfway_only_if_it_gains_little(is_plain, patience):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 4))
    truth = X[:, 0] + X[:, 1] ** 2 if is_plain else np.sign(np.sin(6 * X[:, 0]) * np.sin(5 * X[:, 1]))
    search = Search(effort=0.4, patience=patience)
    model = RBFRegressor(search=search, random_state=0).fit(X, truth + rng.normal(0, 0.3, len(X)))
    assert ("Half of the search" in model.stop_reason_) == (is_plain and not patience)
    assert rmse(model.predict(X), truth) < (0.05 if is_plain else 0.5)


def test_ctrl_c_before_any_worker_reports_still_leaves_a_model(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Workers, "map", interrupted)
    problem, model = load_problem("friedman1"), RBFRegressor(n_jobs=2, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(problem.X, problem.y)
    assert model.score(problem.X_test, problem.y_test) > 0.5
