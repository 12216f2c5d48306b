import pickle
import tracemalloc
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax

from rbfga import Basis, InputError
from tests.networks import BASES, NETWORKS, direct_scores, numbers, phi, random_network, rows_for, with_group

pytestmark = pytest.mark.filterwarnings("error")
every_network = pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
every_basis = pytest.mark.parametrize("basis", BASES, ids=str)


def assert_follows_formula(network, frame, tolerance=1e-12):
    expected = direct_scores(network, frame)
    assert_allclose(network.scores(frame).reshape(expected.shape), expected, rtol=tolerance, atol=tolerance)


@every_network
def test_scores_follow_the_formula(network):
    assert_follows_formula(network, rows_for(network))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(1, 6),
    st.lists(
        st.fixed_dictionaries(
            {
                "basis": st.sampled_from(BASES),
                "units": st.integers(1, 9),
                "warped": st.booleans(),
                "mixed": st.booleans(),
            }
        ),
        min_size=1,
        max_size=3,
    ),
    st.integers(0, 1000),
)
def test_any_network_follows_the_formula(inputs, groups, seed):
    network = random_network(numbers(inputs), groups, seed=seed)
    assert_follows_formula(network, rows_for(network, 10, seed))


@every_basis
def test_public_arrays_give_the_textbook_formula_in_the_users_units(basis):
    network = random_network(groups=[{"basis": basis}])
    X = rows_for(network, gaps=False).to_numpy()
    s = (((X[:, None] - network.centers) / network.radii) ** 2).sum(axis=2)
    assert_allclose(network.predict(X), network.bias + phi(basis, s) @ network.weights, atol=1e-12)


@every_basis
@pytest.mark.parametrize("radius", [1e-1, 1e-2, 5e-3, 1e-4, 1e-6])
def test_narrow_units_far_from_the_origin(basis, radius):
    network = random_network(groups=[{"basis": basis}])
    centers = network.groups[0].centers + 1e4
    network = with_group(network, offset=np.zeros(3), scale=np.ones(3), centers=centers, radii=np.full((5, 3), radius))
    X = np.repeat(centers, 6, axis=0) + np.random.default_rng(0).normal(0, radius / 2, (30, 3))
    assert_follows_formula(network, pd.DataFrame(X), 2e-10)
    steps = (X[:, None] - centers) / radius
    s = (steps**2).sum(axis=2)
    slope = phi(basis, s + 1e-30j).imag / 1e-30
    expected = np.einsum("u,ru,rui->ri", network.weights, slope, 2 * steps)
    assert_allclose(network.gradient(X) * radius, expected, atol=1e-8)


def test_large_weights_that_cancel_do_not_magnify_the_expansions_rounding():
    centers = np.array([[-30], [-30 + 1e-5], [30], [30 + 1e-5]])
    arrays = {"offset": np.zeros(1), "scale": np.ones(1), "radii": np.ones((4, 1))}
    network = with_group(random_network(numbers(1)), centers=centers, weights=np.c_[[1e5, -1e5, 1e5, -1e5]], **arrays)
    assert_follows_formula(network, pd.DataFrame(np.linspace(28, 32, 50)), 1e-9)


def test_an_input_with_huge_radii_is_ignored():
    network = NETWORKS["ignored input"]
    X = rows_for(network, gaps=False).to_numpy()
    assert_allclose(network.predict(X * [1, -3, 1]), network.predict(X), atol=1e-13)


@every_network
def test_one_point_equals_its_row_in_bulk(network):
    frame = rows_for(network, 12)
    X = np.ascontiguousarray(frame.to_numpy())
    for method in (network.scores, network.gradient):
        for row, expected in zip(X, method(frame), strict=True):
            for single in (row, row.tolist()):
                assert_allclose(method(single), expected, atol=1e-12, strict=True)
            assert_allclose(method(row[None]), expected[None], atol=1e-12, strict=True)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, np.uint64, bool])
def test_any_numeric_type_gives_double_precision(dtype):
    network = NETWORKS["groups"]
    X = rows_for(network, gaps=False).abs().to_numpy().astype(dtype)
    expected = direct_scores(network, pd.DataFrame(X.astype(float)))[:, 0]
    assert_allclose(network.predict(X), expected, atol=1e-12)
    assert_allclose(network.predict(X[0]), expected[0], atol=1e-12)


@every_basis
def test_enormous_inputs_give_finite_answers(basis):
    network = random_network(groups=[{"basis": basis, "mixed": True}])
    X = np.array([[1e300, -1e300, 0], [1e60, 1, 1]])
    for result in (network.predict(X), network.predict(X[0]), network.gradient(X), network.predict_interval(X)):
        assert np.isfinite(result).all()
    assert network.outside(X).all()


def test_a_classifier_takes_the_softmax_of_its_scores():
    network = NETWORKS["text classes"]
    frame = rows_for(network)
    expected = softmax(direct_scores(network, frame), axis=1)
    assert_allclose(network.predict_proba(frame), expected, atol=1e-12)
    assert network.predict(frame).tolist() == [network.classes[best] for best in expected.argmax(axis=1)]


