"""Many rows, and sizes past the limits."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from fits import METHODS, classifier, design, hills, miss, regressor, table
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from rbfga import Search
from rbfga.estimators import fitting, running

BRIEF = Search(effort=0.004)


@pytest.fixture
def sampled(monkeypatch):
    monkeypatch.setattr(fitting, "searched_rows", lambda *_: 500)


def mapped(path, values):
    np.save(path, values)
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_final_solve_sees_every_row(sampled, method, weighted, tmp_path):
    X, y = table(40_000, noise=0.3)
    X, weights = X.astype(np.float32), np.arange(len(X)) % 3.0 if weighted else None
    model = regressor(6, method=method, basis="gaussian", radii="spherical", alpha=2.0, search=BRIEF)
    network = model.fit(mapped(tmp_path / "X.npy", X), mapped(tmp_path / "y.npy", y), weights).network_
    ridge = Ridge(2.0).fit(design(X, network.centers, network.radii), y, weights)
    assert_allclose(network.weights, ridge.coef_, rtol=1e-6)


def test_a_sample_with_zero_weights_gaps_and_categories(sampled):
    X, y = table(20_000)
    data = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": ["ash", "elm"] * 10_000})
    y += data["kind"] == "elm"
    data.loc[19_999, "a"], data.loc[19_998, "kind"] = np.nan, "yew"  # too rare to be in the sample
    weights = np.arange(len(y)) >= 10_000
    model = regressor(search=BRIEF).fit(data, np.where(weights, y, 1e6), weights)
    assert miss(model, data[:1000], y[:1000]) < 0.2
    assert model.held_out_rows_.min() >= 10_000


def test_a_sampled_classifier_knows_every_class(sampled):
    X, y = table(20_000)
    model = classifier(search=BRIEF).fit(X, np.r_[2, y[1:] > 0])
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X, y > 0) > 0.9


def test_ctrl_c_in_the_final_solve_keeps_the_model(sampled, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "finish_on_every_row", interrupt)
    (X, y), model = table(2000), regressor()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert miss(model, X, y) < 0.2


def test_memory_stays_far_below_the_data(sampled, tmp_path):
    X = mapped(tmp_path / "X.npy", table(600_000, 10)[0])
    y, model = hills(X), regressor(8, method="two-stage")
    model.fit(X[:50], y[:50])  # imports
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


PAST_THE_LIMITS = """
import resource
import numpy as np, pandas as pd, psutil
from rbfga import InputError, RBFClassifier, RBFRegressor

many = np.random.default_rng(0).normal(size=(1_000_000, 10))
names = pd.DataFrame({"name": np.arange(100_000).astype(str)}, dtype="category")
RBFRegressor(method="exact").fit(many[:50], many[:50, 0])
cap = psutil.Process().memory_info().vms + 150 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for model, X, y in [
    (RBFRegressor(method="exact"), many, many[:, 0]),
    (RBFRegressor(), many.reshape(100, -1), many[:100, 0]),
    (RBFRegressor(method="exact"), names, many[:100_000, 0]),
    (RBFRegressor(10**6), many, many[:, 0]),
    (RBFClassifier(), many, np.arange(len(many)) // 10),
]:
    try:
        model.fit(X, y)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_limits_are_refused_under_a_memory_cap():
    result = subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    remedies = "two-stage", "PCA", "merge its rare values", "from 1 to 4,096", "regression"
    for remedy, line in zip(remedies, result.stdout.splitlines(), strict=True):
        assert remedy in line
