"""Rows that are not independent are found and held out together; other rows are left alone."""

import itertools

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.model_selection import KFold, TimeSeriesSplit

from rbfga import RBFClassifier, RBFRegressor, Search
from rbfga.estimators.holding import Holding
from rbfga.estimators.intake import Sample, Targets, describe_columns
from rbfga.runner import Case

QUICK = {"search": Search(effort=0.1), "random_state": 0}


def found(X, y):
    targets = Targets(y[:, None], ("y",), True)
    sample = Sample.draw(X, targets.values, None, len(X), np.random.default_rng(0))
    return " ".join(Holding.found(sample, describe_columns(X, targets), targets)[1].findings)


def noisy(rng, rows=80, inputs=3):
    X = rng.uniform(-2, 2, (rows, inputs))
    return X, np.sin(2 * X[:, 0]) + X[:, -1] ** 2 / 2 + 0.3 * rng.normal(size=rows)


def repeated(rng, jitter=0.02):
    X, y = noisy(rng, 40)
    return X.repeat(5, axis=0) + jitter * rng.normal(size=(200, 3)), y.repeat(5) + 0.03 * rng.normal(size=200)


def slow(rng, rows=400, memory=0.97):
    series = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=(rows + 200, 5)), axis=0)[200:]
    return series[:, :4], series[:, 0] + series[:, 4]


@pytest.mark.parametrize("seed", range(4))
def test_each_kind_is_found(seed):
    rng = np.random.default_rng(seed)
    for rows, pasted in (80, 80), (80, 20), (3000, 3000):
        X, y = noisy(rng, rows)
        assert "near copies" in found(np.r_[X, X[:pasted].round(3)], np.r_[y, y[:pasted].round(3)])
    assert "of 40 specimens" in found(*repeated(rng, 0))
    assert "specimens" in found(*repeated(rng))
    assert "slow process" in found(*slow(rng))
    assert "slow process" in found(*slow(rng, 20_000, 0.999))


@pytest.mark.parametrize("seed", range(4))
def test_independent_rows_are_left_alone(seed):
    rng = np.random.default_rng(seed)
    for inputs in 1, 2, 6:
        X, y = noisy(rng, 150, inputs)
        for order in np.arange(150), X[:, 0].argsort(), y.argsort():
            assert not found(X[order], y[order])
            assert not found(X[order], np.sin(X[order]).sum(axis=1))
    for levels in [range(3)] * 4, [range(15)] * 2, [range(3), np.linspace(0, 9, 80)]:
        for replicates in 1, 3:
            X = np.array(list(itertools.product(*levels)), float).repeat(replicates, axis=0)
            assert not found(X, np.sin(X / 3).sum(axis=1) + 0.02 * rng.normal(size=len(X)))
    X = slow(rng)[0]
    assert not found(X, X[:, 0] + 0.5 * rng.normal(size=400))  # slow inputs, but each row has its own noise


def test_pasted_rows_do_not_hide_the_noise():
    X, y = noisy(np.random.default_rng(0))
    model = RBFRegressor(**QUICK).fit(np.r_[X, X.round(4)], np.r_[y, y.round(4)])
    assert model.held_out_error_ > 0.25
    assert "80 are near copies" in str(model.plan_)


@pytest.mark.parametrize("method", ["memetic", "two-stage"])
def test_a_specimen_is_held_out_whole_unless_the_user_says_otherwise(method):
    X, y = repeated(np.random.default_rng(0))
    model = RBFRegressor(method=method, **QUICK).fit(X, y)
    assert not (np.bincount(model.held_out_rows_ // 5) % 5).any()
    assert model.held_out_error_ > 0.25
    assert model.fit(X, y, groups=np.arange(200) % 2).groups_ is None
    assert model.set_params(cv=KFold(2, shuffle=True, random_state=0)).fit(X, y).groups_ is None


def test_the_error_of_a_log_is_that_on_new_stretches():
    X, y = slow(np.random.default_rng(0), 3000)
    model = RBFRegressor(**QUICK).fit(X[:400], y[:400])
    assert 0.65 < model.held_out_error_ / np.sqrt(np.mean((model.predict(X[400:]) - y[400:]) ** 2)) < 1.6
    labels = y > X[:, 0]  # the noise alone
    assert RBFClassifier(**QUICK).fit(X[:400], labels[:400]).held_out_error_ > 0.3


def test_no_later_row_reaches_the_fit_that_is_scored():
    X, y = np.arange(120.0)[:, None], np.random.default_rng(0).normal(size=120).cumsum()
    one, other = (RBFRegressor(cv=TimeSeriesSplit(3), **QUICK).fit(X, y + step * (X[:, 0] >= 90)) for step in (0, 50))
    first, second = (model.held_out_predictions_[model.held_out_rows_.argsort()] for model in (one, other))
    assert sorted(one.held_out_rows_) == list(range(30, 120))
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_held_out_rows_place_no_centre():
    X, y = noisy(np.random.default_rng(0))
    settings = {"method": "two-stage", "init": "tree", "random_state": 0}
    model = RBFRegressor(cv=[(np.arange(20, 80), np.arange(20))], **settings).fit(X, y)
    alone = RBFRegressor(**settings).fit(X[20:], y[20:])
    np.testing.assert_allclose(model.held_out_predictions_, alone.predict(X[model.held_out_rows_]), atol=1e-9)


def test_a_comparison_tests_on_whole_groups():
    groups = np.arange(60) % 12
    splits = [Case("runs", groups[:, None], groups, groups=groups).split(seed) for seed in range(5)]
    assert not any(set(split.y) & set(split.y_test) for split in splits)
    assert sorted(np.concatenate([split.y_test for split in splits])) == sorted(groups)
