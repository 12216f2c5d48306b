"""What is believed of a function between its runs: a mean, and the covariance of a Gaussian process."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import erfcx, log_ndtr

from rbfga.dense.likelihood import inverse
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
    weights: np.ndarray | None = None  # of the first sites, which are runs, if the mean is their kernels' sum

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

    @cached_property
    def _surprises(self) -> np.ndarray:
        """Each run's squared residual when left out, over the variance that it was given. Their mean is 1."""
        assert self.weights is not None
        squares = np.square(self.weights / (np.abs(self.weights).max() + 1e-300)) + 1e-300
        squares /= inverse(self._root.copy("F")).diagonal()[: len(squares)]
        return squares / squares.mean()

    def surprise(self, points: np.ndarray) -> np.ndarray:
        """That of the runs near each point, shrunk toward 1. It shows where the function is rougher than the kernel."""
        if self.weights is None:
            return np.ones(len(points))
        squares = self.kernel.distances(self.chart(points), self.sites.points[: len(self.weights)]) + 1e-300
        nearness = np.square(squares.min(axis=1, keepdims=True) / squares)
        return (nearness @ self._surprises + 0.5) / (nearness.sum(axis=1) + 0.5)

    def awaiting(self, points: np.ndarray) -> "Belief":
        """As it will be once these runs are in, if they turn out as expected."""
        if not len(points):
            return self
        sites = Sites(*map(np.vstack, zip(self.sites, Sites.of(self.chart(points)), strict=True)))
        return replace(self, sites=sites, nuggets=np.r_[self.nuggets, np.full(len(points), self.nuggets.min())])

    def learning(self, probes: np.ndarray, weights: np.ndarray) -> Map:
        """For a run at each point: the share that it would take off the weighted sum of the probes' variances."""
        at = self.chart(probes)
        _, known, unknown = self._whitened(at)
        weights = weights / (weights @ unknown + 1e-300)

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