@every_network
def test_gradient_matches_finite_differences(network):
    frame = rows_for(network, 15)
    function = network.predict_proba if network.classes else network.predict
    gradient = network.gradient(frame)
    for position, column in enumerate(network.encoding.columns):
        up, down = frame.copy(), frame.copy()
        if column.levels is None:
            up[column.name] += 1e-6
            down[column.name] -= 1e-6
        assert_allclose(gradient[..., position], (function(up) - function(down)) / 2e-6, atol=1e-7)


def test_scipy_finds_the_bottom_of_one_unit():
    network = with_group(random_network(groups=[{"units": 1}]), weights=np.array([[-1.0]]))
    result = minimize(network.predict, network.centers[0] + 0.3, jac=network.gradient, tol=1e-9)
    assert_allclose(result.x, network.centers[0], atol=1e-6)


def test_frames_are_matched_by_name_and_levels_by_text():
    network = NETWORKS["categories and gaps"]
    frame = rows_for(network, gaps=False)
    other = frame.assign(extra="x", gear=frame.gear.astype(float), colour=frame.colour.astype("category"))
    assert_array_equal(network.predict(other.iloc[:, ::-1].convert_dtypes()), network.predict(frame))


def test_a_gap_may_be_written_in_any_of_the_usual_ways():
    network = NETWORKS["categories and gaps"]
    rows = [[gap, gap, 1.0, "3"] for gap in (np.nan, None, pd.NA)]
    expected = direct_scores(network, pd.DataFrame(rows[:1])).item()
    assert_allclose(network.predict(rows), expected)
    assert_allclose(network.predict(pd.DataFrame(rows, columns=network.inputs)), expected)


@every_network
def test_no_rows_give_no_predictions(network):
    frame = rows_for(network)
    assert network.predict(frame[:0]).shape == (0, *network.predict(frame).shape[1:])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((4, 2)), r"takes \(rows, 3\)"),
        (np.zeros((4, 3, 1)), r"takes \(rows, 3\)"),
        (np.array([0, np.inf, 0]), "'x1' contains infinity"),
        ([[1, 2, 3], [1, 2]], "differ in length"),
        ([[1, "a", 3]], "'x1' must hold numbers"),
        (np.ones((2, 3), complex), "Complex"),
        (pd.DataFrame({"x0": [1], "x2": [1]}), "lacks the input columns"),
        (pd.DataFrame([[1, 2, 3, 4]], columns=["x0", "x1", "x2", "x2"]), "two columns"),
    ],
)
def test_bad_rows_are_refused(X, message):
    with pytest.raises(InputError, match=message):
        NETWORKS["gaussian"].predict(X)


def test_columns_taken_by_position_may_share_a_label():
    network = NETWORKS["gaussian"]
    X = rows_for(network).to_numpy()
    assert_array_equal(network.predict(pd.DataFrame(X, columns=[0, 0, 1])), network.predict(X))


@pytest.mark.parametrize("settings", [("quartic",), ("inverse-multiquadric", 0), ("inverse-multiquadric", np.nan)])
def test_a_senseless_basis_is_refused(settings):
    with pytest.raises(InputError):
        Basis(*settings)


def test_intervals_widen_and_rows_are_marked_away_from_the_data():
    network = NETWORKS["gaussian"]
    X = np.outer([0, 3.5, 10], [1, 0, 0])
    lower, upper = network.predict_interval(X, 0.9)
    assert_allclose((upper - lower)[0], 2 * 0.1 * np.log(10))
    assert (np.diff(upper - lower) > 0).all()
    assert network.outside(X).tolist() == [False, True, True]


def test_what_a_network_cannot_give_is_refused():
    regressor, point = NETWORKS["gaussian"], [0, 0, 0]
    with pytest.raises(InputError, match="regressor"):
        regressor.predict_proba(point)
    with pytest.raises(InputError, match="between 0 and 1"):
        regressor.predict_interval(point, 90)
    with pytest.raises(InputError, match="no error estimate"):
        replace(regressor, errors=None).predict_interval(point)
    with pytest.raises(InputError, match="classifier"):
        NETWORKS["number classes"].predict_interval(point)


@pytest.mark.parametrize("method", ["predict", "gradient", "outside"])
def test_working_memory_does_not_grow_with_the_rows(method):
    network = random_network(groups=[{"units": 64}])
    X = np.random.default_rng(0).normal(size=(400_000, 3)).astype(np.float32)
    getattr(network, method)(X)  # loads the kernels
    tracemalloc.start()
    result = getattr(network, method)(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.nbytes < 4e6
    assert_allclose(result[-5:], getattr(network, method)(X[-5:]), atol=1e-12)


@every_network
def test_a_pickled_network_is_the_same_and_still_frozen(network):
    frame = rows_for(network)
    copy = pickle.loads(pickle.dumps(network))
    assert_array_equal(copy.scores(frame), network.scores(frame))
    with pytest.raises(FrozenInstanceError):
        copy.flat = False
    for array in (copy.centers, copy.radii, copy.weights, copy.intercept, copy.groups[0].weights):
        assert not array.flags.writeable
