"""The refiners' derivatives against finite differences."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rbfga.search.state.meter import Meter

from rbfga import Basis, Search
from rbfga.search.refine import adam, marquardt
from rbfga.search.refine.evidence import Evidence
from rbfga.search.refine.vector import Vector
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import fit_weights
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec

BASES = (Basis("gaussian"), Basis("inverse-multiquadric"), Basis("inverse-multiquadric", 1.0), Basis("multiquadric"))
SHAPES = ("spherical", "elliptical", "aligned", "fixed")
SPEC = Spec("memetic", 4, 4, "kmeans", None, None, None, None, True, False, Search())
every_kind = pytest.mark.parametrize(("shape", "basis"), list(product(SHAPES, BASES)), ids=str)


def cases(shape, basis, count=60):
    """With and without a tilt, row weights, a second output and a dropped input."""
    for tilted, weighted, outputs, inputs in product([False, True], [False, True], [1, 2], [None, (0, 2)]):
        rng, axes = np.random.default_rng(0), len(inputs or range(3))
        points = rng.normal(size=(3, count))
        rows = Rows(points, np.sin(points[[0, 2][:outputs]]), rng.uniform(0.5, 1.5, count) if weighted else None)
        tilt = np.eye(axes) + 0.2 * rng.normal(size=(axes, axes)) * (1 - np.eye(axes)) if tilted else None
        traits = Traits(basis, 0.05, shape, inputs=inputs, tilt=tilt, stiffness=1.0)
        log_radii = rng.uniform(0.2, 0.8, (4, 1 if shape == "spherical" else 3))
        yield Chromosome.of(rng.normal(size=(4, 3)), log_radii, traits), rows


def differences(function, at, step=1e-5):
    return np.array([(function(at + move) - function(at - move)) / (2 * step) for move in step * np.eye(len(at))])


def activations(vector, values, rows):
    """(units, rows), by the direct formula."""
    (centers, precisions, tilt, _), traits = vector.point(values), vector.chromosome.traits
    points = rows.points[traits.axes].T if tilt is None else rows.points[traits.axes].T @ tilt
    return traits.basis((np.square(points[:, None] - centers) * precisions).sum(axis=2)).T


@every_kind
def test_the_evidence_gradient(shape, basis):
    for chromosome, rows in cases(shape, basis):
        evidence = Evidence(chromosome, rows, SPEC, Meter(0))
        moves = np.random.default_rng(1).normal(0, 0.1, len(evidence.vector.start) + 1)
        expected = differences(lambda moves, evidence=evidence: evidence(moves)[0], moves)
        assert_allclose(evidence(moves)[1], expected, rtol=1e-4, atol=1e-4)


@every_kind
def test_the_marquardt_jacobian(shape, basis, monkeypatch):
    seen = []

    class Watched(marquardt.Jacobian):
        def update(self, state):
            curvature = super().update(state)
            seen.append((self.vector, self.places, curvature.copy(), self.pull(state)))
            return curvature

    monkeypatch.setattr(marquardt, "Jacobian", Watched)
    for chromosome, rows in cases(shape, basis):
        marquardt.refine(child := chromosome.clone(), rows, SPEC, Meter(1), 1, 1, np.inf)
        (_, places, curvature, pull), vector = seen.pop(), Vector(chromosome)
        roots = np.ones(len(rows)) if rows.roots is None else rows.roots
        ridge = np.sqrt(child.traits.alpha) * np.eye(4, 5)

        def system(values, vector=vector, rows=rows, roots=roots, ridge=ridge):
            return np.vstack([(np.vstack([activations(vector, values, rows), roots**0]) * roots).T, ridge])

        H, y = system(vector.start), np.pad((rows.targets * roots).T, ((0, 4), (0, 0)))
        weights = np.linalg.lstsq(H, y)[0]
        # Kaufman's Jacobian: the change at fixed weights, less what new weights could undo.
        J = (np.eye(len(H)) - H @ np.linalg.pinv(H)) @ differences(system, vector.start)[places] @ weights
        J = J.reshape(len(places), -1)
        assert_allclose(curvature, J @ J.T, atol=1e-5 * np.abs(curvature).max())
        assert_allclose(pull, J @ (H @ weights - y).ravel(), atol=1e-5 * np.abs(pull).max())


@every_kind
def test_adam_lowers_the_error(shape, basis):
    """Its derivatives are `Vector.gradient`, which the evidence's test checks."""
    for chromosome, rows in list(cases(shape, basis, 600))[::5]:
        fit_weights(chromosome, rows, True, Meter(0))
        before = chromosome.error
        adam.refine(chromosome, rows, SPEC, Meter(1), np.random.default_rng(0), 0.015)
        fit_weights(chromosome, rows, True, Meter(0))
        assert chromosome.error < 0.9 * before
