"""Awkward data must simply fit, and bad input must be named."""

import numpy as np
import pandas as pd
import pytest
from fits import METHODS, classifier, hills, miss, regressor, rmse, table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

from rbfga import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_method = pytest.mark.parametrize("method", METHODS)
X, Y = table()
NEW = 0.9 * table(seed=1)[0]


def same(values):
    return values


DISGUISES = {
    "constant column": (lambda x: np.c_[x, np.full(len(x), 0.1)], same),
    "identical columns": (lambda x: np.c_[x, x], same),
    "float32": (np.float32, np.float32),
    "integers": (lambda x: (1000 * x).astype(np.int16), lambda y: (1000 * y).astype(int)),
    "offset inputs": (lambda x: 1e9 + 1e-2 * x, same),
    "offset target": (same, lambda y: 1e9 + 1e-2 * y),
    "wild scales": (lambda x: x * [1e-12, 1e12], same),
    "huge": (lambda x: 1e120 * x, lambda y: 1e120 * y),
    "tiny": (lambda x: 1e-120 * x, lambda y: 1e-120 * y),
    "lists": (np.ndarray.tolist, np.ndarray.tolist),
}


@every_method
@pytest.mark.parametrize("name", DISGUISES)
def test_disguised_data_fits_well(method, name):
    inputs, target = DISGUISES[name]
    assert miss(regressor(method=method).fit(inputs(X), target(Y)), inputs(NEW), target(hills(NEW))) < 0.1


@every_method
def test_repeated_rows_and_one_x_with_several_y(method):
    model = regressor(method=method).fit(np.tile(X, (4, 1)), np.r_[Y, Y, Y + 0.2, Y - 0.2])
    assert miss(model, NEW, hills(NEW)) < 0.2
    assert regressor(method=method).fit(np.ones((30, 2)), np.arange(30)).predict([[1, 1]]) == pytest.approx(14.5)


@every_method
def test_points_on_a_line(method):
    line, new = X[:, :1] * [1, 2, -3], NEW[:, :1] * [1, 2, -3]
    assert miss(regressor(method=method).fit(line, np.sin(line[:, 2])), new, np.sin(new[:, 2])) < 0.1


@every_method
def test_a_constant_target(method):
    assert_allclose(regressor(method=method).fit(X, np.full(len(X), 0.1)).predict(NEW), 0.1)
    assert_allclose(regressor(method=method, bias=False).fit(X, np.full(len(X), 7)).predict(NEW), 7, rtol=0.05)
    assert_allclose(regressor(method=method).fit(X, np.c_[Y, 0 * Y + 3]).predict(NEW)[:, 1], 3)


@every_method
def test_one_row(method, tmp_path):
    model = regressor(method=method).fit([[1.0, 2.0]], [3.0])
    assert_allclose(model.predict([[1, 2], [5, 5]]), 3)
    assert model.held_out_error_ is None and not len(model.held_out_rows_)
    assert np.subtract(*model.predict_interval([[5, 5]])) < 0
    model.save(tmp_path / "model.json")
    assert model.load(tmp_path / "model.json").held_out_error_ is None


@every_method
@pytest.mark.parametrize("rows", [2, 3, 5, 11, 12, 13, 20])
def test_few_rows_and_more_units_than_rows(method, rows):
    x = np.linspace(-1, 1, rows)[:, None]
    for units in "auto", 50:
        model = regressor(units, method=method).fit(x, hills(x))
        assert model.n_centers_ <= rows
        assert miss(model, x, hills(x)) < (0.2 if rows > 5 else 0.7)


@every_method
def test_a_change_of_unit_changes_nothing(method):
    x, y = table(noise=0.1)
    metres, feet = (regressor(method=method).fit(x * [1, unit], unit * y) for unit in (1, 1024))
    assert_allclose(feet.predict(NEW * [1, 1024]) / 1024, metres.predict(NEW), atol=1e-6)


def frame(rows, seed):
    x, y = table(rows, seed=seed)
    kind = np.random.default_rng(seed).choice(["ash", "elm", "oak"], rows)
    data = pd.DataFrame({"a": x[:, 0], "kind": kind, "b": x[:, 1], "flag": x[:, 0] > 2})
    return data, pd.Series(y + (kind == "elm"), name="yield")


