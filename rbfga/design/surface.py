"""A dense network that is quick to tune again after every run, with a metric that can turn to follow a valley.

Its kernel is a `Kernel` of radius 1 in u = metric @ step, where a step leads from the best run. A run's nugget grows
with the square of its height above that one: a poor run need only be fitted roughly, so it cannot drown the detail
near the optimum, and a quadratic stays one, as it would not under a logarithm.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from rbfga.core.bases import INVERSE_QUADRATIC
from rbfga.dense.likelihood import inverse
from rbfga.design.belief import Belief, Map
from rbfga.network.posterior import Kernel, Sites, factor

BASIS = INVERSE_QUADRATIC  # as smooth as a Gaussian, and more forgiving
TURNING_AXES = 12  # with more, the runs cannot pay for a gene for each pair of axes
# The log variances of the linear and quadratic tails, and of the even and growing nuggets: priors and bounds.
USUAL, DOUBT = np.array([-1.0, 0, -9, -7]), np.array([3.0, 4, 5, 4])
EVALUATIONS, FIRST_EVALUATIONS = 8, 32  # of the likelihood, in a fit
PACE = 3.0  # the log variances' natural scale, beside the metric's
SMOOTH, LOUD = np.array([2.0, 5, -10, -7]), -3  # nearly a quadratic; and a nugget that calls for a try from there
LIMITS = np.array([[-8.0, 12], [-8, 14], [-22, 2], [-20, 12]])


@dataclass
class Surface:
    """The genes, which each `fit` takes further."""

    upright: float  # how firmly the metric is believed to follow the axes: the power of its correlations' determinant
    metric: np.ndarray | None = None  # upper triangular
    variances: np.ndarray = field(default_factory=USUAL.copy)

    def fit(self, chart: Map, points: np.ndarray, heights: np.ndarray) -> Belief:
        """`chart` takes points to steps. `heights` are 0 at the best run, and typically 1."""
        steps = chart(points)
        axes, extent = steps.shape[1], max(math.sqrt(np.square(steps).sum(axis=1).mean()), 1e-12)
        start = np.eye(axes) / extent if self.metric is None else self.metric
        free = np.triu_indices(axes, 1) if axes <= TURNING_AXES else np.triu_indices(0)
        turned = steps @ start.T  # the genes change the last metric, which keeps them well scaled in a narrow valley

        def unpacked(genes: np.ndarray) -> np.ndarray:
            change = np.diag(np.exp(genes[:axes]))
            change[free] = genes[axes:-4]
            return change

        def objective(genes: np.ndarray) -> tuple[float, np.ndarray]:
            change, variances = unpacked(genes), PACE * genes[-4:]
            try:
                value, by_u, by_variances = _misfit(turned @ change.T, heights, variances)
            except np.linalg.LinAlgError:
                return 1e6, 0 * genes
            penalty, by_metric = self._prior(change @ start, extent)
            by_change, off = by_u.T @ turned + by_metric @ start.T, (variances - USUAL) / DOUBT
            parts = by_change.diagonal() * change.diagonal(), by_change[free], PACE * (by_variances + off / DOUBT)
            return (value + penalty + off @ off / 2) / len(steps), np.concatenate(parts) / len(steps)

        unchanged = np.zeros(axes + len(free[0]))
        bounds = [(-3, 3)] * len(unchanged) + (LIMITS / PACE).tolist()
        options = {"maxfun": FIRST_EVALUATIONS if self.metric is None else EVALUATIONS, "ftol": 1e-4, "maxls": 5}
        # The likelihood has a second peak, where all is noise, and a surface that starts there would stay.
        is_doubted = self.metric is None or self.variances[2:].max() > LOUD
        starts = (np.r_[unchanged, variances / PACE] for variances in [self.variances, *[SMOOTH] * bool(is_doubted)])
        ends = (minimize(objective, one, jac=True, method="L-BFGS-B", bounds=bounds, options=options) for one in starts)
        genes = min(ends, key=lambda end: end.fun).x
        metric = self.metric = unpacked(genes) @ start
        self.variances = PACE * genes[-4:]
        return _belief(lambda points: chart(points) @ metric.T, points, heights, self.variances)

    def _prior(self, metric: np.ndarray, extent: float) -> tuple[float, np.ndarray]:
        """Minus the log prior, and its gradient. An axis's radius is about the runs' extent, to a factor of e."""
        squares = np.square(metric).sum(axis=0)
        off = np.log(squares) / 2 + math.log(extent)
        root = np.hypot(1, off)
        value = root.sum() + self.upright * (np.log(squares).sum() - 2 * np.log(metric.diagonal()).sum())
        slopes = (off / root + 2 * self.upright) * metric / squares
        return value, slopes - np.diag(2 * self.upright / metric.diagonal())


def _parts(u: np.ndarray, heights: np.ndarray, variances: np.ndarray) -> tuple[Kernel, float, np.ndarray]:
    linear, quadratic, even, growing = np.exp(variances)
    return Kernel(BASIS, np.ones(u.shape[1]), linear, quadratic), even, growing * np.square(heights)


def _misfit(u: np.ndarray, heights: np.ndarray, variances: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """As `dense.likelihood.misfit`, with its derivatives by u and by the log variances."""
    (kernel, even, growing), (count, axes) = _parts(u, heights, variances), u.shape
    s, g, y = kernel.distances(u, u), u @ (u.T / axes), heights - 1
    K = BASIS(s)
    slope = BASIS.slope(s, K)
    root = factor(K + kernel.tail(g), even + growing)
    w = lapack.dpotrs(root, y, lower=1)[0]
    variance = w @ y / count + 1e-300
    value = count / 2 * math.log(variance) + np.log(root.diagonal()).sum()
    M = (inverse(root) - np.outer(w / variance, w)) / 2
    D, Mg = M * slope, M * g
    by_u = 4 * (D.sum(axis=1)[:, None] * u - D @ u) + (2 * kernel.linear * M + 4 * kernel.quadratic * Mg) @ u / axes
    by_tails = kernel.linear * (M.sum() + Mg.sum()), kernel.quadratic * np.vdot(Mg, g)
    return value, by_u, np.array([*by_tails, even * M.trace(), growing @ M.diagonal()])


def _belief(chart: Map, points: np.ndarray, heights: np.ndarray, variances: np.ndarray) -> Belief:
    kernel, even, growing = _parts(u := chart(points), heights, variances)
    w = lapack.dpotrs(factor(kernel(u, u), even + growing), heights - 1, lower=1)[0]
    variance = w @ (heights - 1) / len(w) + 1e-300
    return Belief(chart, kernel, Sites.of(u), even + growing, variance, lambda _, K: 1 + w @ K[: len(w)])
