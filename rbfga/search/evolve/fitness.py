"""A chromosome's fitness: its error in the target's squared units, and its size."""

import math

import numpy as np

from rbfga.core.losses import LOGISTIC, Loss
from rbfga.search.refine.readout import predictions, read_out
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, outputs
from rbfga.search.state.plan import Plan
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Split, Task


def _mean_loss(chromosome: Chromosome, rows: Rows, loss: Loss) -> float:
    """Scaled so that the squared loss gives the MSE."""
    return (
        2 * float(rows.mean(loss.value(outputs(chromosome, rows), rows.targets))) / loss.independent(len(rows.targets))
    )


def evaluate(task: Task, split: Split, plan: Plan, chromosome: Chromosome) -> tuple[float, int]:
    (train, held), own_fitness = split, task.spec.search.fitness
    spec, loss = task.spec, task.spec.loss
    if loss.is_squared or (held is None and loss is LOGISTIC):
        fit_weights(chromosome, train, spec.bias)
    else:
        read_out(chromosome, train, spec)
    if own_fitness is not None:
        rows = held or train
        predicted = task.in_user_units(predictions(chromosome, rows, spec) if held else outputs(chromosome, rows))
        error = float(np.ravel(own_fitness(task.in_user_units(rows.targets), predicted))[0])
    elif held is None:
        error = chromosome.error if loss.is_squared or loss is LOGISTIC else _mean_loss(chromosome, train, loss)
        error *= task.error_unit
    else:
        error, fitted = (
            _mean_loss(chromosome, held, loss),
            chromosome.error if loss.is_squared else _mean_loss(chromosome, train, loss),
        )
        share = tuning.HELD_OUT_SHARE[plan.few_genes and error < tuning.PRECISE]
        error = share * error + (1 - share) * fitted
        # The noisier and the fewer the rows, the likelier that a unit's gain is luck.
        luck = math.sqrt(min(abs(error), 1) * min(tuning.FEW_ROWS / len(train), 1))
        error *= (
            1 + tuning.PARSIMONY * (1 / 5 if loss is LOGISTIC else 1) * luck * chromosome.units / len(train)
        ) * task.error_unit
        if plan.averaged and chromosome.tilt is not None and loss.is_squared:
            error *= 1 + min(tuning.TILT_COST[0] * chromosome.tilt.size / len(train), tuning.TILT_COST[1])
    # DEAP ranks NaN above every number.
    return math.inf if math.isnan(error) else error, len(chromosome.genes)
