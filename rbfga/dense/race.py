"""Links and bases race, each with its genes refined by L-BFGS-B."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rbfga.core.bases import GAUSSIAN, INVERSE_QUADRATIC, Basis
from rbfga.core.link import IDENTITY, Link
from rbfga.dense import hermite, likelihood
from rbfga.dense.genes import Form, Genome, split
from rbfga.dense.likelihood import PATCH, PATCHES, WHOLE
from rbfga.dense.runs import Fixed, Runs
from rbfga.dense.solving import Solved, error_on_patterns, solved

# With the change in log radius that matches a fitted Matern-5/2. That one leads, since Gaussians get stuck.
BASES = {Basis("matern52"): 0.0, GAUSSIAN: -0.5, INVERSE_QUADRATIC: -0.5, Basis("matern32"): 0.3}
HEAT, POLISH = 20, 60  # evaluations of the likelihood for a rival, and for the winner
HANDICAP = 2  # nats that the Gaussian must gain: near ties go to a more forgiving basis
MISLED = 0.3  # a plain target's left-out error, over a link's, that overrules the likelihood
VETO = 1.2  # a rival's RMSE on held-out levels and lines, over the least
DOUBTFUL_ROWS = 30  # up to here, noise can pass for detail
LEAST_NOISY = -4.0  # the log nugget of a rival that is held to be noisy
TEMPERING = 3  # the winner was the best of many, so its lead over that rival overstates its odds
JUDGED_ROWS = 1000  # with more, a solve for each rival would cost more than the race


def seconds_needed(rows: int, inputs: int) -> float:
    """About what a race and its solve take on one core."""
    sizes = [rows] if rows <= WHOLE else [PATCH] * min(PATCHES + 1, rows // 100)
    evaluation = sum(2e-4 + size**2 * (3e-8 + 3e-10 * inputs + 2e-11 * size) for size in sizes)
    return 10 * HEAT * evaluation + 5e-11 * rows**3


@dataclass
class Rival:
    score: float  # minus the log posterior, in the user's units
    link: Link
    basis: Basis
    genes: np.ndarray
    spent: float = 0.0  # degrees of freedom a row
    pattern_error: float = 0.0


class Race:
    def __init__(self, runs: Runs, fixed: Fixed, deadline: float = math.inf) -> None:
        self.runs, self.genome, self.deadline, self.evaluations = runs, Genome(runs, fixed), deadline, 0
        self.likelihood = likelihood if runs.unit_slopes is None else hermite
        self.blocks, self.links = self.likelihood.tuning_blocks(runs), fixed.links(runs.targets)
        self.best: Rival
        self.bases = BASES if fixed.basis is None else {fixed.basis: 0.0}
        self.is_judged = bool(runs.pattern.lines or runs.pattern.coarse) and len(runs.sources) <= JUDGED_ROWS
        power = np.linalg.svd(np.nan_to_num(runs.standardised(IDENTITY)[0]), compute_uv=False) ** 2 + 1e-300
        self.evidence = power.sum() / power.max()  # outputs that move together count once against the prior

    def winner(self, least_spent: float = 0.0) -> Form | None:
        """None if nothing could be solved, or if the first heat spends too few degrees of freedom a row."""
        if not self.blocks:
            return None
        genome, leader = self.genome, next(iter(self.bases))
        rivals = [self.refined(self.links[0], leader, genome.start(self.links[0]))]
        if (plain := rivals[0]).spent < least_spent:
            return None
        first = self._best(*rivals, *(self.refined(link, leader, genome.start(link)) for link in self.links[1:]))
        first = self._best(first, self.refined(first.link, leader, _widened(genome.start(first.link), -1)))
        rivals = [self.refined(first.link, basis, _widened(first.genes, by)) for basis, by in self.bases.items()]
        best = self._polished(self._best(*[one for one in rivals if one.score < math.inf] or [first]))
        others = [self.refined(link, best.basis, best.genes) for link in self.links if link is not best.link]
        if (other := self._best(best, *others)) is not best:
            best = self._polished(other)
        if best.link is not self.links[0] and best.score < math.inf and len(self.runs.sources) <= WHOLE:
            # Targets that crowd toward 0 make a link likely, even where it misses all the larger ones.
            plain = min(plain, others[0], key=lambda rival: rival.score)
            share = MISLED if self.runs.crowds is None else 1.0  # an optimiser's runs always crowd so
            if plain.score < math.inf and self._left_out_error(plain) < share * self._left_out_error(best):
                best = self._polished(plain)
        self.best = best
        return self._form(best) if best.score < math.inf else None

    def solution(self, form: Form, groups: Sequence[np.ndarray] = ()) -> Solved:
        """Of the winner's form. A few rows can be passed through whether or not they are noisy.

        So a rival that is held to be noisy is fitted too, and its noise counts as far as it is probable.
        """
        runs, best = self.runs, self.best
        result = solved(form, runs, groups)
        if len(runs.sources) > DOUBTFUL_ROWS or self.genome.fixed.interpolates:
            return result
        start = self.genome.start(best.link)
        start[-1] = LEAST_NOISY + 2
        noisy = self.refined(best.link, next(iter(self.bases)), start, least_nugget=LEAST_NOISY)
        if noisy.score == math.inf:
            return result
        rival = solved(self._form(noisy), runs, groups)
        chance = expit((best.score - noisy.score) / TEMPERING)
        return replace(result, unseen_noise=np.sqrt(chance * rival.noise) * runs.rms(rival.residuals))

    def _left_out_error(self, rival: Rival) -> float:
        try:
            return solved(self._form(rival), self.runs).error
        except np.linalg.LinAlgError:
            return math.inf

    def _form(self, rival: Rival) -> Form:
        return self.genome.form(rival.link, rival.basis, rival.genes)

    def _polished(self, rival: Rival) -> Rival:
        return self._best(rival, self.refined(rival.link, rival.basis, rival.genes, POLISH))

    def _best(self, *entered: Rival) -> Rival:
        """The most probable of those that held-out levels and lines do not veto."""
        rivals = [rival for rival in entered if rival.score < math.inf] or [entered[0]]
        if self.is_judged and len(rivals) > 1:
            for rival in rivals:  # errors below a millionth of the spread are ties
                rival.pattern_error = rival.pattern_error or error_on_patterns(self._form(rival), self.runs) + 1e-6
            least = min(rival.pattern_error for rival in rivals)
            rivals = [rival for rival in rivals if rival.pattern_error <= VETO * least]
        return min(rivals, key=lambda rival: rival.score)

    def refined(
        self, link: Link, basis: Basis, genes: np.ndarray, evaluations: int = HEAT, least_nugget: float = -math.inf
    ) -> Rival:
        runs, genome, best = self.runs, self.genome, Rival(math.inf, link, basis, genes)
        targets, _, spread = runs.observed(link)
        slopes, count = link.log_slope(runs.targets).T - np.log(spread), sum(len(rows) for rows, _ in self.blocks)
        judged = len(np.unique(np.concatenate([outputs for _, outputs in self.blocks])))
        jacobian = sum(slopes[runs.sources[rows]][:, outputs].sum() for rows, outputs in self.blocks) / judged

        def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best
            if time.perf_counter() > self.deadline:
                raise TimeoutError
            self.evaluations += 1
            genes = steps * genome.step
            try:
                value, gradient, spent = self.likelihood.misfit(genes, basis, runs, targets, self.blocks)
            except np.linalg.LinAlgError:
                return 1e3, 0 * steps
            penalty, pull = genome.prior(genes)
            score = self.evidence * (value - jacobian) + penalty + HANDICAP * (basis == GAUSSIAN)
            if score < best.score:
                best = Rival(score, link, basis, genes, spent)
            return (value + penalty / self.evidence) / count, (gradient + pull / self.evidence) * genome.step / count

        bounds = genome.bounds(link, basis)
        bounds[-1] = bounds[-1].clip(least_nugget)
        bounds /= genome.step[:, None]
        start = (genes / genome.step).clip(*bounds.T)
        options = {"maxfun": evaluations, "ftol": 1e-5, "maxcor": 30, "maxls": 8}
        with suppress(TimeoutError):
            minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return best


def _widened(genes: np.ndarray, log_factor: float) -> np.ndarray:
    genes = genes.copy()
    split(genes)[0][:] += log_factor
    return genes
