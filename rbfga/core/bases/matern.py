"""Matern functions, which are differentiable only once or twice, and so suit fields with kinks and rough detail."""

from typing import Any

import numpy as np


class Matern32:
    """phi(s) = (1 + r) exp(-r), with r = sqrt(3 s)."""

    has_power = False
    is_definite = True

    def value(self, s: Any, power: float) -> Any:
        r = np.sqrt(3 * s)
        return (1 + r) * np.exp(-r)

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        return -1.5 * phi / (1 + np.sqrt(3 * s))

    def curvature(self, s: Any, power: float) -> Any:
        r = np.sqrt(3 * s + 1e-30)  # it is infinite at a centre, where it is multiplied by 0
        return 2.25 * np.exp(-r) / r


class Matern52:
    """phi(s) = (1 + r + r^2 / 3) exp(-r), with r = sqrt(5 s)."""

    has_power = False
    is_definite = True

    def value(self, s: Any, power: float) -> Any:
        r = np.sqrt(5 * s)
        return (1 + r + 5 / 3 * s) * np.exp(-r)

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        first = 1 + np.sqrt(5 * s)
        return -5 / 6 * phi * first / (first + 5 / 3 * s)

    def curvature(self, s: Any, power: float) -> Any:
        return 25 / 12 * np.exp(-np.sqrt(5 * s))
