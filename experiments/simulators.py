"""Cheap stand-ins for costly solvers, and the designs, on the unit cube, by which engineers run those."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.stats import qmc

from rbfga import Case

TEST_ROWS = 1000


def _within(X: np.ndarray, *ranges: tuple[float, float]) -> np.ndarray:
    low, high = np.transpose(ranges)
    return low + X * (high - low)


def _borehole(X: np.ndarray) -> np.ndarray:
    """Water flow through a borehole, after Harper and Gupta (1983)."""
    well, reach, upper, upper_head, lower, lower_head, length, conductivity = X.T
    spread = np.log(reach / well)
    resistance = 1 + 2 * length * upper / (spread * well**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (spread * resistance)


def _beam(X: np.ndarray) -> np.ndarray:
    """A cantilever's deflection, in bending and shear."""
    load, length, width, height = X.T
    return load * length / (width * height) * (4 * (length / height) ** 2 / 7e10 + 1.2 / 2.6e10)


def _ishigami(X: np.ndarray) -> np.ndarray:
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def _oscillator(X: np.ndarray) -> np.ndarray:
    """A damped oscillator's gain, below resonance."""
    ratio, damping, stiffness = X.T
    return 1 / (stiffness * np.hypot(1 - ratio**2, 2 * damping * ratio))


WELL = (0.05, 0.15), (100, 5e4), (63_070, 115_600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12_045)
SIMULATORS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], tuple[tuple[float, float], ...]]] = {
    "oscillator": (_oscillator, ((0.1, 0.9), (0.05, 0.5), (1, 3))),
    "beam": (_beam, ((500, 2000), (0.5, 2), (0.02, 0.1), (0.05, 0.3))),
    "ishigami": (_ishigami, ((-np.pi, np.pi),) * 3),
    "borehole": (_borehole, WELL),
}


def gradients(name: str, X: np.ndarray) -> np.ndarray:
    """By central differences, which stand in for an adjoint."""
    function, ranges = SIMULATORS[name]
    steps = np.diag(1e-6 * np.ptp(ranges, axis=1))
    return np.transpose([(function(X + step) - function(X - step)) / (2 * step.sum()) for step in steps])


def latin(inputs: int, runs: int, seed: int = 0) -> np.ndarray:
    return qmc.LatinHypercube(inputs, seed=seed).random(runs)


def factorial(inputs: int, levels: tuple[float, ...] = (0, 0.5, 1)) -> np.ndarray:
    return np.array(list(itertools.product(levels, repeat=inputs)), float)


def central_composite(inputs: int) -> np.ndarray:
    return 0.5 + np.vstack([factorial(inputs, (-0.3, 0.3)), np.eye(inputs) / 2, -np.eye(inputs) / 2, [[0] * inputs]])


def case(name: str, label: str, design: Callable[[int], np.ndarray]) -> Case:
    """The design's runs, and then random test rows."""
    function, ranges = SIMULATORS[name]
    X = _within(np.vstack([design(len(ranges)), np.random.default_rng(1).random((TEST_ROWS, len(ranges)))]), *ranges)
    return Case(f"{name}, {label}", X, function(X), test_rows=TEST_ROWS)
