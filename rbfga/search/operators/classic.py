"""The classic hybrid's operators. They use no gradients."""

from bisect import bisect
from itertools import accumulate

import numpy as np

from rbfga.search.operators import own
from rbfga.search.operators.context import Context
from rbfga.search.state.chromosome import Chromosome, Start
from rbfga.search.state.evaluation import outputs
from rbfga.search.state.task import Task

BLEND = 0.85  # the share of crossovers that blend
SPAN = (-0.9, 0.6)  # how far a child moves towards the other parent
STEPS = (0.003, 1.0)  # the smallest and largest mutation, in standard deviations of the inputs
WEIGHTS = (2.2, 1.6, 0.2)  # of shaking, relocating and widening
RIVALS = 6  # the lightest of this many units is relocated
WIDEN = (0.3, 1.5)  # added to the log radius that would just cover a cluster


def founders(starts: list[Start], count: int, task: Task, rng: np.random.Generator) -> list[Chromosome]:
    """The starts in turn, with their radii widened by various factors, and their repeats shaken a little."""
    traits, spec, population = task.plain_traits(), task.spec, []
    for member in range(count):
        start = starts[member % len(starts)]
        centers = start.centers + (member >= len(starts)) * start.spreads * rng.normal(0, 0.3, start.centers.shape)
        log_radii = start.log_radii(traits.shape) + rng.uniform(*WIDEN)
        population.append(Chromosome.of(centers, log_radii if spec.fixed_radii is None else spec.fixed_radii, traits))
    return population


def tournament(population: list[Chromosome], k: int, rng: np.random.Generator) -> list[Chromosome]:
    """Tournaments of two. The population is sorted, best first."""
    return [population[rank] for rank in (rng.random((2, k)).min(axis=0) * len(population)).astype(int).tolist()]


def mate(first: Chromosome, second: Chromosome, rng: np.random.Generator) -> tuple[Chromosome, Chromosome]:
    """Blend along the line through the parents, which reaches beyond them; or exchange a run of whole units."""
    a, b = first.genes, second.genes
    if rng.random() < BLEND:
        apart = b - a
        a += (SPAN[0] + (SPAN[1] - SPAN[0]) * rng.random()) * apart
        b -= (SPAN[0] + (SPAN[1] - SPAN[0]) * rng.random()) * apart
    else:
        cut = int(rng.random() * len(a))
        a[cut:], b[cut:] = b[cut:], a[cut:].copy()
    return first, second


class Mutator:
    """Applies one mutation to a child, drawn by its weight. The user's are among them."""

    def __init__(self, context: Context) -> None:
        self.context, self.rng = context, context.rng
        listed = [*zip((self.shake, self.relocate, self.widen), WEIGHTS, strict=True), *own.added_mutations(context)]
        self.mutations, self.odds = [mutate for mutate, _ in listed], list(accumulate(weight for _, weight in listed))
        self.leader: Chromosome | None = None

    def __call__(self, child: Chromosome) -> tuple[Chromosome]:
        while not self.mutations[bisect(self.odds, self.odds[-1] * self.rng.random())](child, self.context):
            pass
        return (child,)

    def _step(self) -> float:
        return STEPS[0] * (STEPS[1] / STEPS[0]) ** self.rng.random()

    def shake(self, child: Chromosome, _: Context) -> bool:
        """One unit's centre and radius, by a step of any size from tiny to the data's own."""
        unit = child.genes[int(self.rng.random() * len(child.genes))]
        unit += self.rng.normal(0.0, self._step(), len(unit))
        return True

    def widen(self, child: Chromosome, _: Context) -> bool:
        """Or narrow, all units together: one at a time, a large network would never get there."""
        child.log_radii[...] += self.rng.normal(0.0, self._step() / 3)
        return True

    def relocate(self, child: Chromosome, context: Context) -> bool:
        """Move a unit of little weight near a row that is fitted badly.

        Both are judged on the population's leader, whose units are much the child's, so this costs no solve.
        """
        rng, rows, axes = self.rng, context.rows, child.axes
        if (leader := context.leader()) is not self.leader:
            self.leader, self.credit = leader, np.abs(leader.weights).sum(axis=1).tolist()
            misfit = np.square(rows.targets - outputs(leader, rows)).sum(axis=0)
            self.misfit = np.cumsum(misfit if rows.weights is None else misfit * rows.weights)
        model, *rivals = (rng.random(1 + RIVALS) * child.units).astype(int).tolist()
        unit = child.genes[min(rivals, key=self.credit.__getitem__)]
        row = min(int(self.misfit.searchsorted(self.misfit[-1] * rng.random())), len(rows) - 1)
        unit[axes:] = child.genes[model, axes:] + rng.random() - 0.5
        unit[:axes] = rows.points[:, row] + rng.normal(0, 0.1, axes) * np.exp(unit[axes:])
        return True
