"""The radial functions phi(s), where s is a squared distance in units of the radius."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from rbfga.errors import InputError

NAMES = ("gaussian", "inverse-multiquadric", "multiquadric")


@dataclass(frozen=True)
class Basis:
    """One of three radial functions.

    ``"gaussian"`` is ``exp(-s)``, ``"inverse-multiquadric"`` is ``(1 + s) ** -power``,
    and ``"multiquadric"`` is ``sqrt(1 + s)``. Only the second uses `power`.
    """

    name: str
    power: float = 0.5

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"basis={self.name!r} is unknown. Use one of {', '.join(NAMES)}.")
        if not isinstance(self.power, Real) or not 0 < self.power < math.inf:
            raise InputError(f"The basis's power must be a positive number, not {self.power!r}.")

    def __str__(self) -> str:
        return f"{self.name} (power {self.power:g})" if self.name == "inverse-multiquadric" else self.name

    @property
    def affine(self) -> tuple[float, float]:
        """(a, b) such that `activate` takes a * s + b. Callers fold them into a matrix product for free."""
        return (-math.log2(math.e), 0.0) if self.name == "gaussian" else (1.0, 1.0)

    def activate(self, t: np.ndarray) -> np.ndarray:
        """Turn t = a * s + b into phi(s), in place."""
        single = t.itemsize == 4
        if self.name == "gaussian":
            # Underflow, here or in later products, is ten times slower than ordinary arithmetic.
            return np.exp2(t.clip(-30.0 if single else -300.0, 0.0, out=t), out=t)
        if single:
            t.clip(1.0, 1e9, out=t)
        if self.name == "multiquadric":
            return np.sqrt(t, out=t)
        if self.power == 1:
            return np.reciprocal(t, out=t)
        if self.power == 0.5:
            return np.reciprocal(np.sqrt(t, out=t), out=t)
        return np.power(t, -self.power, out=t)

    def __call__(self, s: np.ndarray) -> np.ndarray:
        a, b = self.affine
        return self.activate(a * s + b)

    def slope(self, phi: np.ndarray) -> tuple[float, np.ndarray]:
        """dphi/ds as a factor and an array, from phi itself. The array may be `phi`: do not write to it."""
        if self.name == "gaussian":
            return -1.0, phi
        if self.name == "multiquadric":
            return 0.5, np.reciprocal(phi)
        if self.power == 0.5:
            return -0.5, phi * phi * phi
        return -self.power, phi ** (1 + 1 / self.power)


GAUSSIAN = Basis("gaussian")
