"""partial_fit: new rows, without the old ones."""

import numpy as np
import pandas as pd
import pytest
from fits import hills, regressor, rmse, table
from numpy.testing import assert_array_equal

from rbfga import InputError, RBFRegressor


def far_batch(rows, inputs, shift, seed):
    x, y = table(rows, inputs, seed=seed)
    return x + shift, 2 - y


@pytest.mark.parametrize("inputs", [1, 2, 8])
@pytest.mark.parametrize("basis", ["auto", "multiquadric"])
@pytest.mark.parametrize("shift", [4, 30])
def test_a_far_batch_is_learned_and_the_old_region_stays(inputs, basis, shift):
    (X, y), old = table(300, inputs, noise=0.02), table(500, inputs, seed=1)[0]
    model, (new, truth) = regressor(basis=basis).fit(X, y), far_batch(200, inputs, shift, 3)
    before = model.predict(old)
    model.partial_fit(*far_batch(200, inputs, shift, 2))
    assert np.abs(model.predict(old) - before).max() < 0.01 * y.std()
    assert rmse(model.predict(new), truth) < (0.5 if inputs == 8 else 0.2) * truth.std()
    assert not model.network_.outside(new).any()


def test_a_batch_among_the_old_data_adds_no_units():
    model, (new, truth) = regressor().fit(*table(200, noise=0.1)), table(500, seed=1)
    units, error = model.n_centers_, rmse(model.predict(new), truth)
    for seed in range(2, 8):
        model.partial_fit(*table(100, noise=0.1, seed=seed))
    assert model.n_centers_ <= units + 8
    assert rmse(model.predict(new), truth) < 1.05 * error


def test_repeated_batches_are_all_kept(tmp_path):
    model, shifts = regressor().partial_fit(*table()), (4, 8, -4, 4, 12)
    for seed, shift in enumerate(shifts):
        model.partial_fit(*far_batch(120, 2, shift, seed))
    for new, truth in table(seed=9), *(far_batch(100, 2, shift, 9) for shift in shifts):
        assert rmse(model.predict(new), truth) < 0.5 * truth.std()
    model.save(tmp_path / "model.json")
    assert_array_equal(RBFRegressor.load(tmp_path / "model.json").predict(new), model.predict(new))


def test_a_single_far_row():
    X, y = table()
    model = regressor().fit(X, y).partial_fit([[6.0, 6.0]], [9.0])
    assert model.predict([[6.0, 6.0]]) == pytest.approx(9, abs=0.5)
    assert rmse(model.predict(X), y) < 0.05


def test_several_outputs_and_categories():
    def batch(shift, seed):
        x = table(250, seed=seed)[0]
        data = pd.DataFrame({"a": x[:, 0] + shift, "b": x[:, 1], "kind": ["ash", "elm"] * 125})
        return data, pd.DataFrame({"p": hills(x) + (data["kind"] == "elm"), "q": 1000 * x[:, 1] ** 2})

    (old, old_targets), (new, truth), (data, targets) = batch(0, 0), batch(6, 1), batch(6, 2)
    model = regressor().fit(old, old_targets)
    before = model.predict(old)
    model.partial_fit(data.iloc[:, ::-1], targets.iloc[:, ::-1])
    assert (np.abs(model.predict(old) - before).max(axis=0) < 0.01 * old_targets.std()).all()
    assert ((model.predict(new) - truth).std() < 0.4 * truth.std()).all()


def test_a_bad_batch_leaves_the_model_alone():
    X, y = table()
    model = regressor().fit(X, y)
    network = model.network_
    for batch in (X[:, :1], y), (X, np.c_[y, y]), (X, y * np.nan), (X + np.inf, y), (pd.DataFrame(X[:0]), y[:0]):
        with pytest.raises(InputError):
            model.partial_fit(*batch)
    assert model.network_ is network
