"""The classic hybrid's operators. They know nothing of the data, and use no gradients."""

import numpy as np

from rbfga.search.state.chromosome import Chromosome, Start
from rbfga.search.state.task import Task

BLEND = 0.85  # the share of crossovers that blend
SPAN = (-0.9, 0.6)  # how far a child moves towards the other parent
STEPS = (0.003, 1.0)  # the smallest and largest mutation, in standard deviations of the inputs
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


def mutate(child: Chromosome, rng: np.random.Generator) -> tuple[Chromosome]:
    """Shake one unit's centre and radius, by a step of any size from tiny to the data's own."""
    unit = child.genes[int(rng.random() * len(child.genes))]
    unit += rng.normal(0.0, STEPS[0] * (STEPS[1] / STEPS[0]) ** rng.random(), len(unit))
    return (child,)
