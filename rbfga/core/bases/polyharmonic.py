"""Splines. They grow with the distance, and their matrix is positive definite only beside a linear tail."""

from typing import Any

import numpy as np

TINY = 1e-30  # keeps the logarithm finite at a centre, in single precision too


class Spline:
    has_power = False
    is_definite = False


class ThinPlate(Spline):
    """phi(s) = r^2 log(r), with r = sqrt(s)."""

    def value(self, s: Any, power: float) -> Any:
        return 0.5 * s * np.log(s + TINY)

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        return 0.5 * (np.log(s + TINY) + 1)


class Cubic(Spline):
    """phi(s) = r^3, with r = sqrt(s)."""

    def value(self, s: Any, power: float) -> Any:
        return s * np.sqrt(s)

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        return 1.5 * np.sqrt(s)
