"""Setting up and running the compiled refiners, a short stretch at a time, so that a budget can stop them."""

import math
from typing import NamedTuple

import numpy as np

from rbfga.core import work
from rbfga.core.bases import Basis
from rbfga.core.kernels.arrays import (
    OWN,
    PRIOR,
    REST,
    STEPS,
    VALUES,
    Descent,
    Genes,
    System,
    Table,
    Units,
    buffers,
    padded,
)
from rbfga.core.kernels.calls import design_flops, flop
from rbfga.core.kernels.loading import activation, module

STRETCH = 0.004  # seconds of work between looks at the meter
BATCH = 256


class Space(NamedTuple):
    """What a refiner may move: flat vectors, laid out as `Genes` without the extra ones."""

    basis: Basis
    shapes: tuple[tuple[int, int], ...]
    start: np.ndarray
    steps: np.ndarray  # a natural step for each gene
    rest: np.ndarray  # the priors' means
    prior: np.ndarray  # and their precisions
    base: np.ndarray  # log radii
    limits: tuple[float, float]


def split(vector: np.ndarray, shapes: tuple[tuple[int, int], ...]) -> list[np.ndarray]:
    parts, at = [], 0
    for rows, columns in shapes:
        parts.append(vector[at : at + rows * columns].reshape(rows, columns))
        at += rows * columns
    return parts


def _descent(space: Space, table: Table, count: int, bias: bool, extra: tuple[int, int], vectors: int) -> Descent:
    dtype, (units, axes), genes = table.values.dtype, space.shapes[0], len(space.start)
    flat = buffers(genes + math.prod(extra), dtype, vectors)[0]
    flat[...] = 0
    flat[[VALUES, STEPS, REST, PRIOR], :genes] = space.start, space.steps, space.rest, space.prior
    values, slopes = (Genes(*split(vector, (*space.shapes, extra))) for vector in flat[:2])
    flat_scales, base = np.zeros((1, padded(units * axes, dtype)), dtype), np.empty((units, axes), dtype)
    scales = flat_scales[0, : base.size].reshape(base.shape)
    base[...], scales[...] = space.base, np.exp(-space.base)
    turned, width = 2 * len(values.turn), 2 * axes + 1 + axes % 2  # products take rows in fours
    features, *rest = buffers(count, dtype, width, units + bias + table.outputs, units, table.outputs, turned)
    features[2 * axes :] = 1
    return Descent(
        flat,
        values,
        slopes,
        base,
        np.array(space.limits, dtype),
        flat_scales,
        Units(scales, np.empty_like(base), values.turn, activation(space.basis, dtype)),
        features,
        *rest,
        np.empty((table.outputs, units + bias), dtype),  # type: ignore[call-arg]
        np.empty((turned, units), dtype),
        np.empty((max(units + bias, len(values.turn)), max(width, table.outputs))),
        np.ones(units, dtype),
    )


def _pass_seconds(space: Space, table: Table, count: int) -> float:
    """Forward and backward over `count` rows."""
    (units, axes), turned = space.shapes[0], space.shapes[3][0]
    flops = design_flops(units, axes) + units * (3 * axes + 5 * turned + 6 * table.outputs) + 4 * turned**2
    return (
        count * flops * flop(table.values.dtype) + 150 * (len(space.start) + units * table.outputs) * work.FLOP + 0.5e-6
    )


