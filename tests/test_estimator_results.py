"""What a fitted estimator offers: its front, intervals, probabilities, files and warm starts."""

import numpy as np
import pytest
from fits import METHODS, SEARCHES, classifier, hills, miss, regressor, rmse, table
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from rbfga import InputError, RBFClassifier, RBFRegressor, Search
from rbfga.network.storage import ModelFile

X, Y = table(400, 3, noise=0.1)
NEW, TRUTH = table(2000, 3, noise=0.1, seed=1)


@pytest.fixture(scope="module", params=[None, 4], ids=["pooled", "averaged"])
def model(request):
    return regressor(search=Search(effort=0.1, islands=request.param)).fit(X, Y)


def test_the_error_estimate_and_relevance(model):
    assert model.held_out_error_ == pytest.approx(rmse(model.predict(NEW), TRUTH), rel=0.35)
    assert model.relevance_["x1"] < 0.01 < model.relevance_["x2"] < model.relevance_["x0"]


def test_another_point_of_the_front(model):
    front, before = model.front_, model.predict(NEW)
    assert front["units"].is_monotonic_increasing and front["held_out_error"].is_monotonic_decreasing
    assert front["units"][front["chosen"]].tolist() == [model.n_centers_]
    for row in front.itertuples():
        assert_array_equal(model.with_centers(row.units).predict(NEW), row.network.predict(NEW))
    assert_array_equal(model.predict(NEW), before)
    with pytest.raises(InputError, match="n_centers"):
        model.with_centers(-1)


def test_intervals_cover_new_rows_and_widen_away_from_them(model):
    lower, upper = model.predict_interval(NEW, 0.9)
    assert 0.78 < np.mean((lower < TRUTH) & (upper > TRUTH)) < 0.98
    std = model.predict([[0, 0, 0], [2, 0, 0], [4, 0, 0], [20, 0, 0]], return_std=True)[1]
    assert (std[1:] > 1.5 * std[:-1]).all()


def test_a_saved_model_comes_back(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    loaded = RBFRegressor.load(path)
    assert_array_equal(loaded.predict_interval(NEW), model.predict_interval(NEW))
    assert_array_equal(loaded.with_centers(2).predict(NEW), model.with_centers(2).predict(NEW))
    assert loaded.history_["evaluations"].tolist() == model.history_["evaluations"].tolist()
    with pytest.raises(InputError, match=r"RBFRegressor\.load"):
        RBFClassifier.load(path)


@pytest.mark.parametrize("generations", [20, 500])
def test_the_replay_keeps_each_gain_and_survives_a_second_save(generations, tmp_path):
    model = regressor(5, method="ga", search=Search(generations=generations, population=6)).fit(*table())
    model.save(path := tmp_path / "model.json")
    RBFRegressor.load(path).save(path)
    replay = ModelFile.load(path).replay
    assert len(replay) == min(model.history_["best_fitness"].nunique() + 1, 100)
    assert_array_equal(replay[-1].network.predict(X[:, :2]), model.predict(X[:, :2]))


@pytest.mark.parametrize("method", SEARCHES)
def test_a_warm_start_goes_on_from_a_saved_model(method, tmp_path):
    x, y = table(200)
    x = np.exp(2 * x)  # skewed, so that the network may warp its inputs
    first = regressor(6, method=method, search=Search(effort=0.08)).fit(x, y)
    first.save(path := tmp_path / "model.json")
    brief = {"n_centers": 6, "method": method, "search": Search(generations=0, effort=0.001), "random_state": 1}
    warm = RBFRegressor.load(path).set_params(warm_start=True, **brief).fit(x, y)
    assert miss(warm, x, y) < 1.5 * miss(first, x, y)
    assert miss(warm, x, y) < miss(regressor(**brief).fit(x, y), x, y)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("radii", ["auto", "spherical", 1.5])
def test_a_warm_start_obeys_new_settings(method, radii):
    model = regressor(8, warm_start=True).fit(X, Y).partial_fit(X[:40] + 6, Y[:40])
    for units in 12, 5, "auto":
        model.set_params(n_centers=units, method=method, radii=radii).fit(X, Y)
        assert units in ("auto", model.n_centers_)
        assert miss(model, NEW, TRUTH) < 0.6
        assert radii != 1.5 or np.allclose(model.network_.radii, 1.5)


def test_a_warm_start_refuses_other_columns_and_keeps_the_model():
    model = classifier(warm_start=True).fit(X, Y > 0)
    for x, y in (X[:, :2], Y > 0), (X, np.where(Y > 0, "a", "b")):
        with pytest.raises(InputError, match="warm start"):
            model.fit(x, y)
    assert model.score(NEW, TRUTH > 0) > 0.85


def test_a_resumed_classifier_is_as_good_and_says_so():
    model = classifier(warm_start=True).fit(X, hills(X) > 0)
    model.set_params(random_state=1).fit(X, hills(X) > 0)
    assert model.score(NEW, hills(NEW) > 0) > 0.95
    assert model.held_out_error_ < 0.1


@pytest.mark.parametrize("method", METHODS)
def test_text_labels(method):
    def labels(x):
        return np.array(["low", "</script>", "high"])[np.digitize(hills(x), [-0.5, 0.5])]

    model = classifier(method=method).fit(X, labels(X))
    assert model.classes_.tolist() == ["</script>", "high", "low"]
    assert model.score(NEW, labels(NEW)) > 0.85
    assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)
    assert_array_equal(model.classes_[model.predict_proba(NEW).argmax(axis=1)], model.predict(NEW))


@pytest.mark.parametrize("method", METHODS)
def test_one_class_and_rare_classes(method):
    assert_array_equal(classifier(method=method).fit(X, ["only"] * len(X)).predict_proba(NEW), 1)
    x, labels = np.r_[X, 3 + X[:8] / 10, [[0, 0, 0]]], ["common"] * len(X) + ["rare"] * 8 + ["single"]
    model = classifier(method=method).fit(x, labels)
    assert model.predict([[3, 3, 3], [0.5, -0.5, 0.5]]).tolist() == ["rare", "common"]
    assert len(model.classes_) == 3


@pytest.mark.parametrize("islands", [None, 4])
def test_probabilities_are_calibrated(islands):
    x = table(1000)[0]
    labels = np.random.default_rng(3).random(len(x)) < expit(3 * hills(x) - 1)
    model = classifier(search=Search(effort=0.06, islands=islands)).fit(x, labels)
    assert rmse(model.predict_proba(NEW[:, :2])[:, 1], expit(3 * hills(NEW[:, :2]) - 1)) < 0.08
