"""Classic test functions of optimisers, on the unit cube, each with the least value 0."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import rosen
from scipy.stats import special_ortho_group

Function = Callable[[np.ndarray], float]

HARTMANN_WIDTHS = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
HARTMANN_PEAKS = 1e-4 * np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])


def _branin(u: np.ndarray) -> float:
    a, b = 15 * u[0] - 5, 15 * u[1]
    return (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * (np.cos(a) + 1)


def _hartmann(u: np.ndarray) -> float:
    return 3.86278 - np.exp(-(HARTMANN_WIDTHS * (u - HARTMANN_PEAKS) ** 2).sum(axis=1)) @ [1, 1.2, 3, 3.2]


def _styblinski_tang(u: np.ndarray) -> float:
    x = 10 * u - 5
    return ((x**4 - 16 * x**2 + 5 * x) / 2 + 39.16617).sum()


def _ackley(z: np.ndarray) -> float:
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2))) - np.exp(np.cos(2 * np.pi * z).mean())


FIXED: dict[str, tuple[Function, int]] = {
    "Branin": (_branin, 2),
    "Hartmann": (_hartmann, 3),
    "Styblinski-Tang": (_styblinski_tang, 3),
}
# These have their minimum at z = 0. A seed moves that, and turns the axes. With the inputs, and the cube's width.
MOVED: dict[str, tuple[Function, int, float]] = {
    "Rosenbrock": (lambda z: rosen(z + 1), 4, 4),
    "ellipsoid": (lambda z: np.logspace(0, 4, len(z)) @ z**2, 4, 10),
    "sum of sizes": (lambda z: np.abs(z).sum(), 3, 10),
    "Rastrigin": (lambda z: (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(), 2, 10),
    "Ackley": (_ackley, 3, 30),
}


def landscape(name: str, seed: int) -> tuple[Function, int]:
    """The function, and its number of inputs."""
    if name in FIXED:
        return FIXED[name]
    (function, inputs, width), rng = MOVED[name], np.random.default_rng(seed)
    least, turn = rng.uniform(0.2, 0.8, inputs), special_ortho_group.rvs(inputs, random_state=rng)
    return lambda u: function(width * turn @ (u - least)), inputs
