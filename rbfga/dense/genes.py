"""The shared genes as one vector, and what is believed of them before the targets are seen.

For d inputs they are d log radii, d bends, d squashes, and the logarithms of three variances: the linear tail's,
the quadratic tail's, and the nugget. A fit to gradients has a fourth, the slopes' nugget.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import variation

from rbfga.core.bases import GAUSSIAN, INVERSE_QUADRATIC, Basis
from rbfga.core.input_map import InputMap
from rbfga.core.link import Link
from rbfga.dense.patterns import FEW_LEVELS
from rbfga.dense.runs import Fixed, Runs
from rbfga.network.posterior import Kernel

WARP_SCALE, WARP_FREEDOM = 0.15, 2  # Student's t: a normal prior either overfits 20 rows or blocks real warps
MOST_BEND, LEAST_SQUASH = 1.5, 1e-3  # these keep a warp's steep part off the data, and finite
NARROWEST = 3  # in spacings of an input's levels; on a grid the likelihood would take the radius to nothing
QUADRATIC_INPUTS = 32  # with more, a quadratic tail has more terms than the network has rows
ABSENT = -700.0  # the log variance of what is switched off
SPLINE_TAIL = 12.0  # so vague a prior leaves the tail free, as a spline needs it


@dataclass(frozen=True, eq=False)
class Form:
    """All of a dense network but its rows and weights."""

    kernel: Kernel
    input_map: InputMap
    link: Link
    nugget: float
    slope_nugget: float = 0.0


def split(genes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Views of the log radii, the bends, the squashes and the log variances."""
    shared = 3 * (len(genes) // 3 - 1)
    return *genes[:shared].reshape(3, -1), genes[shared:]


def kernel_of(basis: Basis, genes: np.ndarray) -> Kernel:
    """A radius gene is a length scale as kriging states it: exp(-r^2 / 2) for the Gaussian."""
    linear, quadratic = (math.exp(gene) * (gene > ABSENT / 2) for gene in split(genes)[3][:2])
    return Kernel(basis, np.exp(split(genes)[0]) * _stretch(basis), linear, quadratic)


def _stretch(basis: Basis) -> float:
    return math.sqrt(2) if basis in (GAUSSIAN, INVERSE_QUADRATIC) else 1.0


def _warp_terms(genes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    _, bend, squash, _ = split(genes)
    a, soft = np.tanh(bend), np.hypot(squash, LEAST_SQUASH)
    return a, (1 - a * a) * soft, squash / soft


def warp(points: np.ndarray, genes: np.ndarray) -> tuple[np.ndarray, ...]:
    """u, du/dbend and du/dsquash, for inputs z within [-1, 1].

    With a = tanh(bend) and b = (1 - a^2) |squash|, u is asinh(((a^2 + b^2) z + a) / b), rescaled to keep -1 and 1.
    Without a squash, a bend of 0 is the identity, and one of log(max / min) / 2 is the logarithm.
    """
    a, b, sign = _warp_terms(genes)
    z = np.vstack([points, -np.ones_like(a), np.ones_like(a)])
    top = (a * a + b * b) * z + a
    bent, root = np.arcsinh(top / b), np.sqrt(top * top + b * b)
    by_a, by_b, span = (2 * a * z + 1) / root, (2 * b * z - top / b) / root, bent[-1] - bent[-2]
    u = (2 * bent[:-2] - bent[-1] - bent[-2]) / span
    changes = (1 - a * a) * by_a - 2 * a * b * by_b, (1 - a * a) * sign * by_b
    return u, *((2 * by[:-2] - by[-1] - by[-2] - u * (by[-1] - by[-2])) / span for by in changes)


def _student(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width = WARP_FREEDOM * WARP_SCALE**2
    return (WARP_FREEDOM + 1) / 2 * np.log1p(x * x / width), (WARP_FREEDOM + 1) * x / (width + x * x)


class Genome:
    """The genes' starts, bounds and prior, for these runs."""

    def __init__(self, runs: Runs, fixed: Fixed) -> None:
        self.runs, self.fixed, inputs, levels = runs, fixed, runs.inputs, runs.pattern.levels
        logs = np.log(np.where(runs.can_be_logged[:, None], runs.columns[inputs], 1))
        self.log_bend = np.ptp(logs, axis=1).clip(0, 20) / 2
        self.nuggets = 1 + (runs.unit_slopes is not None)
        # Each gene's natural scale.
        self.step = np.r_[np.ones(len(inputs)), np.full(2 * len(inputs), 0.3), 3, 3, [4] * self.nuggets]
        self.free = fixed.warped("auto", inputs) & runs.is_straight[inputs] & (fixed.radii is None)
        # A few levels cannot show a warp: it would fit the level that is held out, and fool that test.
        self.rigid, self.geometric = np.zeros((2, len(inputs)), bool)
        self.narrowest = np.full(len(inputs), -5.0)
        for axis, values in levels.items():
            self.narrowest[axis] = math.log(NARROWEST * np.median(np.diff(values)))
            self.rigid[axis] = self.free[axis] and len(values) <= FEW_LEVELS
            if self.rigid[axis] and self.log_bend[axis] and len(values) > 2:
                self.geometric[axis] = variation(np.diff(np.unique(logs[axis]))) < variation(np.diff(values))

    def start(self, link: Link) -> np.ndarray:
        """Inputs are bent as far as the link bends the target, so that a power law starts as a plane."""
        count, bent = len(self.log_bend), {"identity": 0, "sqrt": 0.5, "log": 1}[link.name]
        radii, squashes = np.full(count, math.log(count) / 2), np.full(count, WARP_SCALE)
        return np.r_[radii, bent * self.log_bend, squashes, -2, -3, [-7] * self.nuggets]

    def bounds(self, link: Link, basis: Basis) -> np.ndarray:
        """(genes, 2). They meet where a gene is pinned."""
        fixed, ones, inputs = self.fixed, np.ones(len(self.log_bend)), self.runs.inputs
        low = np.r_[self.narrowest, -MOST_BEND * ones, -5 * ones, -12, -12, -32]
        bounds = np.c_[low, np.r_[7 * ones, np.maximum(MOST_BEND, self.log_bend), 5 * ones, 14, 14, 8]]
        radii, bends, squashes = bounds[:-3].reshape(3, -1, 2)
        logged = fixed.warped("log", inputs) | (self.rigid if link.name == "log" else self.geometric)
        pinned = ~self.free | self.rigid
        bends[pinned], squashes[pinned] = (logged * self.log_bend)[pinned, None], 0
        if fixed.radii is not None:
            radii[:] = np.log(fixed.radii[inputs] / self.runs.box.scale / _stretch(basis))[:, None]
        elif basis.is_spline:
            radii[:, 0] = radii[:, 0].clip(0)  # a narrower one would outweigh the tail
        if fixed.tail == "none":
            bounds[-3] = ABSENT
        elif basis.is_spline:
            bounds[-3] = SPLINE_TAIL
        if fixed.tail in ("none", "linear") or (not fixed.tail and (basis.is_spline or len(ones) > QUADRATIC_INPUTS)):
            bounds[-2] = ABSENT
        elif basis.is_spline:
            bounds[-2] = SPLINE_TAIL
        if fixed.interpolates:
            bounds[-1] = ABSENT
        return np.vstack([bounds[:-1], *[bounds[-1]] * self.nuggets])

    def prior(self, genes: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log prior, and its gradient.

        Log radius: sqrt(1 + ((t - 1) / 1.5)^2). Bend: an equal mixture of Student's t about the identity and about
        the logarithm. Squash: Student's t about 0. The tails' log variances: N(-2, 4^2).
        """
        log_radii, bend, squash, variances = split(genes)
        t, tails = (log_radii - 1) / 1.5, (variances[:2] + 2) / 4 * (variances[:2] > ABSENT / 2)
        (plain, by_plain), (logged, by_logged) = _student(bend), _student(bend - self.log_bend)
        mixed, (squashed, by_squash), root = -np.logaddexp(-plain, -logged), _student(squash), np.hypot(1, t)
        by_bend = by_plain * np.exp(mixed - plain) + by_logged * np.exp(mixed - logged)
        value = (root + mixed + squashed).sum() + tails @ tails / 2
        return value, np.concatenate([t / root / 1.5, by_bend, by_squash, tails / 4, [0] * self.nuggets])

    def form(self, link: Link, basis: Basis, genes: np.ndarray) -> Form:
        (a, b, _), box, (_, bend, squash, variances) = _warp_terms(genes), self.runs.box, split(genes)
        reach = box.scale / (a * a + b * b) * ((bend != 0) | (squash != 0))
        input_map = InputMap.spanning(self.runs.columns, self.runs.inputs, box.offset - a * reach, b * reach)
        nuggets = (math.exp(gene) * (not self.fixed.interpolates) for gene in variances[2:])
        return Form(kernel_of(basis, genes), input_map, link, *nuggets)
