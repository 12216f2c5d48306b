"""Made-up problems. Noise goes on the training targets only, so test error is the distance from the truth."""

from dataclasses import replace

import numpy as np

from rbfga import Case
from rbfga.problems import friedman1

ROWS, TEST_ROWS = 800, 2000


def _noisy(name: str, X: np.ndarray, truth: np.ndarray, noise: float) -> Case:
    """`noise` is a share of the target's spread."""
    errors = np.random.default_rng(1).normal(0, noise * truth.std(), ROWS)
    return Case(name, X, truth + np.pad(errors, (0, TEST_ROWS)), test_rows=TEST_ROWS)


def _normal(columns: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(ROWS + TEST_ROWS, columns))


def skewed() -> Case:
    """Five log-normal inputs; the target is smooth in their logarithms."""
    logs = _normal(5)
    a, b, c, d, e = logs.T
    return _noisy("skewed", np.exp(1.5 * logs), np.sin(1.5 * a) * b + np.tanh(c + d) + 0.5 * e, 0.1)


def collinear() -> Case:
    """Ten inputs that nearly follow three hidden causes; the target also needs one small difference."""
    causes, wobble = np.hsplit(_normal(13), [3])
    X = causes @ np.random.default_rng(2).normal(size=(3, 10)) + 0.05 * wobble
    a, b, c = causes.T
    return _noisy("collinear", X, np.sin(a + b) + 0.5 * b * c + 0.5 * wobble[:, 0], 0.02)


def irrelevant() -> Case:
    """Friedman 1 with 25 inputs that do not matter."""
    return replace(Case.of(friedman1(ROWS, inputs=30)), name="irrelevant")


def waves(inputs: int) -> Case:
    """Noise-free, on the unit cube: a full wave along every input, and each input times its neighbour."""
    X = np.random.default_rng(0).random((ROWS + TEST_ROWS, inputs))
    truth = (np.sin(2 * np.pi * X) + X * np.roll(X, 1, axis=1)).sum(axis=1)
    return _noisy(f"{inputs} input{'s' * (inputs > 1)}", X, truth / truth.std(), 0.0)
