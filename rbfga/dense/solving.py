"""From a form to its weights, and to a variance that held-out rows, levels and lines bear out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from rbfga.core.link import Link
from rbfga.dense.genes import Form
from rbfga.dense.likelihood import inverse
from rbfga.dense.runs import Runs, overall
from rbfga.network.group import Group
from rbfga.network.posterior import Posterior, factor
from rbfga.network.process import Process

LEVEL_SHRINK = 1 / 8  # a held-out level doubles a gap, and a third-order interpolant's error grows eightfold
FOOLED = 2  # the MSE of whole levels or lines, over that of the same rows left out singly
SLOPE_WORTH = 0.35  # in rows, as a check on the genes: it says less of what lies between the runs
PROBES = 256
LINES = -1  # in place of an input's number


@dataclass(frozen=True, eq=False)
class Solved:
    """A network's parts, and how it did on rows that were left out."""

    group: Group
    intercept: np.ndarray
    link: Link
    spread: np.ndarray  # (outputs,), under the link
    residuals: np.ndarray  # (outputs, rows) when left out, in units of the spread
    left_out: np.ndarray  # (outputs, rows): what was predicted then, in the user's units
    errors: np.ndarray  # (outputs,): the RMSE to expect on new rows
    posterior: Posterior | None = None
    noise: np.ndarray | None = None  # (outputs,): its share of the residuals' mean square
    is_fooled: bool = False  # whether single rows understate the error between levels, lines or crowds
    unseen_noise: np.ndarray | float = 0.0  # (outputs,), in units of the spread: what so few rows cannot rule out

    @property
    def error(self) -> float:
        return overall(self.errors)

    @property
    def noise_share(self) -> float:
        return 1.0 if self.noise is None else float(np.minimum(self.noise, 1).mean())


