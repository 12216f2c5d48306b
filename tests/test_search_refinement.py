"""The refiners' derivatives against finite differences of the formula, written out here."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rbfga import Basis, Search
from rbfga.core.input_map import InputMap
from rbfga.core.kernels import descents
from rbfga.core.kernels.arrays import GRADIENT
from rbfga.core.losses import SQUARED
from rbfga.core.work import Meter
from rbfga.search.methods import METHODS
from rbfga.search.refine import adam, evidence, marquardt, vector
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import fit_weights
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec
from tests.networks import BASES, phi

SHAPES = ("spherical", "elliptical", "aligned", "fixed")
SPEC = Spec(METHODS["memetic"], 4, 4, "kmeans", None, None, None, None, True, SQUARED, Search())
KINDS = [*product(SHAPES, BASES[:1]), *product(["elliptical"], BASES[1:])]
every_kind = pytest.mark.parametrize(("shape", "basis"), KINDS, ids=str)


def cases(shape, basis, count=60):
    """With and without a tilt, row weights, a second output and a dropped input."""
    for tilted, weighted, outputs, inputs in product([False, True], [False, True], [1, 2], [(0, 1, 2), (0, 2)]):
        rng, axes, view = np.random.default_rng(0), len(inputs), InputMap.identity(3)
        points = rng.normal(size=(3, count))
        rows = Rows(points, np.sin(points[[0, 2][:outputs]]), rng.uniform(0.5, 1.5, count) if weighted else None)
        tilt = np.eye(axes) + 0.2 * rng.normal(size=(axes, axes)) * (1 - np.eye(axes)) if tilted else None
        traits = Traits(basis, 0.05, shape, view, replace(view.keeping(np.array(inputs)), mix=tilt), noisy=True)
        log_radii = rng.uniform(0.2, 0.8, (4, 1 if shape == "spherical" else axes))
        yield Chromosome.of(rng.normal(size=(4, axes)), log_radii, traits), rows


def differences(function, at, step=1e-5):
    return np.array([(function(at + move) - function(at - move)) / (2 * step) for move in step * np.eye(len(at))])


def system(chromosome, space, values, rows, alpha):
    """[H, 1] with the ridge's rows below it, and the targets to match."""
    centers, log_radii, turn = vector.geometry(space, values)
    points = rows.points[chromosome.traits.input_map.positions]
    points = (turn @ points if turn.size else points).T
    H = phi(space.basis, np.square((points[:, None] - centers) / np.exp(log_radii)).sum(axis=2))
    roots = np.ones(len(rows)) if rows.roots is None else rows.roots
    matrix = np.vstack([np.c_[H, np.ones(len(H))] * roots[:, None], np.sqrt(alpha) * np.eye(4, 5)])
    return matrix, np.pad((rows.targets * roots).T, ((0, 4), (0, 0)))


def penalty(space, values):
    return space.prior @ np.square(values - space.rest) / 2


@pytest.fixture
def descents_made(monkeypatch):
    made, make = [], descents._descent
    monkeypatch.setattr(descents, "_descent", lambda *arguments: made.append(make(*arguments)) or made[-1])
    return made


def moved_space(chromosome):
    space = vector.space_of(chromosome, 1.0)
    return space._replace(start=space.start + np.random.default_rng(1).normal(0, 0.1, len(space.start)))


@every_kind
def test_the_evidence_gradient(shape, basis, descents_made):
    for chromosome, rows in cases(shape, basis):
        space, outputs = moved_space(chromosome), len(rows.targets)

        def objective(values, chromosome=chromosome, space=space, rows=rows, outputs=outputs):
            H, y = system(chromosome, space, values[:-1], rows, np.exp(values[-1]))
            misfit, volume = np.linalg.lstsq(H, y)[1].sum(), np.linalg.slogdet(H.T @ H)[1] - 4 * values[-1]
            return outputs * (len(rows) * np.log(misfit) + 2 * volume) / 2 + penalty(space, values[:-1])

        table, settings = rows.table(chromosome.traits.input_map, float), {"evaluations": 1, "allowance": 1}
        descents.lbfgs(space, table, True, alpha=0.05, alphas=(1e-9, 1e5), counted=outputs, occam=2, **settings)
        expected = differences(objective, np.r_[space.start, np.log(0.05)])
        assert_allclose(descents_made[-1].vectors[GRADIENT, : len(expected)], expected, rtol=1e-4, atol=1e-4)


