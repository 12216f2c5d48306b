"""The jobs that workers run. Nothing here may import scikit-learn: a worker would wait a second for it."""

import copy
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rbfga.search.evolve.island import Generation, Island
from rbfga.search.finish.front import Point, ladder, predictions, read_out
from rbfga.search.refine import refine
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Fold, Task

LADDER_ROWS = 120_000
STUDENT_RIDGE = 0.2  # of its champion's


def evolve_round(task: Task, job: tuple[Island, float]) -> tuple[Island, list[Generation]]:
    """Each generation's `moment` comes back as a share of the job's time."""
    island, until = job
    began = time.perf_counter()
    log = list(island.evolve(task, until))
    lasted = time.perf_counter() - began
    return island, [generation._replace(moment=(generation.moment - began) / lasted) for generation in log]


class Graduate(NamedTuple):
    chromosome: Chromosome  # with final weights, from all the rows
    held_predictions: np.ndarray  # made before it saw those rows
    meter: Meter


def graduate(task: Task, job: tuple[Chromosome, Fold, Meter, np.random.Generator]) -> Graduate:
    """Predict a champion's held-out rows, and then let it learn from them too."""
    champion, fold, meter, rng = job
    with meter, np.errstate(all="ignore"):
        (train, held), chromosome = task.split(fold), copy.deepcopy(champion)
        assert held is not None
        if task.spec.classes:
            read_out(chromosome, train, task.spec, meter, held)
        held_predictions = predictions(chromosome, held, task.spec, meter)
        chromosome = polished(chromosome, task, meter, rng)
    return Graduate(chromosome, held_predictions, meter)


def polished(chromosome: Chromosome, task: Task, meter: Meter, rng: np.random.Generator) -> Chromosome:
    """Refined on all the rows, if that lowers its error there; with final weights."""
    rough, smooth = chromosome.clone(), chromosome.clone()
    fit_weights(rough, task.rows, task.spec.bias, meter)
    smooth.error = rough.error
    refine(smooth, task.rows, task.spec, meter, rng, 0.7 * meter.left, length=1.5 if smooth.traits.stiffness else 0.6)
    read_out(smooth, task.rows, task.spec, meter)
    if smooth.error <= rough.error:
        return smooth
    read_out(rough, task.rows, task.spec, meter)
    return rough


class Branch(NamedTuple):
    """One part of the front. Without `rows`, it is fitted and judged on the fold, or else on all the rows."""

    top: Chromosome
    sizes: list[int]
    meter: Meter
    rng: np.random.Generator
    fold: Fold | None = None
    rows: tuple[Rows, Rows] | None = None
    offered: Chromosome | None = None


def climb(task: Task, branch: Branch) -> tuple[list[Point], Meter]:
    with branch.meter, np.errstate(all="ignore"):
        rows, judges = branch.rows or task.split(branch.fold, LADDER_ROWS)
        judges = judges or rows
        spec = task.spec
        if branch.rows and spec.alpha is None:
            # The average is free of noise, so its own ridge would shrink until the network could spike between rows.
            spec = replace(spec, alpha=STUDENT_RIDGE * branch.top.traits.alpha)
        points = ladder(branch.top, branch.sizes, rows, judges, spec, branch.meter, branch.rng, branch.offered)
    return points, branch.meter
