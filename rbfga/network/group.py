"""Units that share a basis and a view of the inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbfga.core import design
from rbfga.core.bases import Basis
from rbfga.core.frozen import Frozen

# The expanded square loses about this factor of precision at worst; sharper units take the direct formula.
# So do units whose weights are so much larger than the output that they magnify a smaller loss as far.
MOST_CANCELLATION = 1e5
FARTHEST = 1e100  # squares of anything nearer stay finite


class _Expansion(NamedTuple):
    origin: np.ndarray
    centers: np.ndarray  # mixed, and relative to the origin
    K: np.ndarray
    folded: np.ndarray
    sharp: np.ndarray


def _squared_distances(points: np.ndarray, centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(axes, rows) -> (units, rows), by the direct formula."""
    s = np.zeros((len(centers), points.shape[1]))
    for values, center, radius in zip(points, centers.T, radii.T, strict=True):
        steps = values - center[:, None]
        steps /= radius[:, None]
        s += np.square(steps, out=steps)
    return s


@dataclass(frozen=True, eq=False)
class Group(Frozen):
    """For a row x of encoded inputs::

        u = (x - offset) / scale, and then u = asinh(u) if `warped`
        s[j] = sum((((u - centers[j]) @ mix) / radii[j]) ** 2)
        output = sum(basis(s[j]) * weights[j])

    A `mix` of None is the identity.
    """

    basis: Basis
    offset: np.ndarray  # (features,)
    scale: np.ndarray  # (features,)
    warped: bool
    mix: np.ndarray | None  # (features, features)
    centers: np.ndarray  # (units, features)
    radii: np.ndarray  # (units, features)
    weights: np.ndarray  # (units, outputs), in the target's units

    @property
    def user_centers(self) -> np.ndarray:
        return self.offset + self.scale * (np.sinh(self.centers.clip(-200, 200)) if self.warped else self.centers)

    @property
    def user_radii(self) -> np.ndarray:
        """Under a warp, the radius as it is at the unit's centre."""
        return self.scale * self.radii * (np.cosh(self.centers.clip(-200, 200)) if self.warped else 1)

    @cached_property
    def _expansion(self) -> _Expansion:
        origin = np.median(self.centers, axis=0)
        centers = self.centers - origin if self.mix is None else (self.centers - origin) @ self.mix
        K = design.coefficients(centers, self.radii**-2.0)
        sharp = np.flatnonzero(K[:, -1] * self._magnification(centers) > MOST_CANCELLATION)
        return _Expansion(origin[:, None], centers, K, design.fold(K, self.basis), sharp)

    def _magnification(self, centers: np.ndarray) -> np.ndarray:
        """Each unit's weight over the size of the output, which is probed at a few centres; at least 1."""
        probes = centers[:: max(1, len(centers) // 8)].T
        size = np.abs(self.weights.T @ self.basis(_squared_distances(probes, centers, self.radii))).max(axis=1)
        return (np.abs(self.weights) / np.where(size > 0, size, np.inf)).max(axis=1).clip(1, FARTHEST)

    def _scaled(self, columns: np.ndarray) -> np.ndarray:
        u = columns - self.offset[:, None]
        u /= self.scale[:, None]
        return u.clip(-FARTHEST, FARTHEST, out=u)

    def _features(self, scaled: np.ndarray) -> np.ndarray:
        u = np.arcsinh(scaled) if self.warped else scaled
        u -= self._expansion.origin
        return design.expand(u if self.mix is None else self.mix.T @ u)

    def _activations(self, features: np.ndarray) -> np.ndarray:
        _, centers, _, folded, sharp = self._expansion
        t = folded @ features
        if len(sharp):
            a, b = self.basis.affine
            t[sharp] = a * _squared_distances(features[: len(self.scale)], centers[sharp], self.radii[sharp]) + b
        return self.basis.activate(t)

    def activations(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> (units, rows)."""
        return self._activations(self._features(self._scaled(columns)))

    def at_point(self, x: np.ndarray) -> np.ndarray:
        """The output for one row, by the direct formula: here NumPy's call overhead is the whole cost."""
        u = (x - self.offset) / self.scale
        steps = (np.arcsinh(u) if self.warped else u) - self.centers
        if self.mix is not None:
            steps = steps.dot(self.mix)
        steps /= self.radii
        return self.basis(np.vecdot(steps, steps)).dot(self.weights)

    def gradient(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> (outputs, features, rows), in the user's units."""
        scaled = self._scaled(columns)
        stretch = 1 / self.scale[:, None] / (np.sqrt(1 + scaled * scaled) if self.warped else 1)
        features = self._features(scaled)
        factor, slope = self.basis.slope(self._activations(features))
        by_point = np.array(
            [design.point_gradient((self._expansion.K.T * (factor * w)) @ slope, features) for w in self.weights.T]
        )
        return stretch * (by_point if self.mix is None else self.mix @ by_point)
