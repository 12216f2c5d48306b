"""Steps of Adam on minibatches. The weights are the descent's extra genes."""

import numpy as np

from rbfga.core.kernels.arrays import GRADIENT, OWN, STEPS, VALUES, Descent
from rbfga.core.kernels.backward import backward, forward, squared_error
from rbfga.core.kernels.compiling import inner, kernel
from rbfga.core.kernels.lanes import exp, lanes, larger, load, sqrt, store, zero
from rbfga.core.kernels.products import NO, START, YES, combine, dots

MOMENTUM, ENERGY = OWN, OWN + 1
MEMORIES = (0.9, 0.99)  # Adam's two betas
ERROR_MEMORY = 0.98
TILT_ROWS = 64  # of a batch: every unit pulls on the tilt, so its gradient needs fewer rows than theirs


@inner
def _softmax_residuals(roots: np.ndarray, start: int, count: int, descent: Descent) -> None:
    """Leaves the probabilities less the targets, weighted, in place of H's targets."""
    H, scores, size = descent.H, descent.residuals, descent.readout.shape[1]
    combine(descent.readout, H, START, count, scores, NO)
    for r in range(0, count, lanes(H)):
        root, top, odds = load(roots, 0, start + r), load(scores, 0, r), zero(H)
        for output in range(1, len(scores)):
            top = larger(top, load(scores, output, r))
        unweigh = 1 / (root + 1e-12)
        for output in range(len(scores)):
            store(scores, output, r, exp((load(scores, output, r) - top) * unweigh))
            odds += load(scores, output, r)
        share = root / odds
        for output in range(len(scores)):
            store(H, size + output, r, load(scores, output, r) * share - load(H, size + output, r))


@kernel
def steps(
    table: np.ndarray, starts: np.ndarray, batch: int, rates: np.ndarray, descent: Descent, error: float, gain: float
) -> float:
    """A step on `batch` rows from each start. The objective is gain / 2 * their squared error / the running MSE.

    Returns that running MSE. With a negative `error` the objective is gain * their log loss instead.
    """
    H, vectors, weights, by_weights = descent.H, descent.vectors, descent.genes.extra, descent.slopes.extra
    (size, outputs), units = weights.shape, len(descent.G)
    for step in range(len(starts)):
        forward(table, starts[step], batch, descent)
        for j in range(size):
            for output in range(outputs):
                descent.readout[output, j] = weights[j, output]
        if error < 0:
            _softmax_residuals(table[descent.base.shape[1] :], starts[step], batch, descent)
        else:
            error += (1 - ERROR_MEMORY) * (squared_error(batch, descent) / (batch * outputs) - error)
        pulls, pull = H[size:], gain if error < 0 else gain / (error + 1e-12)
        for output in range(outputs):
            for r in range(0, batch, lanes(H)):
                store(pulls, output, r, load(pulls, output, r) * pull)
        dots(H[:size], pulls, START, batch, descent.sums, NO, NO)
        for j in range(size):
            for output in range(outputs):
                by_weights[j, output] = descent.sums[j, output]
        if outputs == 1:  # the pull on a unit at a row is then a product, and needs no pass over G
            for r in range(0, batch, lanes(H)):
                store(descent.features, 2 * descent.base.shape[1], r, load(pulls, 0, r))
            for j in range(units):
                descent.gains[j] = weights[j, 0]
        else:
            combine(weights[:units], pulls, START, batch, descent.G, YES)
        backward(table, starts[step], batch, min(batch, TILT_ROWS), descent)
        for at in range(0, vectors.shape[1], lanes(vectors)):
            slope = load(vectors, GRADIENT, at)
            momentum = MEMORIES[0] * load(vectors, MOMENTUM, at) + (1 - MEMORIES[0]) * slope + 1e-20
            energy = MEMORIES[1] * load(vectors, ENERGY, at) + (1 - MEMORIES[1]) * (slope * slope + 1e-18)
            store(vectors, MOMENTUM, at, momentum)
            store(vectors, ENERGY, at, energy)
            move = rates[step] * load(vectors, STEPS, at) * momentum / sqrt(energy)
            store(vectors, VALUES, at, load(vectors, VALUES, at) - move)
    return error