class _Block:
    """The solve for outputs that are known on the same sites. Of those, the `rows` come first."""

    def __init__(self, form: Form, runs: Runs, known: np.ndarray, targets: np.ndarray) -> None:
        sites, nuggets = runs.sites(form.input_map).take(known), runs.nuggets(form.nugget, form.slope_nugget)
        root = factor(form.kernel.between(sites, sites), nuggets[known])
        self.runs, self.rows, self.weights = runs, known[known < len(runs)], lapack.dpotrs(root, targets, lower=1)[0]
        if not form.nugget:  # take the jitter out again, as far as rounding allows
            K = form.kernel.between(sites, sites)
            for _ in range(3):
                self.weights += lapack.dpotrs(root, targets - K @ self.weights, lower=1)[0]
        self.inverse = inverse(root)
        self.places: list[list[int]] = [[] for _ in range(len(runs))]
        for place, row in enumerate(runs.sources[known]):
            self.places[row].append(place)

    def left_out(self, groups: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions, residuals and unit variances, when each group of the runs' rows is left out with its slopes.

        With P = K^-1, a group's residuals are P_gg^-1 w_g, and their covariance is P_gg^-1.
        """
        groups = [np.array([place for row in group for place in self.places[row]], int) for group in groups]
        inverses = [np.linalg.pinv(self.inverse[np.ix_(at, at)], 1e-15, hermitian=True) for at in groups]
        residuals = np.vstack([part @ self.weights[at] for part, at in zip(inverses, groups, strict=True)])
        places, units = np.concatenate(groups), np.abs(np.concatenate([part.diagonal() for part in inverses]))
        is_row = places < len(self.rows)
        return places[is_row], residuals[is_row], units[is_row]

    def patterns(self) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """`left_out` for each input's levels, and for the lines."""
        pattern = self.runs.pattern
        for axis, groups in (
            {axis: pattern.inner_levels(axis) for axis in pattern.levels} | {LINES: pattern.lines}
        ).items():
            if groups and len((parts := self.left_out(groups))[0]):
                yield axis, *parts


def error_on_patterns(form: Form, runs: Runs) -> float:
    """The RMSE on whole levels and lines, in the user's units, over the target's spread."""
    (targets, middle, spread), total = runs.observed(form.link), 0.0
    for rows, outputs in runs.site_blocks[:3]:
        try:
            block = _Block(form, runs, rows, y := targets[rows][:, outputs])
        except np.linalg.LinAlgError:
            return np.inf
        for _, at, misses, _ in block.patterns():
            guess, truth = (form.link.inverse(middle[outputs] + spread[outputs] * m) for m in (y[at] - misses, y[at]))
            total += np.square((guess - truth) / runs.spread).mean(axis=0).sum()
    return float(np.sqrt(total))


def solved(form: Form, runs: Runs, groups: Sequence[np.ndarray] = ()) -> Solved:
    """Rows are left out one at a time, or in the `groups`.

    The variance is the largest of the likelihood's, and of what each kind of leaving out shows.
    """
    (targets, middle, spread), axes = runs.observed(form.link), len(form.input_map.inputs)
    weights, residuals = np.zeros_like(targets), np.full_like(targets[: len(runs)], np.nan)
    # Between two levels, nothing can be held out at all.
    is_fooled = runs.pattern.is_grid and any(len(levels) == 2 for levels in runs.pattern.levels.values())
    (variance, noise, counts), between = np.zeros((3, len(spread))), np.zeros((axes, len(spread)))
    places = np.ones(len(runs)) if runs.crowds is None else 1 / runs.crowds  # rows in one place count as one
    for sites, outputs in runs.site_blocks:
        block = _Block(form, runs, sites, y := targets[sites][:, outputs])
        rows, units = block.rows, 1 / block.inverse.diagonal()[: len(block.rows)]
        own, likely = units[:, None] * block.weights[: len(rows)], (block.weights * y).mean(axis=0)
        if groups or len(sites) > len(rows):
            at, misses, unit = block.left_out(groups or list(rows[:, None]))
            own[at], units[at] = misses, unit
        scales = [likely, np.average(np.square(own) / units[:, None], 0, places[rows])]
        noise[outputs] = form.nugget * (np.maximum(*scales) if groups else likely)
        counts[outputs] = places[rows].sum() + SLOPE_WORTH * (len(sites) - len(rows))
        for axis, at, misses, unit in block.patterns():
            squares = np.square(misses).mean(axis=0)
            scales.append(squares / unit.mean())
            is_fooled |= bool(squares.sum() > FOOLED * np.square(own[at]).mean(axis=0).sum())
            if axis != LINES:
                between[axis, outputs] = LEVEL_SHRINK**2 * (squares - np.square(own).mean(axis=0)).clip(0)
        variance[outputs] = np.max(scales, axis=0)
        weights[np.ix_(sites, outputs)], residuals[np.ix_(rows, outputs)] = block.weights, own

    share = (noise / (runs.mean(np.square(residuals.T)) + 1e-300)).clip(0, 1)
    # The genes saw the rows that were left out. About two an input are in play; under noise their priors hold most.
    optimism = 1 + (2 * axes + 3) / counts * (1 - 0.7 * share)
    link = form.link.lifted((residuals * spread * np.sqrt(share)).T)
    left_out = link.mean((middle + spread * (targets[: len(runs)] - residuals)).T)
    gaps = tuple(tuple(np.flatnonzero(np.isnan(values)).tolist()) for values in targets.T)
    kernel, widening = form.kernel, np.square(2 * optimism - 1)
    nuggets, sources = runs.nuggets(form.nugget, form.slope_nugget), tuple(runs.sources[len(runs) :].tolist())
    directions = runs.sites(form.input_map).directions[len(runs) :] if sources else None
    posterior = Posterior(
        kernel.linear, kernel.quadratic, nuggets, widening * variance, between, gaps, sources, directions
    )
    group, bias = _group(form, runs, weights * spread)
    judged = runs
    if runs.crowds is not None and share.mean() < 0.5:  # under noise, each row of a crowd still tests the others
        judged, is_fooled = replace(runs, weights=runs.weights * places), True
    errors, share = optimism * judged.rms(left_out - runs.targets), share * optimism**2
    result = Solved(group, middle + bias, link, spread, residuals.T, left_out, errors, posterior, share, is_fooled)
    return replace(result, errors=np.maximum(errors, _error_between(result, runs))) if is_fooled else result


def _group(form: Form, runs: Runs, weights: np.ndarray) -> tuple[Group, np.ndarray]:
    """The kernel's polynomial terms, summed over the rows, become the tail and a bias."""
    kernel, u, dipoles = form.kernel, form.input_map(runs.columns), None
    weights, of_slopes = np.split(weights, [len(runs)])
    linear = kernel.linear / len(u) * u @ weights if kernel.linear else None
    quadratic = kernel.quadratic / len(u) ** 2 * (weights.T[:, None] * u) @ u.T if kernel.quadratic else None
    if len(of_slopes):
        dipoles, directions = np.zeros((*u.T.shape, weights.shape[1])), runs.sites(form.input_map).directions
        np.add.at(dipoles, runs.sources[len(runs) :], directions[len(runs) :, :, None] * of_slopes[:, None])
        if linear is not None:
            linear += kernel.linear / len(u) * dipoles.sum(axis=0)
        if quadratic is not None:
            crossed = kernel.quadratic / len(u) ** 2 * dipoles.T @ u.T
            quadratic += crossed + crossed.transpose(0, 2, 1)
    radii = np.tile(kernel.radii, (len(runs), 1))
    group = Group(kernel.basis, form.input_map, u.T, radii, weights, linear, quadratic, dipoles)
    return group, (1 + kernel.linear) * weights.sum(axis=0)


def _error_between(result: Solved, runs: Runs) -> np.ndarray:
    """Each output's root mean variance at points between the rows, in the user's units."""
    assert result.posterior is not None
    rng = np.random.default_rng(0)
    first, second = (runs.columns[:, rng.integers(len(runs), size=PROBES)] for _ in range(2))
    shares = rng.random(first.shape if runs.pattern.levels else PROBES) * runs.is_number[:, None]
    probes = runs.on_circles(first + shares * (second - first))
    sums = result.intercept[:, None] + result.group.outputs(probes)
    std = result.spread[:, None] * np.sqrt(Process(result.posterior, result.group).variance(probes))
    halves = result.link.inverse(sums + std) / 2 - result.link.inverse(sums - std) / 2
    return np.hypot.reduce(halves, axis=1) / np.sqrt(PROBES)
