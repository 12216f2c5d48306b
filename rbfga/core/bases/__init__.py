"""The radial functions phi(s), where s is a squared distance in units of the radius.

To add a family, write a module like `gaussian.py` and list it in `FAMILIES`. Prediction, the search's kernels, the
model file and every export follow from its two formulas.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol

from rbfga.core.bases.gaussian import Gaussian
from rbfga.core.bases.matern import Matern32, Matern52
from rbfga.core.bases.multiquadric import InverseMultiquadric, Multiquadric
from rbfga.core.bases.polyharmonic import Cubic, Spline, ThinPlate
from rbfga.errors import InputError


class Family(Protocol):
    """Formulas may use arithmetic, `np.exp`, `np.log` and `np.sqrt`; see `rbfga.core.formula`."""

    has_power: bool
    is_definite: bool  # whether the matrix of any distinct points is positive definite

    def value(self, s: Any, power: float) -> Any: ...

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        """dphi/ds."""


FAMILIES: dict[str, Family] = {
    "gaussian": Gaussian(),
    "inverse-multiquadric": InverseMultiquadric(),
    "multiquadric": Multiquadric(),
    "matern32": Matern32(),
    "matern52": Matern52(),
    "thin-plate": ThinPlate(),
    "cubic": Cubic(),
}


@dataclass(frozen=True)
class Basis:
    """A radial function, by the name of its family.

    ``"gaussian"`` is ``exp(-s)``, ``"inverse-multiquadric"`` is ``(1 + s) ** -power``,
    and ``"multiquadric"`` is ``sqrt(1 + s)``. Only the second uses `power`. ``"matern32"``,
    ``"matern52"``, ``"thin-plate"`` and ``"cubic"`` are the usual functions of ``r = sqrt(s)``.
    """

    name: str
    power: float = 0.5

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in FAMILIES:
            raise InputError(f"basis={self.name!r} is unknown. Use one of {', '.join(FAMILIES)}.")
        if not isinstance(self.power, Real) or not 0 < self.power < math.inf:
            raise InputError(f"The basis's power must be a positive number, not {self.power!r}.")

    def __str__(self) -> str:
        return f"{self.name} (power {self.power:g})" if self.family.has_power else self.name

    @property
    def family(self) -> Family:
        return FAMILIES[self.name]

    @property
    def is_spline(self) -> bool:
        return isinstance(self.family, Spline)

    def __call__(self, s: Any) -> Any:
        return self.family.value(s, self.power)

    def slope(self, s: Any, phi: Any) -> Any:
        return self.family.slope(s, phi, self.power)

    @property
    def takes_gradients(self) -> bool:
        """Whether its family has a `curvature`, which a fit to gradients needs."""
        return hasattr(self.family, "curvature")

    def curvature(self, s: Any) -> Any:
        """d2phi/ds2."""
        return self.family.curvature(s, self.power)  # type: ignore[attr-defined]


GAUSSIAN = Basis("gaussian")
INVERSE_QUADRATIC = Basis("inverse-multiquadric", 1.0)
