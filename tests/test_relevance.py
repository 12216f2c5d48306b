"""What is said of each input, and of each target."""

import numpy as np
import pytest

from rbfga import RBFRegressor, Search

QUICK = {"search": Search(effort=0.2), "random_state": 0}


def test_a_rare_flag_has_its_share_of_the_variance():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=3000), np.arange(3000) % 500 == 7]
    model = RBFRegressor(**QUICK).fit(X, X @ [1, 30])
    variances = (X * [1, 30]).var(axis=0)
    assert model.relevance_["x1"] == pytest.approx(variances[1] / variances.sum(), abs=0.08)


def test_a_cause_and_its_near_copy_share_their_relevance():
    rng = np.random.default_rng(0)
    cause, other, noise = rng.normal(size=(3, 200))
    model = RBFRegressor(**QUICK).fit(np.c_[cause, other, 32 + 1.8 * cause + 0.02 * noise], cause + other)
    assert list(model.relevance_.values()) == pytest.approx([0.25, 0.5, 0.25], abs=0.08)
    assert "'x0', 'x2' are near copies" in str(model.plan_)


def test_each_target_has_its_own_error_and_relevance(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    RBFRegressor(**QUICK).fit(X, (X + 0.1 * rng.normal(size=X.shape)) * [1e5, 1e-4]).save(tmp_path / "model.json")
    model = RBFRegressor.load(tmp_path / "model.json")
    assert model.error_by_target_ == pytest.approx({"y0": 1e4, "y1": 1e-5}, rel=0.3)
    assert model.relevance_by_target_["y0"]["x0"] > 0.95 < model.relevance_by_target_["y1"]["x1"]