def adam(
    space: Space,
    table: Table,
    weights: np.ndarray,
    *,
    weight_step: float,
    error: float | None,
    counted: int,
    ridge: float = 1.0,
    rate: float,
    epochs: float,
    allowance: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Descend `counted` * rows / 2 * log MSE + the priors + ridge |w|^2 / 2, from an MSE of `error`.

    Without an `error`, the first term is the log loss of the outputs' softmax.

    The rate rises quickly, and falls to 0 as the epochs or the allowance run out. Returns genes, weights and MSE.
    """
    kernel, meter, genes, units = module("adam"), work.meter(), len(space.start), len(space.base)
    batch = min(BATCH, padded(table.rows, np.float32))
    descent = _descent(space, table, batch, len(weights) > units, weights.shape, OWN + 2)
    descent.genes.extra[...] = weights
    descent.vectors[STEPS, genes : genes + weights.size] = weight_step
    descent.vectors[PRIOR, genes : genes + units * table.outputs] = ridge
    each, began = (
        _pass_seconds(space, table, batch) + (error is None) * 30 * batch * table.outputs * work.FLOP,
        meter.spent,
    )
    planned, done = int(min(allowance / each, epochs * table.rows / batch)), 0
    stretch, lines = max(1, min(int(STRETCH / each), planned // 4)), (padded(table.rows, np.float32) - batch) // 16
    gain = table.rows / batch * (1 if error is None else counted / table.outputs)
    (momentum, energy), error = kernel.MEMORIES, -1.0 if error is None else max(error, 0.0)
    while (progress := max(done / max(planned, 1), (meter.spent - began) / allowance)) < 1 and done < planned:
        if meter.late:
            break
        taken = np.arange(1, min(stretch, math.ceil((1 - progress) * planned)) + 1)
        along, ages = (progress + taken / (planned + 1)).clip(0, 1), done + taken
        rates = rate * np.minimum(20 * along, 1 - along) * np.sqrt(1 - energy**ages) / (1 - momentum**ages)
        starts = 16 * rng.integers(lines + 1, size=len(taken))
        error = kernel.steps(table.values, starts, batch, rates, descent, error, gain)
        done += len(taken)
        work.charge(len(taken) * each + 25 * work.CALL)
    work.charge(60 * work.CALL, evaluations=math.ceil(done * batch / table.rows))
    return descent.vectors[VALUES, :genes].astype(float), descent.genes.extra.astype(float), error


def lbfgs(
    space: Space,
    table: Table,
    bias: bool,
    *,
    alpha: float,
    alphas: tuple[float, float],
    counted: int,
    occam: float,
    evaluations: int,
    allowance: float,
) -> tuple[np.ndarray, float]:
    """Descend the evidence, with a ridge between `alphas`. Returns the genes and the ridge."""
    kernel, meter, genes, dtype = module("evidence"), work.meter(), len(space.start), table.values.dtype
    count, units = padded(table.rows, dtype), len(space.base)
    size, descent = units + bias, _descent(space, table, count, bias, (1, 1), kernel.VECTORS)
    log_alphas = np.log(np.maximum(alphas, 1e-300))
    descent.vectors[VALUES, genes] = np.clip(math.log(max(alpha, 1e-300)), *log_alphas)
    descent.vectors[STEPS, genes] = alphas[0] < alphas[1]
    descent.vectors[kernel.BEST] = descent.vectors[VALUES]
    evidence = kernel.Evidence(
        float(table.rows),
        float(counted),
        float(occam),
        log_alphas,
        System.of(size, table.outputs),
        np.empty((units, size + table.outputs), dtype),
    )
    state, until = np.zeros(kernel.STATE), meter.spent + allowance
    state[kernel.OBJECTIVE] = math.inf
    each = _pass_seconds(space, table, count) + 3 * size**2 * count * flop(dtype)
    each += size**2 * (2 * size + 200 * (1 + table.outputs)) * work.FLOP
    while evaluations > 0 and meter.spent < until and not meter.late:
        wanted = min(evaluations, math.ceil(min(STRETCH, until - meter.spent) / each))
        made = kernel.steps(table.values, count, wanted, descent, evidence, state)
        work.charge(abs(made) * each + 10 * work.CALL, evaluations=abs(made))
        evaluations = evaluations - made if made > 0 else 0
    work.charge(70 * work.CALL)
    best = descent.vectors[kernel.BEST].astype(float)
    return best[:genes], float(np.clip(math.exp(min(best[genes], 50)), *alphas))


class Projection:
    """A network whose weights follow its genes, for a refiner that takes its own steps."""

    def __init__(self, space: Space, table: Table, bias: bool) -> None:
        self.table, self.count, self.kernels = table, padded(table.rows, float), module("projection")
        (units, axes), size = space.shapes[0], space.shapes[0][0] + bias
        self.descent = descent = _descent(space, table, self.count, bias, (0, 0), OWN)
        self.system, self.values = System.of(size, table.outputs), descent.vectors[VALUES, : len(space.start)]
        self.H, self.residuals, self.weights = descent.H, descent.H[size:, : self.count], descent.readout.T
        flops = self.count * (design_flops(units, axes) + size * (size + 4 * table.outputs))
        self.seconds = (flops + size**2 * (2 * size + 200 * (1 + table.outputs))) * work.FLOP + 10 * work.CALL

    def solve(self, values: np.ndarray, alpha: float) -> tuple[float, float]:
        """The squared error and |w|^2. `H`, `residuals` and `weights` hold until the next call."""
        self.values[:] = values
        work.charge(self.seconds, evaluations=1)
        return self.kernels.project(self.table.values, self.count, alpha, self.descent, self.system)[1:]

    def changes(self, out: np.ndarray) -> None:
        """Of H, at the genes that were last solved for."""
        self.kernels.changes(self.count, self.descent, out)
        work.charge(out.size * 30 * work.FLOP + 5 * work.CALL)
