"""phi(s) = exp(-s)."""

from typing import Any

import numpy as np


class Gaussian:
    has_power = False
    is_definite = True

    def value(self, s: Any, power: float) -> Any:
        return np.exp(-s)

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        return -phi

    def curvature(self, s: Any, power: float) -> Any:
        return np.exp(-s)
