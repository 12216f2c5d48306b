"""A chromosome's fitness: its error in the target's squared units, and its size."""

import math

import numpy as np

from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, mean_squared_errors, outputs
from rbfga.search.state.plan import Plan
from rbfga.search.state.task import Split, Task


def evaluate(task: Task, split: Split, plan: Plan, chromosome: Chromosome) -> tuple[float, int]:
    (train, held), own_fitness = split, task.spec.search.fitness
    fit_weights(chromosome, train, task.spec.bias)
    if own_fitness is not None:
        rows = held or train
        predicted = task.in_user_units(outputs(chromosome, rows))
        error = float(np.ravel(own_fitness(task.in_user_units(rows.targets), predicted))[0])
    elif held is None:
        error = chromosome.error * task.error_unit
    else:
        error = float(mean_squared_errors(outputs(chromosome, held), held).mean())
        share = tuning.HELD_OUT_SHARE[plan.few_genes and error < tuning.PRECISE]
        error = share * error + (1 - share) * chromosome.error
        # The noisier and the fewer the rows, the likelier that a unit's gain is luck.
        luck = math.sqrt(min(error, 1) * min(tuning.FEW_ROWS / len(train), 1))
        error *= (1 + tuning.PARSIMONY * luck * chromosome.units / len(train)) * task.error_unit
        if plan.averaged and chromosome.tilt is not None:
            error *= 1 + min(tuning.TILT_COST[0] * chromosome.tilt.size / len(train), tuning.TILT_COST[1])
    # DEAP ranks NaN above every number.
    return math.inf if math.isnan(error) else error, len(chromosome.genes)
