"""The dense package against independent answers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern

from rbfga import Basis, RBFRegressor
from rbfga.core.link import IDENTITY
from rbfga.dense.genes import Genome, warp
from rbfga.dense.likelihood import misfit, tuning_blocks
from rbfga.dense.patterns import Pattern
from rbfga.dense.plane import plane
from rbfga.dense.runs import Fixed, Runs
from rbfga.dense.solving import solved
from rbfga.network.process import Process
from tests.fits import table


def runs_of(X, y, weights=None):
    return Runs(X.T, np.atleast_2d(y.T), np.ones(len(X)) if weights is None else weights, np.ones(X.shape[1], bool))


def some_form(runs, basis="matern52", seed=0):
    genome = Genome(runs, Fixed())
    genes = genome.start(IDENTITY) + np.random.default_rng(seed).normal(0, 0.3, len(genome.step))
    return genome.form(IDENTITY, Basis(basis), genes), genes


@pytest.mark.parametrize(
    ("basis", "kernel", "tail"),
    [
        ("thin-plate", "thin_plate_spline", "linear"),
        ("thin-plate", "thin_plate_spline", "quadratic"),
        ("cubic", "cubic", "linear"),
        ("cubic", "cubic", "quadratic"),
    ],
)
def test_splines_and_their_tails_are_scipys(basis, kernel, tail):
    (X, y), T = table(40), 1.3 * table(50, seed=1)[0]
    model = RBFRegressor(method="exact", basis=basis, tail=tail, radii=1.0, link="identity", random_state=0).fit(X, y)
    expected = RBFInterpolator(X, y, kernel=kernel, degree=1 + (tail == "quadratic"))(T)
    assert_allclose(model.predict(T), expected, atol=2e-4)


@pytest.mark.parametrize("basis", ["matern32", "matern52", "gaussian"])
def test_the_mean_and_the_variance_are_scikit_learns(basis):
    (X, y), T = table(30, noise=0.05), 1.5 * table(50, seed=1)[0]
    runs = runs_of(X, y, np.random.default_rng(0).integers(1, 4, 30) * 1.0)
    form = some_form(runs, basis)[0]
    found, (_, radii, linear, quadratic) = solved(form, runs), form.kernel
    shape = RBF(radii / 2**0.5) if basis == "gaussian" else Matern(radii, nu=int(basis[-2]) / 2)
    kernel = shape + (1 + linear) + linear / 2 * DotProduct(1e-9) + quadratic / 4 * DotProduct(1e-9) ** 2
    mean, (u, v) = np.average(y, weights=runs.weights), (form.input_map(Z.T).T for Z in (X, T))
    process = GaussianProcessRegressor(kernel, alpha=form.nugget / runs.shares, optimizer=None).fit(u, y - mean)
    expected, std = process.predict(v, return_std=True)
    assert_allclose(found.intercept + found.group.outputs(T.T)[0], mean + expected, atol=1e-7)
    unscaled = replace(found.posterior, variance=np.ones(1))
    assert_allclose(Process(unscaled, found.group).variance(T.T)[0], std**2, rtol=1e-6)


@pytest.mark.parametrize("basis", ["matern32", "matern52", "gaussian", "inverse-multiquadric"])
def test_the_likelihoods_gradient_is_its_slope(basis):
    X, y = table(25, noise=0.1)
    Y = np.c_[y, np.where(np.arange(25) % 5, y**2, np.nan)]
    runs = runs_of(X + 2, Y, np.linspace(1, 2, 25))
    genes, genome = some_form(runs)[1], Genome(runs, Fixed())
    arguments = Basis(basis), runs, runs.standardised(IDENTITY)[0], tuning_blocks(runs)
    for function in (lambda genes: misfit(genes, *arguments)), genome.prior:
        slopes = approx_fprime(genes, lambda genes, function=function: function(genes)[0], 1e-6)
        assert_allclose(function(genes)[1], slopes, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_stored_warp_is_the_searched_one(seed):
    X, y = table(20, seed=seed)
    runs = runs_of(np.exp(3 * X), y)
    form, genes = some_form(runs, seed=seed)
    assert_allclose(form.input_map(runs.columns).T, warp(runs.points, genes)[0], atol=1e-10)


def test_a_group_left_out_in_closed_form_is_a_fit_without_it():
    X, y = table(24, noise=0.1)
    runs, groups = runs_of(X, y), np.array_split(np.arange(24), 4)
    form, held = some_form(runs)[0], groups[1]
    u, kept = form.input_map(X.T).T, np.setdiff1d(range(24), groups[1])
    weights = np.linalg.solve(form.kernel(u[kept], u[kept]) + form.nugget * np.eye(18), y[kept] - y.mean())
    assert_allclose(solved(form, runs, groups).left_out[0, held], y.mean() + form.kernel(u[held], u[kept]) @ weights)

    y = X @ [3, -2] + 1e-3 * y
    slopes = np.linalg.lstsq(np.c_[X, np.ones(24)][kept], y[kept])[0]
    found = plane(runs_of(X, y), IDENTITY, np.zeros(2), None, groups)
    assert_allclose(found.left_out[0, held], np.c_[X, np.ones(24)][held] @ slopes, atol=1e-5)


def test_grids_and_slanted_lines_are_found_and_scattered_rows_are_neither():
    def held(points):
        return [len(rows) for rows in Pattern.of(points, np.ones(points.shape[1], bool)).held_together()]

    assert held(np.array(list(itertools.product([-1, 0, 1], [-1, -0.5, 0.7, 1])))) == [4, 3, 3]
    lines = np.array(list(itertools.product(np.linspace(-1, 1, 5), np.linspace(-1, 1, 60))))
    assert held(lines @ [[0.8, 0.37], [-0.37, 0.83]]) == [60] * 5
    assert not any(held(table(150, seed=seed)[0]) for seed in range(10))


def test_runs_over_decades_are_no_crowd():
    def crowds(X):
        return runs_of(X, X[:, 0]).crowds

    even = np.random.default_rng(0).random((60, 2))
    closing = np.r_[even[:30], 0.4 + (even[30:] - 0.5) * 0.6 ** np.arange(30)[:, None]]
    assert crowds(even) is None and crowds(1e6**even) is None
    assert crowds(closing)[-1] >= 25 and np.median(crowds(closing)[:30]) == 1
