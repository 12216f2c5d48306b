"""A few Gaussians fitted to the targets themselves, in case that is all there is to the data.

The islands' average cannot reveal that, since it has fitted some noise; but so few genes need no held-out rows.
"""

import numpy as np

from rbfga.core.bases import GAUSSIAN
from rbfga.search.finish import front
from rbfga.search.finish.front import Member
from rbfga.search.finish.pruning import resized
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.task import Task


def few_gaussians(task: Task, rng: np.random.Generator, champions: list[Chromosome]) -> list[Member]:
    """Up to the size that Schwarz's criterion favours."""
    spec, rows = task.spec, task.rows
    if not spec.loss.is_squared or spec.basis not in (None, GAUSSIAN) or spec.shape == "fixed":
        return []
    top = min(champions, key=lambda one: (one.traits.basis != GAUSSIAN, one.error)).clone()
    top.change(basis=GAUSSIAN, noisy=False)
    most = min(len(rows) / tuning.FEWEST_ROWS, tuning.MARQUARDT_GENES / 5)
    members = resized(
        top, front.sizes_below(min(most // (2 * top.axes + 1), spec.most_units) + 1), rows, rows, spec, rng
    )
    genes = [member.chromosome.free_genes + member.chromosome.units for member in members]
    scores = [
        len(rows) * np.log(one.error + 1e-300) + count * np.log(len(rows))
        for one, count in zip(members, genes, strict=True)
    ]
    # If the largest is favoured, there is more to the data than a few Gaussians.
    best = int(np.argmin(scores)) if members else 0
    return [member for member, count in zip(members, genes, strict=True) if best and count <= min(genes[best], most)]
