"""partial_fit: new rows, without the old ones."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fits import hills, regressor, rmse, table
from numpy.testing import assert_array_equal

from rbfga import InputError, RBFRegressor, Search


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


def test_a_far_batch_is_learned_closely_where_the_network_was_far_off():
    model, (new, truth) = regressor(3, basis="multiquadric").fit(*table(300, 1, noise=0.02)), far_batch(200, 1, 30, 3)
    assert rmse(model.predict(new), truth) > 10
    assert rmse(model.partial_fit(*far_batch(200, 1, 30, 2)).predict(new), truth) < 0.05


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


COMPACT = Search(effort=0.1, without=["dense"])


@pytest.mark.parametrize("size", [1, 10])
def test_a_drifting_stream_is_followed_with_a_true_error_and_few_units(size):
    rng, rows = np.random.default_rng(0), 120 if size == 1 else 300

    def batch(start, width, rows):
        X = rng.random((rows, 2)) * [1, width] + [0, start]
        return X, np.cos(X[:, 1]) + 0.4 * X[:, 0] + rng.normal(0, 0.03, rows)

    model = regressor(search=COMPACT).fit(*batch(0, 5, 250))
    for first in range(0, rows, size):
        model.partial_fit(*batch(5 + 0.03 * first, 0.03 * size, size))
    new, truth = batch(0, 5 + 0.03 * rows, 2000)
    assert rmse(model.predict(new), truth) < 0.085 and model.n_centers_ < 160
    assert model.held_out_error_ == pytest.approx(rmse(model.predict(new), truth), rel=0.4)
    assert model.network_.outside(new).mean() < 0.02


def test_a_change_in_the_process_or_its_noise_is_followed():
    model = regressor(12, search=COMPACT).fit(*table(300, noise=0.1))
    for seed in range(1, 25):
        X, y = table(20, noise=0.3, seed=seed)
        model.partial_fit(X, y + 2 + X[:, 1])
    X, y = table(2000, noise=0.3, seed=99)
    lower, upper = model.predict_interval(X)
    assert rmse(model.predict(X), y + 2 + X[:, 1]) < 0.36
    assert model.held_out_error_ == pytest.approx(0.33, rel=0.25)
    assert 0.84 < np.mean((lower < y + 2 + X[:, 1]) & (y + 2 + X[:, 1] < upper)) < 0.97


@pytest.mark.parametrize("search", [COMPACT, None], ids=["compact", "dense"])
def test_an_exact_run_is_passed_through_and_a_wild_one_is_not(search):
    (X, y), run = table(300 if search else 40), np.array([[0.2, 0.3]])
    model = regressor(search=search).fit(X, y)
    network = model.network_
    model.partial_fit(run, [999])
    assert model.network_ is network and model.suspect_rows_.tolist() == [0]
    run, truth = (run, hills(run) + 0.1) if search else (run + 2, hills(run + 2))
    assert model.partial_fit(run, truth).predict(run) == pytest.approx(truth, abs=0.02) and not len(model.suspect_rows_)
    assert rmse(model.predict(X), y) < 0.03


@pytest.mark.parametrize("search", [COMPACT, None], ids=["compact", "dense"])
def test_new_categories_are_learned(search, tmp_path):
    def batch(kinds, rows, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"kind": rng.choice(kinds, rows), "x": rng.uniform(0, 3, rows)})
        return X, np.cos(X["x"]) + X["kind"].map({"ash": 0, "elm": 1, "fir": 9, "box": -4}) + rng.normal(0, 0.01, rows)

    model = regressor(search=search).fit(*batch(["ash", "elm"], 60, 0))
    model.partial_fit(*batch(["fir"], 60, 1)).partial_fit(*batch(["box", "ash"], 80, 2)).save(tmp_path / "model.json")
    new, truth = batch(["ash", "elm", "fir", "box"], 500, 3)
    loaded = RBFRegressor.load(tmp_path / "model.json")
    assert rmse(loaded.predict(new), truth) < 0.1 and not loaded.network_.outside(new).any()


def test_a_new_level_of_many_gets_a_score():
    rng, effects = np.random.default_rng(0), np.linspace(-3, 3, 40)
    codes, x = rng.integers(40, size=600), rng.random(600)
    model = regressor().fit(
        pd.DataFrame({"shop": codes.astype(str), "x": x}).astype({"shop": "category"}), x + effects[codes]
    )
    new = pd.DataFrame({"shop": "new", "x": x[:20]})
    assert rmse(model.partial_fit(new[:8], x[:8] + 2.2).predict(new), x[:20] + 2.2) < 0.3


def test_a_pickle_holds_none_of_the_rows_that_wait_for_more():
    new, truth = far_batch(5, 2, 4, 2)
    model = regressor().fit(*table(300, noise=0.02)).partial_fit(new, truth)
    stored = pickle.dumps(model)
    assert not any(value.tobytes() in stored for value in truth)
    assert_array_equal(pickle.loads(stored).predict(new), model.predict(new))


def test_a_new_fit_is_wary_of_wild_rows_again():
    (X, y), model = table(300, noise=0.02), regressor()
    for _ in range(2):
        model.fit(X, y)
        for _ in range(2):
            assert_array_equal(model.partial_fit(X[:1], [999.0]).suspect_rows_, [0])
