"""Few runs, as a user meets them: accuracy, honest errors, and the genes that can be fixed."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.model_selection import TimeSeriesSplit

from rbfga import InputError, RBFNetwork, RBFRegressor, Search, minimize
from rbfga.estimators.updating.resolving import runs_of
from tests.fits import METHODS, classifier, hills, miss, regressor, rmse, table

T = table(500, seed=9)[0]


def fit(X, y, **settings):
    return RBFRegressor(random_state=0, **settings).fit(X, y)


def covered(model, X, truth):
    lower, upper = model.predict_interval(X, 0.9)
    return np.mean((lower <= truth) & (truth <= upper))


@pytest.fixture(scope="module")
def dense():
    return fit(*table(40))


def test_few_runs_get_a_unit_each_and_the_front_keeps_small_networks(dense):
    assert dense.n_centers_ == dense.network_.centers_on_rows == 40
    assert miss(dense, T, hills(T)) < 0.01
    assert dense.with_centers(0).n_centers_ == 0 < dense.with_centers(8).n_centers_ <= 8
    assert "Chosen: a unit on every row" in str(dense.plan_)
    assert dense.history_["units"].iloc[-1] == 40


def test_the_deviation_is_least_at_a_run_and_grows_beyond_them(dense):
    at_runs, between, beyond = (np.median(dense.predict(Z, True)[1]) for Z in (table(40)[0], T, T + 2))
    assert 3 * at_runs < between < beyond / 30
    assert covered(dense, T, hills(T)) > 0.75


def test_a_saved_dense_network_gives_the_same_intervals(dense, tmp_path):
    dense.save(tmp_path / "model.json")
    assert_allclose(RBFNetwork.load(tmp_path / "model.json").predict_interval(T), dense.predict_interval(T), rtol=1e-12)


def test_a_limit_on_the_units_keeps_the_rows_private():
    model = fit(*table(40), max_centers=8)
    assert model.n_centers_ <= 8
    assert not any(network.centers_on_rows for network in model.front_["network"])


@pytest.mark.parametrize("settings", [{}, {"n_centers": 12}])
def test_a_factorial_design_is_not_falsely_sure(settings):
    def function(X):
        return np.exp(X[:, 0]) * (2 + X[:, 1]) + np.sin(X[:, 2]) * X[:, 3]

    X, Z = np.array(list(itertools.product([-1.0, 0, 1], repeat=4))), table(500, 4)[0]
    models = [RBFRegressor(random_state=seed, **settings).fit(X, function(X)) for seed in range(2)]
    assert all(model.held_out_error_ > rmse(model.predict(Z), function(Z)) / 2 for model in models)
    assert np.mean([covered(model, Z, function(Z)) for model in models]) > 0.8


def test_two_levels_claim_no_precision_between_them():
    def gain(X):
        return 1 / (X[:, 2] * np.hypot(1 - X[:, 0] ** 2, 2 * X[:, 1] * X[:, 0]))

    X = np.array(list(itertools.product([0.1, 0.9], [0.05, 0.5], [1, 3])))
    Z = X[0] + (table(300, 3)[0] + 1) / 2 * (X[-1] - X[0])
    model = fit(X, gain(X))
    assert model.held_out_error_ > rmse(model.predict(Z), gain(Z)) / 3


@pytest.mark.parametrize("n_centers", ["auto", 10])
def test_a_hole_is_outside_and_doubted(n_centers):
    X = table(260)[0]
    X, middle = X[np.hypot(*X.T) > 0.65], T[np.hypot(*T.T) < 0.2]
    model = fit(X, hills(2 * X) + np.random.default_rng(0).normal(0, 0.02, len(X)), n_centers=n_centers)
    assert model.network_.outside(middle).all() and not model.network_.outside(X).any()
    assert model.predict(middle, True)[1].mean() > 2 * model.predict(X, True)[1].mean()


def test_a_plane_a_power_law_and_noise_need_no_units():
    X = table(30, 3)[0] + 1.1
    flat, law = fit(X, X @ [3, -2, 1] - 4), fit(X, 7 * X[:, 0] ** 2.5 / X[:, 1])
    assert flat.n_centers_ == law.n_centers_ == 0
    assert_allclose([flat.predict([[9, 9, 9]])[0], law.predict([[4, 8, 1]])[0]], [14, 28], rtol=1e-6)
    noise = np.random.default_rng(1).normal(size=30)
    assert fit(X, noise).predict(X).std() < 0.3 * noise.std()


@pytest.mark.parametrize("method", METHODS)
def test_a_fixed_link_tail_and_warp_hold_for_every_method(method):
    def life(X):
        return 1e3 * X[:, 0] ** -4 * np.exp(0.2 * np.sin(X[:, 1]))

    X, Z = (np.exp(table(60, seed=seed)[0]) for seed in (0, 1))
    model = regressor(6, method=method, link="log", tail="linear", warp={0: "log"}).fit(X, life(X))
    assert (model.network_.link.name, model.network_.tail) == ("log", "linear")
    assert np.median(np.abs(model.predict(Z) / life(Z) - 1)) < 0.03
    assert (model.predict_interval(Z)[0] > 0).all()
    assert model.held_out_error_ < 0.1 * life(X).std()
    assert_allclose(model.gradient(Z[0]), approx_fprime(Z[0], model.network_.predict, 1e-6), rtol=2e-3)


def test_a_large_table_over_decades_is_logged_and_still_gives_the_mean():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 4))
    mean = 10 ** (4 * X[:, 0] + np.sin(5 * X[:, 1]) / 2)
    model = regressor().fit(X, mean * rng.exponential(size=3000))
    assert model.network_.link.name == "log"
    assert np.median(model.predict(X) / mean) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("settings", [{}, {"n_centers": 12}, {"method": "exact"}])
def test_some_outputs_of_a_run_may_be_missing(settings):
    def curve(X):
        return hills(X)[:, None] * np.linspace(1, 2, 5) + X[:, :1] ** 2 * np.linspace(0, 1, 5)

    X = table(50)[0]
    Y = curve(X)
    Y[:10, 1] = Y[5:20, 3] = np.nan
    model = fit(X, Y, **settings)
    assert miss(model, T, curve(T)) < 0.05
    assert np.isfinite([model.held_out_error_, *model.predict(T, True)[1].ravel()]).all()


def test_new_runs_join_a_dense_network_without_the_old_ones():
    X, y = table(40, noise=0.01)
    model = RBFRegressor(random_state=0, max_centers=60).fit(X, y + 3, sample_weight=np.linspace(1, 2, 40))
    old = runs_of(model.network_)
    order = old.columns[0].argsort()
    assert_allclose(old.targets[0, order], 3 + y[X[:, 0].argsort()], atol=1e-7)
    assert_allclose(old.weights[order], np.linspace(1, 2, 40)[X[:, 0].argsort()])
    new = T[:15] + np.array([1.5, 0])
    before = model.predict(new, True)[1].mean()
    model.partial_fit(new, hills(new) + 3)
    assert model.n_centers_ == 55 and model.predict(new, True)[1].mean() < before / 3
    assert rmse(model.predict(np.r_[X, new]), hills(np.r_[X, new]) + 3) < 0.02
    model.partial_fit(T[:30], hills(T[:30]) + 3)  # past max_centers
    assert model.network_.posterior is None and rmse(model.predict(T), hills(T) + 3) < 0.05


def test_categories_and_gaps_work_in_a_dense_network():
    def frame(rows, seed):
        X = table(rows, seed=seed)[0]
        kinds = np.arange(rows) % 3
        gappy = np.where(np.arange(rows) % 7, X[:, 0] * X[:, 1], np.nan)
        return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.array(list("xyz"))[kinds], "c": gappy}), hills(
            X
        ) + kinds

    model = fit(*frame(60, 0))
    assert model.n_centers_ == 60 and miss(model, *frame(200, 1)) < 0.02


@pytest.mark.parametrize(
    "settings", [{"max_time": 0.02}, {"cv": TimeSeriesSplit(2)}, {"search": Search(without=["dense"])}]
)
def test_what_rules_a_dense_network_out(settings):
    assert fit(*table(40), **settings).network_.posterior is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"link": "log"}, "targets above 0"),
        ({"link": "logit"}, "is unknown"),
        ({"tail": 2}, "is unknown"),
        ({"warp": {"x0": "log"}}, "numbers above 0"),
        ({"warp": {"z": "none"}}, "not an input"),
    ],
)
def test_genes_that_cannot_be_used_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        regressor(**settings).fit(*table(20))


def test_a_classifier_takes_no_link():
    with pytest.raises(InputError, match="for regression"):
        classifier(link="log").fit(T, T[:, 0] > 0)


def test_ctrl_c_during_the_race_still_leaves_a_model(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("rbfga.dense.likelihood.misfit", interrupt)
    model = RBFRegressor(random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*table(40))
    assert model.stop_reason_ == "Interrupted." and miss(model, T, hills(T)) < 1


@pytest.mark.parametrize(
    ("key", "value"), [("nuggets", [0.0]), ("variance", [-1.0]), ("gaps", [[40]]), ("between", None)]
)
def test_a_damaged_posterior_is_refused(dense, tmp_path, key, value):
    dense.network_.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["network"]["posterior"][key] = value
    del document["checksum"]
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        RBFNetwork.load(path)


def test_a_lucky_compact_network_does_not_win_a_sweep():
    def truth(X):
        return np.sin(1.6 * X[:, 0]) + np.cos(6 * X[:, 1]) * (1 + X[:, 0])

    X, T = np.indices((3, 101)).reshape(2, -1).T / [2, 100], np.random.default_rng(0).random((300, 2))
    lower, upper = RBFRegressor(random_state=0).fit(X, truth(X)).predict_interval(T)
    assert np.mean((lower <= truth(T)) & (truth(T) <= upper)) > 0.8


def test_intervals_from_a_dozen_noisy_rows_hold_new_ones():
    shares = []
    for seed in range(12):
        X, y = table(210 + seed % 6, 1 + seed % 2, noise=0.2, seed=seed)
        lower, upper = RBFRegressor(search=Search(effort=0.3), random_state=0).fit(X[200:], y[200:]).predict_interval(X)
        shares.append(np.mean(((lower <= y) & (y <= upper))[:200]))
    assert 0.85 < np.mean(shares) < 0.97


def test_exact_refuses_radii_that_keep_it_from_the_rows():
    X, y = table(200)
    with pytest.raises(InputError, match="smaller radii"):
        RBFRegressor(method="exact", radii=6).fit(X, y + np.abs(X[:, 0]))


def test_runs_that_crowd_toward_zero_do_not_mislead_the_link():
    def bowl(x):
        return np.square(x - 0.3).sum(axis=-1)

    history, new = minimize(bowl, [(-5, 5)] * 2, budget=30, random_state=0).history, 4 * table(200, seed=1)[0]
    assert miss(fit(history.iloc[:, :2].to_numpy(), history["value"]), new, bowl(new)) < 1e-3