@every_method
def test_frames_with_categories_and_gaps(method):
    (data, y), (new, truth) = frame(300, 0), frame(100, 1)
    data.loc[:3, "b"], data.loc[4:6, "kind"], data["empty"], new["empty"] = np.nan, None, np.nan, np.nan
    model = regressor(method=method).fit(data, y)
    assert (model.feature_names_in_.tolist(), model.network_.targets) == (list(data), ("yield",))
    assert miss(model, new, truth) < 0.4
    assert_array_equal(model.predict(new.iloc[:, ::-1].assign(extra="text")), model.predict(new))
    assert np.isfinite(model.predict(new.assign(kind="yew", a=np.nan))).all()


@pytest.mark.parametrize("method", METHODS)
def test_groups_are_held_out_together(method):
    """Each group has an offset of its own, which only its own rows reveal."""
    rng, groups = np.random.default_rng(0), np.arange(240) // 10
    x, y = rng.normal(size=(24, 4))[groups] + rng.normal(0, 0.01, (240, 4)), rng.normal(size=24)[groups]
    grouped = regressor(method=method).fit(x, y, groups=[f"run {group}" for group in groups])
    assert set(np.bincount(groups[grouped.held_out_rows_])) <= {0, 10}
    assert grouped.held_out_error_ > 0.2 * y.std()


@pytest.mark.parametrize("method", METHODS)
def test_a_time_series_is_judged_on_later_rows(method):
    model = regressor(method=method, cv=TimeSeriesSplit(2)).fit(X, Y)
    assert model.held_out_rows_.min() >= 50
    assert rmse(model.held_out_predictions_, Y[model.held_out_rows_]) < 0.2


def spoilt(values, value):
    values = values.copy()
    values.flat[3] = value
    return values


BAD_DATA = {
    "contains infinity": (spoilt(X, np.inf), Y),
    "y contains NaN": (X, spoilt(Y, np.nan)),
    "y contains NaN or infinity": (X, spoilt(Y, np.inf)),
    "0 sample": (X[:0], Y[:0]),
    "at least one row": (pd.DataFrame(X[:0]), Y[:0]),
    "150 rows and y has 149": (X, Y[1:]),
    "Reshape your data": (X[:, 0], Y),
    "y has shape": (X, Y[:, None, None]),
    "use RBFClassifier": (X, ["a"] * 150),
    "pass a DataFrame": (np.full((150, 2), "a"), Y),
    "mixes dates and numbers": (pd.DataFrame({"day": [1, *pd.date_range("2020", periods=149)]}), Y),
    "more than one column": (pd.DataFrame(X, columns=["a", "a"]), Y),
    "mostly numbers": (pd.DataFrame({"a": ["?", *X[1:, 0]]}), Y),
    "negative": (X, Y, -np.ones(150)),
    "weight is zero": (X, Y, np.zeros(150)),
    "groups has shape": (X, Y, None, [1, 2]),
    "one group": (X, Y, None, np.ones(150)),
}
BAD_SETTINGS = {
    "n_centers": [0, 2.5, "many", True, None],
    "method": ["best", None],
    "init": ["grid", np.ones((3, 5)), [[np.nan, 0]], None, [[1, 2], [3]]],
    "basis": ["quartic", 3, None],
    "radii": ["round", 0, -1, [1, 2, 3], np.nan, None, []],
    "alpha": [-1, np.nan, "small"],
    "bias": ["yes"],
    "max_centers": [0],
    "max_time": [0, "1"],
    "n_jobs": [0, 1.5],
    "search": [{}],
    "cv": ["five", 1, KFold(500), [([0, 1], [])]],
    "random_state": [-1, "seed"],
}


@every_method
def test_bad_data_is_named(method):
    for cause, arguments in BAD_DATA.items():
        model = regressor(method=method)
        with pytest.raises(InputError, match=cause):
            model.fit(*arguments)
        assert not hasattr(model, "n_features_in_")


@every_method
@pytest.mark.parametrize("name", BAD_SETTINGS)
def test_senseless_settings_are_named(method, name):
    for value in BAD_SETTINGS[name]:
        with pytest.raises(InputError, match=name):
            regressor(**{"method": method, name: value}).fit(X, Y)


@pytest.mark.parametrize("labels", [Y, [None, *"ab" * 74, "a"], np.c_[Y > 0, Y > 1]], ids=["real", "gap", "wide"])
def test_bad_labels_are_refused(labels):
    with pytest.raises(InputError):
        classifier().fit(X, labels)
