"""L-BFGS on the marginal likelihood of the weights, which also sets the ridge.

With Q = |y - Hw|^2 + alpha |w|^2, for n rows, m units and k outputs, the objective is

    (k n / 2) log Q + OCCAM (k / 2) (log det(H'H + alpha I) - m log alpha) + the genes' priors.
"""

import math
from contextlib import suppress

import numpy as np
from scipy.optimize import minimize

from rbfga.core import design
from rbfga.core.solve import solve, stack
from rbfga.search.refine.vector import Vector
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import tilted
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec

OCCAM = 2.0  # above 1, because the centres and radii are fitted too
LOG_ALPHAS = (math.log(1e-9), math.log(1e5))


class _Spent(Exception):
    pass


class Evidence:
    """The objective and its gradient. The last entry of the vector is the move of log alpha."""

    def __init__(self, chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter) -> None:
        self.vector, self.rows, self.spec, self.meter = Vector(chromosome), rows, spec, meter
        self.traits, self.units = chromosome.traits, chromosome.units
        self.features = rows.features(self.traits)
        self.block = stack(self.units, spec.bias, rows.targets)
        if rows.roots is not None:
            self.block[self.units :] *= rows.roots

    def alpha(self, move: float) -> float:
        if self.spec.alpha is not None:
            return self.spec.alpha
        return math.exp(min(max(math.log(self.traits.alpha) + move, LOG_ALPHAS[0]), LOG_ALPHAS[1]))

    def __call__(self, moves: np.ndarray) -> tuple[float, np.ndarray]:
        units, block, rows, basis = self.units, self.block, self.rows, self.traits.basis
        values, alpha = self.vector.values(moves[:-1]), self.alpha(moves[-1])
        point = self.vector.point(values)
        features = tilted(self.features, point.tilt)
        phi = design.activations(design.fold(point.K, basis), features, basis, block[:units])
        if rows.roots is not None:
            phi = phi.copy()
            block[:units] *= rows.roots
        solution = solve(lambda: [block], units, self.spec.bias, alpha)
        weights, outputs = solution.weights, len(rows.targets)
        norm = float(np.vdot(weights[:units], weights[:units]))
        misfit = solution.squared_error + alpha * norm + 1e-30
        # One-hot targets say far less than as many independent ones would.
        counted = 1 if self.spec.classes else outputs
        objective, pull = self.vector.penalty(values)
        objective += counted * len(rows) / 2 * math.log(misfit)
        gain = counted * len(rows) / misfit
        by_alpha = gain * alpha * norm / 2
        factor, slope = basis.slope(phi)
        mixer = gain * np.hstack([weights[:units] @ weights.T, -weights[:units]])
        if alpha > 0:
            occam, inverse = OCCAM * counted, solution.inverse()
            objective += occam * (
                np.log(np.abs(solution.factor.diagonal()) + 1e-300).sum() - units / 2 * math.log(alpha)
            )
            by_alpha += occam / 2 * (alpha * inverse.diagonal()[:units].sum() - units)
            mixer[:, : len(weights)] += occam * inverse[:units]
        by_s = (factor * mixer) @ block
        by_s *= slope
        if rows.roots is not None:
            by_s *= rows.roots
        gradient = (self.vector.gradient(point, by_s, features, self.features) + pull) * self.vector.steps
        products = 3 * units + len(features) * (4 if point.tilt is None else 7) + 20
        self.meter.charge(phi.size * products + 4 * units**3, 5 * phi.size + 150 * len(moves), 115, evaluations=1)
        free = self.spec.alpha is None and LOG_ALPHAS[0] < math.log(alpha) - by_alpha * 1e-9 < LOG_ALPHAS[1]
        return objective, np.append(gradient, by_alpha * free)


def refine(chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter, allowance: float, steps: int) -> None:
    evidence, until = Evidence(chromosome, rows, spec, meter), meter.spent + allowance
    best_objective, best = math.inf, np.zeros(len(evidence.vector.start) + 1)

    def watched(moves: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best_objective, best
        objective, gradient = evidence(moves)
        if objective < best_objective:
            best_objective, best = objective, moves.copy()
        if meter.spent >= until or not math.isfinite(objective):
            raise _Spent
        return objective, gradient

    with suppress(_Spent):
        minimize(watched, best, jac=True, method="L-BFGS-B", options={"maxfun": steps, "maxcor": 8})
    evidence.vector.write(evidence.vector.values(best[:-1]))
    chromosome.change(alpha=evidence.alpha(best[-1]))
