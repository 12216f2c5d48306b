"""What is believed of a function between its runs: a mean, and the covariance of a Gaussian process."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import erfcx, log_ndtr

from rbfga.network.posterior import JITTER, Kernel, Sites, factor

Map = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Belief:
    """Methods take the points of a `Space`."""

    chart: Map  # from points to the kernel's coordinates
    kernel: Kernel
    sites: Sites  # what was observed, in those coordinates
    nuggets: np.ndarray  # (sites,)
    variance: float
    mean: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from points, and their kernel values (sites, points)

    @cached_property
    def _root(self) -> np.ndarray:
        return factor(self.kernel.between(self.sites, self.sites), self.nuggets)

    def _whitened(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kernel values, the same through the factor, and the share of the variance that is left."""
        K, own = self.kernel.between(self.sites, Sites.of(u)), self.kernel.diagonal(u)
        V = lapack.dtrtrs(self._root, K, lower=1)[0]
        return K, V, (own - np.einsum("ij,ij->j", V, V)).clip(0) + JITTER * own

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation."""
        K, _, left = self._whitened(self.chart(points))
        return self.mean(points, K), np.sqrt(self.variance * left)

    def awaiting(self, points: np.ndarray) -> "Belief":
        """As it will be once these runs are in, if they turn out as expected."""
        if not len(points):
            return self
        sites = Sites(*map(np.vstack, zip(self.sites, Sites.of(self.chart(points)), strict=True)))
        return replace(self, sites=sites, nuggets=np.r_[self.nuggets, np.full(len(points), self.nuggets.min())])

    def learning(self, probes: np.ndarray, weights: np.ndarray) -> Map:
        """For a run at each point: by how much it would lower the weighted sum of the variances at the probes."""
        at = self.chart(probes)
        known = self._whitened(at)[1]

        def gain(points: np.ndarray) -> np.ndarray:
            _, V, left = self._whitened(u := self.chart(points))
            return weights @ np.square(self.kernel(at, u) - known.T @ V) / (left + self.nuggets.min())

        return gain


def log_improvement(mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
    """log E[max(best - y, 0)] = log(std (pdf(z) + z cdf(z))), in a form that still ranks hopeless points."""
    z = ((best - mean) / std).clip(-1e5, 1e100)
    near = z.clip(None, 20)  # beyond that, the expectation is std z
    ratio = np.sqrt(2 / np.pi) / erfcx(-near / np.sqrt(2))  # pdf / cdf
    return np.log(std) + log_ndtr(near) + np.log((z + ratio).clip(1e-300))
