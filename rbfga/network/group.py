"""Units that share a basis and a map of the inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbfga.core import design
from rbfga.core.bases import Basis
from rbfga.core.frozen import Frozen
from rbfga.core.input_map import FARTHEST, InputMap
from rbfga.core.kernels import calls
from rbfga.core.kernels.arrays import Table, Units

# The expanded square loses about this factor of precision at worst; sharper units take the direct formula.
# So do units whose weights are so much larger than the output that they magnify a smaller loss as far.
MOST_CANCELLATION = 1e5
IGNORED_RADIUS = 1e8  # what `radii` shows for an input that is not in use, in its standard deviations


class _Expansion(NamedTuple):
    origin: np.ndarray
    centers: np.ndarray  # mixed, and relative to the origin
    K: np.ndarray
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
    """For a row of features whose image under the input map is u::

    s[j] = sum((((u - centers[j]) @ mix) / radii[j]) ** 2)
    output = sum(basis(s[j]) * weights[j]) + u @ linear + u @ quadratic @ u

    The last two terms are the *tail*. A group with a tail has no mix, and may have no units.
    A fit to gradients has no mix either, and adds ``dipoles[j]`` times the derivative of basis(s[j]) by centers[j].
    """

    basis: Basis
    input_map: InputMap
    centers: np.ndarray  # (units, axes)
    radii: np.ndarray  # (units, axes)
    weights: np.ndarray  # (units, outputs), in the target's units, under its link
    linear: np.ndarray | None = None  # (axes, outputs)
    quadratic: np.ndarray | None = None  # (outputs, axes, axes), symmetric; only beside `linear`
    dipoles: np.ndarray | None = None  # (units, axes, outputs)

    def in_user_units(self, middle: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centres and radii, (units, features). Under a warp, a radius is as it is at the unit's centre."""
        centers, radii = (np.tile(values, (len(self.centers), 1)) for values in (middle, IGNORED_RADIUS * spread))
        places, used = self.input_map.inverse(self.centers.T), self.input_map.positions
        centers[:, used], radii[:, used] = places.T, self.radii * self.input_map.stretch(places).T
        return centers, radii

    @property
    def n_parameters(self) -> int:
        """A sphere's radius counts once, and so does a radius that all share."""
        mix = self.input_map.mix
        count = self.centers.size + len(np.unique(self.radii)) + self.weights.size + 2 * len(self.input_map.warped)
        count += 0 if self.dipoles is None else int(np.count_nonzero(self.dipoles))
        if self.linear is not None:
            count += self.linear.size + (self.quadratic is not None) * self.linear.size * (len(self.linear) + 1) // 2
        return count + (0 if mix is None else int(np.count_nonzero(mix)) - len(mix))

    @cached_property
    def _expansion(self) -> _Expansion:
        origin = np.median(self.centers, axis=0)
        centers = self.input_map.mixed((self.centers - origin).T).T
        K = design.coefficients(centers, self.radii**-2.0)
        return _Expansion(
            origin[:, None], centers, K, np.flatnonzero(K[:, -1] * self._magnification(centers) > MOST_CANCELLATION)
        )

    def _magnification(self, centers: np.ndarray) -> np.ndarray:
        """Each unit's weight over the size of the output, which is probed at a few centres; at least 1."""
        probes = centers[:: max(1, len(centers) // 8)].T
        size = np.abs(self.weights.T @ self.basis(_squared_distances(probes, centers, self.radii))).max(axis=1)
        return (np.abs(self.weights) / np.where(size > 0, size, np.inf)).max(axis=1).clip(1, FARTHEST)

    @cached_property
    def _units(self) -> Units:
        return calls.units_of(self.basis, self.centers, 1 / self.radii, self.input_map.mix, np.dtype(float))

    def _points(self, columns: np.ndarray) -> np.ndarray:
        u = self.input_map(columns)
        return u.clip(-FARTHEST, FARTHEST, out=u)

    def _features(self, u: np.ndarray) -> np.ndarray:
        return design.expand(self.input_map.mixed(u - self._expansion.origin))

    def _distances(self, features: np.ndarray) -> np.ndarray:
        _, centers, K, sharp = self._expansion
        s = K @ features
        if len(sharp):
            s[sharp] = _squared_distances(features[: centers.shape[1]], centers[sharp], self.radii[sharp])
        return np.maximum(s, 0, out=s)  # rounding can leave it just below 0, where a root or a logarithm fails

    def activations(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> (units, rows)."""
        if not len(self.centers):
            return np.empty((0, columns.shape[1]))
        return self.basis(self._distances(self._features(self._points(columns))))

    def outputs(self, columns: np.ndarray, compiled: bool = False) -> np.ndarray:
        """(features, rows) -> (outputs, rows)."""
        if compiled and len(self.centers):
            total = calls.outputs(Table.of(self._points(columns), None, None, float), self._units, self.weights)
        else:
            total = self.weights.T @ self.activations(columns)
        if self.dipoles is not None:
            total = total + self._dipoles(self._points(columns))
        return total if self.linear is None else total + self._tail(self._points(columns))

    def _pulls(self, u: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For blocks of rows: s, (units, rows), and its derivative by the centres, (units, axes, rows)."""
        for part in design.row_blocks(max(u.shape[1], 1), self.centers.size, 16):
            steps = (self.centers[:, :, None] - u[:, part]) / self.radii[:, :, None]
            yield np.square(steps).sum(axis=1), 2 * steps / self.radii[:, :, None]

    def _dipoles(self, u: np.ndarray) -> np.ndarray:
        assert self.dipoles is not None
        changes = (self.basis.slope(s, self.basis(s))[:, None] * pull for s, pull in self._pulls(u))
        return np.hstack([np.tensordot(self.dipoles, change, ([0, 1], [0, 1])) for change in changes])

    def _dipoles_gradient(self, u: np.ndarray) -> np.ndarray:
        assert self.dipoles is not None
        parts, turned = [], self.dipoles.transpose(0, 2, 1)
        for s, pull in self._pulls(u):
            bent = np.einsum("jor,jar->oar", turned @ pull * self.basis.curvature(s)[:, None], pull)
            straight = np.tensordot(turned / self.radii[:, None] ** 2, self.basis.slope(s, self.basis(s)), (0, 0))
            parts.append(-bent - 2 * straight)
        return np.concatenate(parts, axis=2)

    def _tail(self, u: np.ndarray) -> np.ndarray:
        assert self.linear is not None
        total = self.linear.T @ u
        return total if self.quadratic is None else total + (self.quadratic @ u * u).sum(axis=1)

    def at_point(self, x: np.ndarray) -> np.ndarray:
        """The output for one row, by the direct formula: here NumPy's call overhead is the whole cost."""
        u = self.input_map(x[:, None])
        steps = u.T - self.centers
        if self.input_map.mix is not None:
            steps = steps.dot(self.input_map.mix)
        steps /= self.radii
        total = self.basis(np.vecdot(steps, steps)).dot(self.weights)
        if self.dipoles is not None:
            total += self._dipoles(u)[:, 0]
        return total if self.linear is None else total + self._tail(u)[:, 0]

    def gradient(self, columns: np.ndarray, compiled: bool = False) -> np.ndarray:
        """(features, rows) -> (outputs, features, rows), in the user's units."""
        u = self._points(columns)
        by_u = self._units_gradient(u, compiled) if len(self.centers) else np.zeros((self.weights.shape[1], *u.shape))
        if self.dipoles is not None:
            by_u += self._dipoles_gradient(u)
        if self.linear is not None:
            by_u += self.linear.T[:, :, None] + (0 if self.quadratic is None else 2 * self.quadratic @ u)
        return self.input_map.pulled_back(by_u, columns)

    def _units_gradient(self, u: np.ndarray, compiled: bool) -> np.ndarray:
        K, features = self._expansion.K, self._features(u)
        if compiled:
            slope = calls.design(Table.of(u, None, None, float), self._units, slopes=True)[1][:, : u.shape[1]]
        else:
            slope = self.basis.slope(s := self._distances(features), self.basis(s))
        return np.array([design.point_gradient((K[:, :-1].T * w) @ slope, features) for w in self.weights.T])
