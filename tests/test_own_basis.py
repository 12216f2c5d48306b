"""A user's own radial function."""

import pickle

import numpy as np
import pytest
from fits import regressor, table
from numpy.testing import assert_allclose

from rbfga import InputError, OwnBasis, Search
from rbfga.export import export

X, Y = table()
ROOTED = OwnBasis(lambda s: (1 + np.sqrt(3 * s)) * np.exp(-np.sqrt(3 * s)), "rooted")


@pytest.mark.parametrize(
    "formula",
    [lambda s: np.log(2 + s) / (1 + s) ** 1.5 - 2**-s, lambda s: (1 + s) ** -np.sqrt(1 + s), lambda s: 3 - s * 2],
)
def test_the_slope_is_the_formulas_derivative(formula):
    s, basis = np.random.default_rng(0).exponential(size=50), OwnBasis(formula)
    assert_allclose(basis(s), formula(s))
    assert_allclose(basis.slope(s, basis(s)), formula(s + 1e-30j).imag * 1e30, rtol=1e-8)


@pytest.mark.parametrize("method", ["memetic", "ga", "two-stage"])
def test_a_fit_uses_the_formula_even_with_centres_on_rows(method):
    model = regressor(8, method=method, basis=ROOTED, radii="spherical", init="subset", search=Search(generations=4))
    network = pickle.loads(pickle.dumps(model.fit(X, Y))).network_
    r = np.sqrt(3 * np.square((X[:, None] - network.centers) / network.radii).sum(axis=2))
    assert_allclose(model.predict(X), ((1 + r) * np.exp(-r)) @ network.weights + network.bias, atol=1e-6)
    assert model.score(X, Y) > 0.8 and np.isfinite(model.gradient(X)).all()


def test_it_exports_but_is_not_saved(tmp_path):
    model = regressor(4, method="two-stage", basis=ROOTED).fit(X, Y)
    exec(export(model.network_, "python"), exported := {})
    assert_allclose([exported["predict"](row) for row in X[:5].tolist()], model.predict(X[:5]))
    (path := tmp_path / "model.json").write_text("earlier")
    for saved in model, model.network_:
        with pytest.raises(InputError, match="cannot hold your own basis 'rooted'"):
            saved.save(path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (np.tanh, "cannot use tanh"),
        (lambda s: max(1 - s, 0), "cannot use"),
        ("exp(-s)", "function of s"),
        (lambda s: 1, "vary with s"),
        (lambda s: s * np.log(s), "finite"),
    ],
)
def test_refusals(formula, words):
    with pytest.raises(InputError, match=words):
        OwnBasis(formula)