@every_kind
def test_adams_gradient(shape, basis, descents_made):
    for chromosome, rows in cases(shape, basis, 64):
        space, outputs = moved_space(chromosome), len(rows.targets)
        weights = np.random.default_rng(2).normal(0, 0.3, (5, outputs))

        def squares(values, chromosome=chromosome, space=space, rows=rows, shape=weights.shape):
            H, y = system(chromosome, space, values[: len(space.start)], rows, 0)
            return np.square(H @ values[len(space.start) :].reshape(shape) - y).sum()

        def objective(values, space=space, squares=squares, outputs=outputs):
            genes, own = np.split(values, [len(space.start)])
            return 32 * outputs * np.log(squares(values)) + penalty(space, genes) + np.square(own[:-outputs]).sum() / 2

        at, table = np.r_[space.start, weights.ravel()], rows.table(chromosome.traits.input_map, np.float32)
        settings = {"weight_step": 1, "rate": 0, "epochs": 1, "allowance": 1, "rng": np.random.default_rng(0)}
        descents.adam(space, table, weights, error=squares(at) / (64 * outputs), counted=outputs, **settings)
        assert_allclose(
            descents_made[-1].vectors[GRADIENT, : len(at)], differences(objective, at), rtol=2e-3, atol=2e-3
        )


@every_kind
def test_the_marquardt_jacobian(shape, basis):
    for chromosome, rows in cases(shape, basis):
        problem = marquardt.Problem(chromosome, rows, True)
        space = problem.space
        state = problem.at(space.start, 0.0)
        curvature, pull = problem.linearise(state), problem.pull(state)

        def matrix(values, chromosome=chromosome, space=space, rows=rows):
            return system(chromosome, space, values, rows, 0.05)[0]

        H, y = system(chromosome, space, space.start, rows, 0.05)
        weights = np.linalg.lstsq(H, y)[0]
        # Kaufman's Jacobian: the change at fixed weights, less what new weights could undo.
        J = (np.eye(len(H)) - H @ np.linalg.pinv(H)) @ differences(matrix, space.start)[problem.places] @ weights
        J = J.reshape(len(problem.places), -1)
        assert_allclose(np.tril(curvature), np.tril(J @ J.T), atol=1e-5 * np.abs(curvature).max())
        priors = (space.prior * (space.start - space.rest))[problem.places]
        assert_allclose(pull - priors, J @ (H @ weights - y).ravel(), atol=1e-5 * np.abs(pull).max())


REFINERS = {
    "adam": lambda child, rows: adam.refine(child, rows, SPEC, np.random.default_rng(0), 0.005),
    "evidence": lambda child, rows: evidence.refine(child, rows, SPEC, 0.005, 30),
    "marquardt": lambda child, rows: marquardt.refine(child, rows, SPEC, 0.005, 10, np.inf),
}


@pytest.mark.parametrize("refiner", REFINERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_refiner_lowers_the_error_within_its_allowance_and_keeps_the_shape(refiner, shape):
    for chromosome, rows in list(cases(shape, Basis("gaussian"), 600))[::5]:
        fit_weights(chromosome, rows, True)
        before, radii = chromosome.error, chromosome.log_radii.copy()
        with Meter() as meter:
            REFINERS[refiner](chromosome, rows)
        fit_weights(chromosome, rows, True)
        assert chromosome.error < 0.9 * before
        assert 0 < meter.work < 0.007
        moves = chromosome.log_radii - radii
        assert moves.any() == (shape != "fixed")
        assert shape != "aligned" or np.ptp(moves - moves[:, :1], axis=0).max() < 1e-5
