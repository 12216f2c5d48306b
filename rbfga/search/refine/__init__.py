"""Gradient refinement of a chromosome, written back into its genes."""

import math

import numpy as np

from rbfga.search.refine import adam, evidence, marquardt
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec

MOST_BATCH_ROWS = 3000  # past this, minibatches gain more in a given time than whole passes do
EVIDENCE_STEPS = (18, 72)  # drawn for each child: rough tables favour few, smooth ones many
MARQUARDT_STEPS = (15, 80)  # how many the rows are chosen to allow, and the most
MARQUARDT_GENES = 900


def refine(
    chromosome: Chromosome,
    rows: Rows,
    spec: Spec,
    meter: Meter,
    rng: np.random.Generator,
    allowance: float,
    length: float = 1,
    rival: float = math.inf,
) -> None:
    """Pick the refiner that suits the chromosome and the rows.

    It spends `allowance` at most, and a whole-pass refiner stops after `length` times its usual steps.
    """
    allowance = min(allowance, meter.left)
    if allowance <= 0:
        return
    if not chromosome.traits.stiffness:
        steps = round(MARQUARDT_STEPS[1] * length)
        affordable = marquardt.affordable_rows(chromosome, allowance / MARQUARDT_STEPS[0] * 3)
        if chromosome.free_genes <= MARQUARDT_GENES and affordable >= min(len(rows), 3 * chromosome.free_genes):
            wanted = max(
                marquardt.affordable_rows(chromosome, allowance / MARQUARDT_STEPS[0]), 3 * chromosome.free_genes
            )
            marquardt.refine(chromosome, rows.sample(wanted, rng), spec, meter, allowance, steps, rival)
            return
    if len(rows) <= MOST_BATCH_ROWS or chromosome.error < 1e-4:
        sample = rows.sample(2 * MOST_BATCH_ROWS, rng)
        evidence.refine(
            chromosome, sample, spec, meter, allowance, round(length * math.exp(rng.uniform(*np.log(EVIDENCE_STEPS))))
        )
    else:
        adam.refine(chromosome, rows, spec, meter, rng, allowance)
