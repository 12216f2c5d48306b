"""Powers of 1 + s."""

from typing import Any

import numpy as np


class InverseMultiquadric:
    """phi(s) = (1 + s) ** -power. The usual powers are spelled out, since a general one is ten times slower."""

    has_power = True
    is_definite = True

    def value(self, s: Any, power: float) -> Any:
        return 1 / (1 + s) if power == 1 else 1 / np.sqrt(1 + s) if power == 0.5 else (1 + s) ** -power

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        return -power * phi * (phi if power == 1 else phi * phi if power == 0.5 else 1 / (1 + s))

    def curvature(self, s: Any, power: float) -> Any:
        return power * (power + 1) * self.value(s, power) / ((1 + s) * (1 + s))


class Multiquadric:
    """phi(s) = sqrt(1 + s)."""

    has_power = False
    is_definite = False

    def value(self, s: Any, power: float) -> Any:
        return np.sqrt(1 + s)

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        return 0.5 / phi
