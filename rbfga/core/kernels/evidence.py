"""L-BFGS on the marginal likelihood of the weights. The log of the ridge is the descent's extra gene.

With Q = |y - Hw|^2 + alpha |w|^2, for n rows, m units and k independent outputs, the objective is

    (k n / 2) log Q + occam (k / 2) (log det(H'H + alpha I) - m log alpha) + the genes' priors.
"""

import math
from typing import NamedTuple

import numpy as np

from rbfga.core.kernels.arrays import GRADIENT, OWN, STEPS, VALUES, Descent, System
from rbfga.core.kernels.backward import backward
from rbfga.core.kernels.compiling import inner, kernel
from rbfga.core.kernels.lanes import lanes, load, store, total, zero
from rbfga.core.kernels.products import START, YES, combine
from rbfga.core.kernels.projection import project

PAIRS = 8  # of moves and changes of the gradient that L-BFGS remembers
BEST, BEST_SLOPE, SLOPE, DIRECTION, MOVES = range(OWN, OWN + 5)
CHANGES = MOVES + PAIRS
VECTORS = CHANGES + PAIRS
# Places in the state. After them come each pair's curvature, and scratch space.
OBJECTIVE, LENGTH, DESCENT, KEPT, CURVATURES = range(5)
STATE = CURVATURES + 2 * PAIRS


class Evidence(NamedTuple):
    rows: float
    counted: float  # k
    occam: float
    log_alphas: np.ndarray  # the ridge's limits
    system: System
    mixer: np.ndarray  # (units, units + bias + outputs)


@inner
def _objective(table: np.ndarray, count: int, descent: Descent, evidence: Evidence) -> float:
    H, inverse, mixer, readout = descent.H, evidence.system.inverse, evidence.mixer, descent.readout
    (outputs, size), units, wanted = readout.shape, len(descent.G), descent.genes.extra[0, 0]
    log_alpha = min(max(wanted, evidence.log_alphas[0]), evidence.log_alphas[1])
    alpha = math.exp(log_alpha)
    log_root, squares, norm = project(table, count, alpha, descent, evidence.system)
    if not log_root < math.inf:
        return math.inf
    misfit, trace = squares + alpha * norm + 1e-30, 0.0
    gain, occam = evidence.counted * evidence.rows / misfit, evidence.occam * evidence.counted
    for j in range(units):
        trace += inverse[j, j]
        for other in range(size):
            mixer[j, other] = occam * inverse[max(j, other), min(j, other)]
        for output in range(outputs):
            mixer[j, size + output] = gain * readout[output, j]
    combine(mixer, H, START, count, descent.G, YES)
    by_alpha = gain * alpha * norm / 2 + occam / 2 * (alpha * trace - units)
    descent.slopes.extra[0, 0] = by_alpha if (wanted - log_alpha) * by_alpha >= 0 else 0.0
    fit = evidence.counted * evidence.rows / 2 * math.log(misfit) + occam * (log_root - units / 2 * log_alpha)
    return fit + backward(table, START, count, count, descent)


@inner
def _dot(vectors: np.ndarray, first: int, second: int) -> float:
    running = zero(vectors)
    for at in range(0, vectors.shape[1], lanes(vectors)):
        running += load(vectors, first, at) * load(vectors, second, at)
    return total(running) * 1.0


@inner
def _blend(vectors: np.ndarray, target: int, a: float, first: int, b: float, second: int) -> None:
    for at in range(0, vectors.shape[1], lanes(vectors)):
        store(vectors, target, at, a * load(vectors, first, at) + b * load(vectors, second, at))


@inner
def _turn(vectors: np.ndarray, state: np.ndarray) -> None:
    """Remember the step just taken, and find the next direction by Nocedal's two loops."""
    kept = int(state[KEPT])
    if state[LENGTH] > 0:
        _blend(vectors, BEST_SLOPE, 1.0, SLOPE, -1.0, BEST_SLOPE)
        curvature = state[LENGTH] * _dot(vectors, DIRECTION, BEST_SLOPE)
        if curvature > 1e-10:
            _blend(vectors, MOVES + kept % PAIRS, state[LENGTH], DIRECTION, 0.0, DIRECTION)
            _blend(vectors, CHANGES + kept % PAIRS, 1.0, BEST_SLOPE, 0.0, BEST_SLOPE)
            state[CURVATURES + kept % PAIRS] = curvature
            state[KEPT] = kept = kept + 1
    _blend(vectors, BEST_SLOPE, 1.0, SLOPE, 0.0, SLOPE)
    _blend(vectors, DIRECTION, -1.0, SLOPE, 0.0, SLOPE)
    oldest = max(kept - PAIRS, 0)
    for age in range(kept - 1, oldest - 1, -1):
        pair = age % PAIRS
        state[CURVATURES + PAIRS + pair] = share = _dot(vectors, MOVES + pair, DIRECTION) / state[CURVATURES + pair]
        _blend(vectors, DIRECTION, 1.0, DIRECTION, -share, CHANGES + pair)
    if kept:
        pair = (kept - 1) % PAIRS
        scale = state[CURVATURES + pair] / _dot(vectors, CHANGES + pair, CHANGES + pair)
    else:
        scale = 1 / math.sqrt(_dot(vectors, SLOPE, SLOPE) + 1e-30)
    _blend(vectors, DIRECTION, scale, DIRECTION, 0.0, DIRECTION)
    for age in range(oldest, kept):
        pair = age % PAIRS
        share = state[CURVATURES + PAIRS + pair] - _dot(vectors, CHANGES + pair, DIRECTION) / state[CURVATURES + pair]
        _blend(vectors, DIRECTION, 1.0, DIRECTION, share, MOVES + pair)
    state[DESCENT], state[LENGTH] = _dot(vectors, SLOPE, DIRECTION), 1.0


@kernel
def steps(
    table: np.ndarray, count: int, evaluations: int, descent: Descent, evidence: Evidence, state: np.ndarray
) -> int:
    """Go on for that many evaluations. Returns how many were made: negated, if there is nothing more to gain.

    The state starts as zeros with an infinite objective. The best values so far are the vector `BEST`.
    """
    vectors = descent.vectors
    for made in range(1, evaluations + 1):
        objective = _objective(table, count, descent, evidence)
        expected = state[LENGTH] * state[DESCENT]
        if objective < state[OBJECTIVE] + 1e-4 * expected:  # Armijo's test
            state[OBJECTIVE] = objective
            for at in range(0, vectors.shape[1], lanes(vectors)):
                store(vectors, BEST, at, load(vectors, VALUES, at))
                store(vectors, SLOPE, at, load(vectors, GRADIENT, at) * load(vectors, STEPS, at))
            _turn(vectors, state)
        else:
            parabola = -expected / (2 * (objective - state[OBJECTIVE] - expected))
            state[LENGTH] *= min(parabola, 0.5) if parabola > 0.1 else 0.1
        if not -state[LENGTH] * state[DESCENT] > 1e-4:
            return -made
        for at in range(0, vectors.shape[1], lanes(vectors)):
            move = state[LENGTH] * load(vectors, STEPS, at) * load(vectors, DIRECTION, at)
            store(vectors, VALUES, at, load(vectors, BEST, at) + move)
    return evaluations
