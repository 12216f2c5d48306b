"""Gradient refinement of a chromosome, written back into its genes."""

import math

import numpy as np

from rbfga.core import work
from rbfga.core.losses import LOGISTIC
from rbfga.search.refine import adam, evidence, marquardt
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec


def refine(
    chromosome: Chromosome,
    rows: Rows,
    spec: Spec,
    rng: np.random.Generator,
    allowance: float,
    length: float = 1,
    rival: float = math.inf,
) -> None:
    """Pick the refiner that suits the chromosome and the rows.

    It spends `allowance` at most, and a whole-pass refiner stops after `length` times its usual steps.
    """
    allowance, genes = min(allowance, work.meter().left), chromosome.free_genes
    if allowance <= 0:
        return
    if spec.loss is LOGISTIC:
        adam.refine(chromosome, rows, spec, rng, allowance)
        return
    if not chromosome.traits.noisy and genes <= tuning.MARQUARDT_GENES:
        least, most = tuning.MARQUARDT_STEPS
        affordable = marquardt.affordable_rows(chromosome, allowance / least)
        # Where there is little noise, a sample says as much as all the rows.
        if 3 * affordable >= min(len(rows), 3 * genes if chromosome.error < tuning.PRECISE else len(rows)):
            sample = rows.sample(max(affordable, 3 * genes), rng)
            marquardt.refine(chromosome, sample, spec, allowance, round(most * length), rival)
            return
    if len(rows) <= tuning.WHOLE_PASS_ROWS or chromosome.error < tuning.NOISE_FREE:
        steps = round(length * math.exp(rng.uniform(*np.log(tuning.EVIDENCE_STEPS))))
        evidence.refine(chromosome, rows.sample(tuning.SAMPLE_ROWS, rng), spec, allowance, steps)
    else:
        adam.refine(chromosome, rows, spec, rng, allowance)
