"""How little a network with a unit on every row knows between those rows: the variance of a Gaussian process."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbfga.core.bases import Basis
from rbfga.core.design import row_blocks
from rbfga.core.frozen import Frozen
from rbfga.network.group import Group

JITTER = 1e-13  # of the mean diagonal: Cholesky's method holds, and smooth functions keep their digits
LEVEL_DIGITS = 6  # values of an axis that agree this far are one level
FARTHEST_AXIS = 1e30  # the quadratic tail's variance stays finite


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

    def diagonal(self, A: np.ndarray) -> np.ndarray:
        return self.basis(np.zeros(1)) + self.tail(np.square(A).mean(axis=1))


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
    """

    linear: float
    quadratic: float
    nuggets: np.ndarray  # (units,): each row's noise, as a share of the kernel
    variance: np.ndarray  # (outputs,)
    between: np.ndarray  # (axes, outputs)
    gaps: tuple[tuple[int, ...], ...]  # for each output, the units at whose rows it was missing

    def kernel(self, group: Group) -> Kernel:
        return Kernel(group.basis, group.radii[0], self.linear, self.quadratic)

    @property
    def known(self) -> np.ndarray:
        """(units, outputs)."""
        known = np.ones((len(self.nuggets), len(self.gaps)), bool)
        for output, units in enumerate(self.gaps):
            known[list(units), output] = False
        return known


class Process:
    """A posterior with its factors, which are cubic in the units and so are made only when first needed."""

    def __init__(self, posterior: Posterior, group: Group) -> None:
        self.posterior, self.group, self.kernel = posterior, group, posterior.kernel(group)
        self.factors = []
        for rows, outputs in known_together(posterior.known):
            centers = group.centers[rows]
            self.factors.append((rows, outputs, factor(self.kernel(centers, centers), posterior.nuggets[rows])))

    def variance(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> (outputs, rows), without the noise."""
        from scipy.linalg import solve_triangular

        posterior, centers = self.posterior, self.group.centers
        points = self.group.input_map(columns).T.clip(-FARTHEST_AXIS, FARTHEST_AXIS)
        K, own = self.kernel(centers, points), self.kernel.diagonal(points)
        total = np.empty((len(posterior.variance), len(points)))
        for rows, outputs, root in self.factors:
            explained = np.square(solve_triangular(root, K[rows], lower=True, check_finite=False)).sum(axis=0)
            total[outputs] = np.outer(posterior.variance[outputs], (own - explained).clip(0) + JITTER * own)
        for axis in np.flatnonzero(posterior.between.any(axis=1)):
            levels = np.unique(centers[:, axis].round(LEVEL_DIGITS))
            t = np.interp(points[:, axis], levels, np.arange(len(levels))) % 1
            total += np.outer(posterior.between[axis], np.square(4 * t * (1 - t)))
        return total
