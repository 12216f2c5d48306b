"""Networks of other sizes, each pruned or grown from the last and refined; and finishing a search on one split."""

import copy
import math

import numpy as np

from rbfga.core import work
from rbfga.search.evolve.island import Island
from rbfga.search.evolve.job import Job
from rbfga.search.finish import front
from rbfga.search.finish.front import Member, Outcome
from rbfga.search.operators.units import add_units, prune
from rbfga.search.refine import refine
from rbfga.search.refine.readout import polished, predictions, read_out
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Fold, Spec, Task


def resized(
    top: Chromosome,
    sizes: list[int],
    rows: Rows,
    judges: Rows,
    spec: Spec,
    rng: np.random.Generator,
    offered: Chromosome | None = None,
) -> list[Member]:
    """Take `top` to each size in turn. Time is shared so that large networks get more, but small ones get enough."""
    meter, members, chromosome = work.meter(), [], top
    for position, size in enumerate(sizes):
        if meter.late:
            break
        shares, chromosome = np.array(sizes[position:]) ** 0.8, chromosome.clone()
        until = meter.spent + meter.left * shares[0] / shares.sum()
        prune(chromosome, chromosome.units - size, rows, spec.bias)
        stages = math.ceil(math.log(size / chromosome.units, 1 + tuning.GROWTH[1]))
        for left in range(stages, 0, -1):
            if meter.late and spec.units is None:
                break
            count = round(chromosome.units * (size / chromosome.units) ** (1 / left)) - chromosome.units
            add_units(chromosome, max(count, 1), rows, spec.bias, rng, offered)
            if left > 1:
                refine(chromosome, rows, spec, rng, (until - meter.spent) / 3 / stages)
        if chromosome.free_genes < min(120, tuning.GENES_PER_ROW[1] * len(rows)):  # few enough for second-order steps
            chromosome.change(noisy=False)
        refine(chromosome, rows, spec, rng, 0.85 * (until - meter.spent), length=4)
        read_out(chromosome, rows, spec)
        members.append(front.judged(chromosome, predictions(chromosome, judges, spec), judges))
    return members


def pruned_front(job: Job, island: Island) -> Outcome:
    """Prune the champion to every smaller size, judge all on the shared split, and refit on all the rows."""
    budget, fold, kept = job.budget, island.fold, job.plan.finishing * job.budget.total
    assert fold is not None

    def allowance(share: float, jobs: int) -> list[float]:
        return [budget.each(share * budget.left() if budget.timed else share * kept, jobs)] * jobs

    (members,) = job.map(_judged_champion, [(island.champion, fold)], allowance(0.5, 1))
    if job.plan.sized and (sizes := front.sizes_below(island.champion.units)):
        branches = [(members[0].chromosome, part, fold) for part in (sizes[:3], sizes[3:]) if part]
        members += [one for some in job.map(_smaller, branches, allowance(0.55, len(branches))) for one in some]
    members = front.pareto(members)
    chosen = front.smallest_tied(members)
    held_predictions = predictions(chosen.chromosome, job.task.rows.take(fold.held), job.task.spec)
    others = [member for member in members if member is not chosen]
    shares = [
        budget.left() / budget.workers * 0.8 if budget.timed else allowance(0.45 if job.plan.sized else 1, 1)[0]
    ] * 2
    (chosen.chromosome,), refitted = job.map(
        _refit, [([chosen.chromosome], True), ([one.chromosome for one in others], False)], shares
    )
    for member, chromosome in zip(others, refitted, strict=True):
        member.chromosome = chromosome
    return Outcome(members, chosen, fold.held, held_predictions)


def _judged_champion(task: Task, rng: np.random.Generator, champion: Chromosome, fold: Fold) -> list[Member]:
    champion, held = copy.deepcopy(champion), task.rows.take(fold.held)
    if not task.spec.loss.is_squared:
        read_out(champion, task.rows.take(fold.train), task.spec, held)
    return [front.judged(champion, predictions(champion, held, task.spec), held)]


def _smaller(task: Task, rng: np.random.Generator, top: Chromosome, sizes: list[int], fold: Fold) -> list[Member]:
    rows, judges = task.split(fold, 2 * tuning.AVERAGED_ROWS)
    return resized(top, sizes, rows, judges or rows, task.spec, rng)


def _refit(task: Task, rng: np.random.Generator, chromosomes: list[Chromosome], polish: bool) -> list[Chromosome]:
    if polish:
        return [polished(chromosome, task.rows, task.spec, rng) for chromosome in chromosomes]
    rows = task.rows.head(2 * tuning.AVERAGED_ROWS)
    for chromosome in chromosomes:
        if task.spec.loss.is_squared and not work.meter().late:
            read_out(chromosome, rows, task.spec)
    return chromosomes
