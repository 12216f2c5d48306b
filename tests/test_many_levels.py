"""Categories with many levels become a few shrunken scores."""

import numpy as np
import pandas as pd
import pytest

from rbfga import RBFClassifier, RBFRegressor, Search

QUICK = {"search": Search(effort=0.1), "random_state": 0}


def shops(rows, levels, seed=0):
    rng = np.random.default_rng(seed)
    shop, x = rng.integers(levels, size=rows), rng.uniform(-2, 2, rows)
    frame = pd.DataFrame({"x": x, "shop": [f"shop {number}" for number in shop]})
    return frame, x, rng.normal(size=(2, levels))[:, shop], rng.normal(size=rows)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def test_offsets_and_slopes_are_learned_saved_and_resumed(tmp_path):
    X, x, (offset, slope), noise = shops(3000, 50)
    y = offset + slope * x + 0.3 * noise
    model = RBFRegressor(**QUICK).fit(X[:1000], y[:1000])
    assert len(model.network_.features) <= 4
    assert rmse(model, X[1000:], y[1000:]) < 0.5
    assert model.held_out_error_ == pytest.approx(rmse(model, X[1000:], y[1000:]), rel=0.25)
    assert np.corrcoef(model.gradient(X)[:, 0], slope)[0, 1] > 0.9
    model.save(tmp_path / "model.json")
    loaded = RBFRegressor.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert rmse(loaded.set_params(warm_start=True).fit(X[:1000], y[:1000]), X[1000:], y[1000:]) < 0.5


def test_scores_do_not_leak_into_the_error():
    X, _, (offset, _), noise = shops(6000, 100)
    y = 0.6 * offset + noise
    model = RBFRegressor(10, method="two-stage", random_state=0).fit(X[:700], y[:700])
    assert np.any(model.network_.encoding.columns[1].scores)
    assert model.held_out_error_ == pytest.approx(rmse(model, X[700:], y[700:]), rel=0.07)
    assert model.held_out_error_ > 1.08 * rmse(model, X[:700], y[:700])  # the stored scores have seen these rows


def test_classes_and_several_targets():
    X, x, effects, noise = shops(1500, 40)
    labels = np.c_[effects.T, x].argmax(axis=1)
    assert RBFClassifier(**QUICK).fit(X[:700], labels[:700]).score(X[700:], labels[700:]) > 0.8
    y = effects.T + 0.1 * noise[:, None]
    assert rmse(RBFRegressor(**QUICK).fit(X[:700], y[:700]), X[700:], y[700:]) < 0.2


def test_an_identifier_costs_nothing_and_is_not_stored(tmp_path):
    X, x, _, noise = shops(700, 10**6)
    y = np.sin(x) + 0.1 * noise
    model, plain = (RBFRegressor(**QUICK).fit(frame[:600], y[:600]) for frame in (X, X[["x"]]))
    assert rmse(model, X[600:], y[600:]) < 1.05 * rmse(plain, X[600:], y[600:])
    assert not model.network_.outside(X[600:]).any()
    assert "'shop' is not used" in str(model.plan_)
    model.save(tmp_path / "model.json")
    assert X.shop[0] not in (tmp_path / "model.json").read_text()


def test_no_score_describes_fewer_than_five_rows():
    X, _, (offset, _), _ = shops(300, 60)
    levels = RBFRegressor(method="two-stage").fit(X, offset).network_.encoding.columns[1].levels
    counts = X.shop.value_counts()
    assert set(levels) == {*counts.index[counts >= 5], "(other)"}
