"""How little a network with a unit on every row knows between those rows: the variance of a Gaussian process."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rbfga.core.bases import Basis
from rbfga.core.design import row_blocks
from rbfga.core.frozen import Frozen
from rbfga.network.group import Group

JITTER = 1e-13  # of the mean diagonal: Cholesky's method holds, and smooth functions keep their digits
LEVEL_DIGITS = 6  # values of an axis that agree this far are one level


class Sites(NamedTuple):
    """What was observed: the value at each point, or, where its direction is not 0, the slope along that."""

    points: np.ndarray  # (sites, axes)
    directions: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, sources: Any = (), directions: np.ndarray | None = None) -> "Sites":
        """The values at the points; then slopes, each at the point that its source names."""
        if directions is None:
            return cls(points, 0 * points)
        return cls(np.vstack([points, points[list(sources)]]), np.vstack([0 * points, directions]))

    @property
    def is_value(self) -> np.ndarray:
        return np.count_nonzero(self.directions, axis=1) == 0

    def take(self, sites: np.ndarray | slice) -> "Sites":
        return Sites(self.points[sites], self.directions[sites])


class Kernel(NamedTuple):
    """k(u, v) = phi(|(u - v) / radii|^2) + 1 + linear (1 + g) + quadratic g^2, where g = u.v / axes.

    The terms beside phi are a bias and a tail whose coefficients have normal priors. Points are (rows, axes).
    """

    basis: Basis
    radii: np.ndarray
    linear: float
    quadratic: float

    def distances(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        return cdist(A / self.radii, B / self.radii, "sqeuclidean")

    def tail(self, g: np.ndarray) -> np.ndarray:
        return 1 + self.linear + g * (self.linear + self.quadratic * g)

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        K = np.empty((len(A), len(B)))
        for part in row_blocks(len(A), len(B), 16):
            K[part] = self.basis(self.distances(A[part], B)) + self.tail(A[part] @ B.T / A.shape[1])
        return K

    def between(self, A: Sites, B: Sites) -> np.ndarray:
        """The covariances of values and slopes, which are k's derivatives along the directions."""
        if not A.directions.any() and not B.directions.any():
            return self(A.points, B.points)
        parts = row_blocks(len(A.points), len(B.points), 16)
        return np.vstack([Pairs(self, A.take(part), B).covariance() for part in parts])

    def diagonal(self, A: np.ndarray) -> np.ndarray:
        return self.basis(np.zeros(1)) + self.tail(np.square(A).mean(axis=1))

    def variances(self, sites: Sites) -> np.ndarray:
        """The diagonal of `between`."""
        (u, t), zero, axes = sites, np.zeros(1), sites.points.shape[1]
        radial = -2 * self.basis.slope(zero, self.basis(zero)) * np.square(t / self.radii).sum(axis=1)
        tail = (self.linear + 2 * self.quadratic * np.vecdot(u, u) / axes) * np.vecdot(t, t) / axes
        return sites.is_value * self.diagonal(u) + radial + tail + 2 * self.quadratic * (np.vecdot(t, u) / axes) ** 2


class Pairs:
    """The terms of the covariance between sites (u, t) and (v, w), where a and b are 1 for values and 0 for slopes::

    a b phi + 2 phi' (b p + a q - t.w / radii^2) + 4 phi'' p q,  p = t.(u - v) / radii^2,  q = w.(v - u) / radii^2
    + a b tail + tail' (b h + a i + t.w / axes) + tail'' h i,  h = t.v / axes,  i = w.u / axes
    """

    def __init__(self, kernel: Kernel, A: Sites, B: Sites) -> None:
        (u, t), (v, w), a, b = A, B, A.is_value[:, None], B.is_value
        axes, basis, pulled_t, pulled_w = u.shape[1], kernel.basis, t / kernel.radii**2, w / kernel.radii**2
        self.kernel, self.s, self.values = kernel, kernel.distances(u, v), a & b
        self.phi, self.curvature, apart = basis(self.s), basis.curvature(self.s), self.s > 0
        self.slope = basis.slope(self.s, self.phi)
        self.p = (np.vecdot(pulled_t, u)[:, None] - pulled_t @ v.T) * apart
        self.q = (np.vecdot(pulled_w, v) - u @ pulled_w.T) * apart
        self.g, self.h, self.i = u @ (v.T / axes), t @ (v.T / axes), u @ (w.T / axes)
        self.tail_slope = kernel.linear + 2 * kernel.quadratic * self.g
        self.radial = b * self.p + a * self.q - pulled_t @ w.T
        self.polynomial = b * self.h + a * self.i + t @ (w.T / axes)

    def covariance(self) -> np.ndarray:
        K = self.values * (self.phi + self.kernel.tail(self.g))
        K += 2 * self.slope * self.radial + 4 * self.curvature * self.p * self.q
        K += self.tail_slope * self.polynomial + 2 * self.kernel.quadratic * self.h * self.i
        return K


def factor(K: np.ndarray, nuggets: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor of K + diag(nuggets), with jitter. It overwrites K."""
    from scipy.linalg import lapack

    K.flat[:: len(K) + 1] += nuggets + JITTER * K.diagonal().mean()
    root, failed = lapack.dpotrf(K.T, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("The Gram matrix is not positive definite.")
    return root


def known_together(known: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """From a mask (rows, outputs): (rows, outputs) for each set of outputs known on the same rows, fullest first."""
    sets: dict[bytes, list[int]] = {}
    for output, rows in enumerate(known.T):
        sets.setdefault(rows.tobytes(), []).append(output)
    found = [(np.flatnonzero(known[:, outputs[0]]), np.array(outputs)) for outputs in sets.values()]
    return sorted(found, key=lambda pair: -len(pair[0]) * len(pair[1]))


@dataclass(frozen=True, eq=False)
class Posterior(Frozen):
    """What the variance needs beside the first group's centres and radii. At u it is::

        variance (k(u, u) - k' (K + diag(nuggets))^-1 k) + sum over axes of between (4 t (1 - t))^2

    where t is how far u lies from one of that axis's levels to the next. Its unit is the square of `Errors.spread`.
    The *sites* are the units' rows, and after them the slopes that were fitted to, if any.
    """

    linear: float
    quadratic: float
    nuggets: np.ndarray  # (sites,): each one's noise, as a share of the kernel
    variance: np.ndarray  # (outputs,)
    between: np.ndarray  # (axes, outputs)
    gaps: tuple[tuple[int, ...], ...]  # for each output, the sites at which it was missing
    sources: tuple[int, ...] = ()  # the unit of each slope
    directions: np.ndarray | None = None  # (slopes, axes)

    def sites(self, group: Group) -> Sites:
        return Sites.of(group.centers, self.sources, self.directions)

    def kernel(self, group: Group) -> Kernel:
        return Kernel(group.basis, group.radii[0], self.linear, self.quadratic)

    @property
    def known(self) -> np.ndarray:
        """(sites, outputs)."""
        known = np.ones((len(self.nuggets), len(self.gaps)), bool)
        for output, units in enumerate(self.gaps):
            known[list(units), output] = False
        return known
