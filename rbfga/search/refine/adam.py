"""Adam on minibatches in single precision. It moves weights too: a classifier keeps them, a solve replaces others."""

import numpy as np

from rbfga.core import work
from rbfga.core.kernels import descents
from rbfga.core.kernels.preparing import SINGLE
from rbfga.core.losses import LOGISTIC
from rbfga.search.refine import vector
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, least_single_ridge
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec


def refine(chromosome: Chromosome, rows: Rows, spec: Spec, rng: np.random.Generator, allowance: float) -> None:
    meter, start, (first, last) = work.meter(), chromosome.clone(), tuning.ADAM_RIDGES
    until, sample = (
        meter.spent + allowance,
        rows if len(rows) < 4 * tuning.SAMPLE_ROWS else rows.head(2 * tuning.SAMPLE_ROWS),
    )
    start.change(alpha=max(first * chromosome.error, least_single_ridge(start, sample)), noisy=True)
    fit_weights(start, sample, spec.bias)
    if meter.spent >= until:
        return
    traits, logistic = chromosome.traits, spec.loss is LOGISTIC
    # Labels say less than numbers do, and the more they overlap, the likelier that a gain is luck.
    luck = start.error * min(1, tuning.FEW_ROWS / len(rows))
    firmness = 1 + (luck / tuning.OVERLAP) ** 4 if logistic else 1
    space = vector.space_of(chromosome, tuning.ADAM_PRIOR * traits.prior * (traits.noisy or logistic) * firmness)
    values, weights, error = descents.adam(
        space,
        rows.table(chromosome.traits.input_map, SINGLE),
        start.weights * (spec.loss.sharpness if logistic else 1),
        weight_step=tuning.STEPS[1] * (spec.loss.sharpness if logistic else 1),
        error=None if logistic else start.error,
        ridge=traits.readout_ridge if logistic else 1.0,
        counted=spec.loss.independent(len(rows.targets)),
        rate=tuning.ADAM_RATE,
        epochs=tuning.ADAM_EPOCHS,
        allowance=max(until - meter.spent, 1e-9),
        rng=rng,
    )
    vector.write(chromosome, space, values)
    if logistic:
        chromosome.descended = weights if np.isfinite(weights).all() else None
    elif spec.alpha is None and np.isfinite(weights).all():
        # The ridge under which weights of the size that Adam found are typical.
        chromosome.change(alpha=last * float(error / (np.square(weights[: chromosome.units]).mean() + 1e-3)) + 1e-9)
