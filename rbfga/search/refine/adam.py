"""Adam on minibatches in single precision, for many rows. It moves weights too, which the next solve replaces."""

import math

import numpy as np

from rbfga.core import design
from rbfga.search.refine.vector import Vector
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, tilted
from rbfga.search.state.meter import Meter, cost
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec

BATCH = 256
RATE = 0.03
WEIGHT_STEP = 0.3
START_RIDGE = 10.0  # times the error: large weights that cancel would not survive noisy steps
SOLVED_ROWS = 20_000
MOST_EPOCHS = 150
PRIOR = 0.15  # the noise of minibatches does part of the priors' work
RIDGE = 0.3


def refine(
    chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter, rng: np.random.Generator, allowance: float
) -> None:
    until, units, basis = meter.spent + allowance, chromosome.units, chromosome.traits.basis
    start = chromosome.clone()
    start.change(alpha=START_RIDGE * chromosome.error + 1e-6)
    fit_weights(start, rows.head(SOLVED_ROWS), spec.bias, meter)
    vector, error = Vector(chromosome), start.error + 1e-12
    genes, outputs, width = len(vector.start), len(rows.targets), 2 * chromosome.axes_in_use + 1
    products = width * (2 if chromosome.traits.tilt is None else 3) + 3 * outputs + 10
    work = BATCH * units * products, 2.2 * BATCH * units + 26 * genes, 42 if chromosome.traits.tilt is None else 50
    count = int(min((until - meter.spent) / cost(*work), MOST_EPOCHS * len(rows) / BATCH))
    if count < 10:
        return

    order = rng.permutation(len(rows))[: count * BATCH]
    table = np.vstack([rows.features(chromosome.traits)[:, order], rows.targets[:, order]], dtype=np.float32)
    shares = None if rows.weights is None else rows.weights[order].astype(np.float32)
    values = np.r_[vector.start, start.weights.ravel()]
    steps = np.r_[vector.steps, np.full(start.weights.size, WEIGHT_STEP)]
    weights = values[genes:].reshape(start.weights.shape)
    momentum, energy, gradient = np.zeros((3, len(values)))
    by_weights = gradient[genes:].reshape(weights.shape)
    block = np.ones((len(weights), BATCH), np.float32)
    evidence = (1 if spec.classes else outputs) * len(rows) / (BATCH * outputs)
    began = meter.spent
    for step, first in enumerate(rng.integers(len(order) - BATCH + 1, size=count).tolist(), 1):
        progress = max(step / (count + 1), (meter.spent - began) / (until - began))
        if progress >= 1:
            break
        batch = table[:, first : first + BATCH]
        point = vector.point(values[:genes])
        features = tilted(batch[:width], None if point.tilt is None else point.tilt.astype(np.float32))
        phi = design.activations(design.fold(point.K, basis).astype(np.float32), features, basis, block[:units])
        single = weights.astype(np.float32)
        residuals = single.T @ block - batch[width:]
        pull = residuals if shares is None else residuals * shares[first : first + BATCH]
        error += 0.02 * (float(np.vdot(pull, residuals)) / residuals.size - error)
        pull *= evidence / (error + 1e-12)
        factor, slope = basis.slope(phi)
        single *= factor
        by_s = single[:units] * pull if outputs == 1 else single[:units] @ pull
        by_s *= slope
        gradient[:genes] = vector.gradient(point, by_s, features, batch)
        gradient[:genes] += PRIOR * vector.penalty(values[:genes])[1]
        by_weights[...] = block @ pull.T
        by_weights[:units] += weights[:units]

        momentum += 0.1 * (gradient - momentum)
        energy += 0.01 * (gradient * gradient - energy)
        rate = RATE * min(20 * progress, 1 - progress) * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        values -= rate * steps * momentum / (np.sqrt(energy) + 1e-9)
        meter.charge(*work)
    meter.charge(evaluations=math.ceil(step * BATCH / len(rows)))
    vector.write(values[:genes])
    if spec.alpha is None and np.isfinite(weights).all():
        # The ridge under which weights of the size that Adam found are typical.
        chromosome.change(alpha=float(error / (np.square(weights[:units]).mean() + 1e-3)) * RIDGE + 1e-9)
