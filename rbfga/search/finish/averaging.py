"""Finishing a search whose islands each held out different rows: average them, and compress the average."""

import numpy as np

from rbfga.core.bases import GAUSSIAN
from rbfga.search.evolve.archipelago import Archipelago
from rbfga.search.finish import front
from rbfga.search.finish.distilling import taught_rows
from rbfga.search.finish.front import Outcome, Point
from rbfga.search.finish.rounds import Branch, climb, graduate
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.meter import Meter
from rbfga.search.state.task import Task

GRADUATION_SHARE = 0.25
STUDENT_STIFFNESS = 0.1
PLAIN_SHARE = 0.3
SHARED_BIAS = 0.3  # the share of their error by which all the champions together may be off
ROWS_PER_GENE = 12
MOST_PLAIN_GENES = 180
TOP = 4.0  # the largest network on the front, in typical champions


def compress(archipelago: Archipelago) -> Outcome:
    """Average the islands' champions, and fit networks of every size to that average."""
    task, budget, rng, spec = archipelago.task, archipelago.budget, archipelago.rng, archipelago.task.spec
    islands = [island for island in archipelago.islands if island.hall]
    left = archipelago.reserve if budget.deadline is None else budget.left()
    allowance = budget.each(GRADUATION_SHARE * (1 + spec.classes) * left, len(islands))
    jobs = [
        (island.champion, island.fold, budget.meter(allowance), rng.spawn(1)[0]) for island in islands if island.fold
    ]
    graduates = archipelago.workers.map(graduate, jobs)
    held_rows = np.concatenate([island.fold.held for island in islands if island.fold])
    held_predictions = np.hstack([one.held_predictions for one in graduates])
    champions = [one.chromosome for one in graduates]
    average = front.judged(champions[0], held_predictions, task.rows.take(held_rows))

    meter = budget.meter(left)
    taught, judges = taught_rows(task, champions, meter, rng)

    def distance(chromosome: Chromosome) -> Point:
        return front.judged(chromosome, front.predictions(chromosome, judges, spec, meter), judges)

    points = [distance(champion) for champion in champions]
    typical_distance = np.median([point.error for point in points])
    student, offered = _student(points)
    left = (1 - GRADUATION_SHARE) * left - meter.spent if budget.deadline is None else budget.left()
    plans = _size_plans(student, champions, task)
    each = budget.each(0.95 * left, len(plans))
    branches = [
        Branch(student, sizes, budget.meter(each), rng.spawn(1)[0], None, (taught, judges), offered) for sizes in plans
    ]
    if spec.units is None and (plain := _plain_branch(champions, task, budget.meter(PLAIN_SHARE * each), rng)):
        branches[-1].meter.allowance -= plain.meter.allowance
        branches = [*branches[::-1], plain]  # so that the two share a worker
    climbs = archipelago.workers.map(climb, branches)
    archipelago.journal.evaluations += sum(one.meter.evaluations for one in graduates)
    archipelago.journal.evaluations += sum(meter.evaluations for _, meter in climbs)
    points += [point for rungs, _ in climbs[: len(plans)] for point in rungs]
    # A network's distance from the average adds to the average's own error.
    points = [Point(one.chromosome, one.errors + average.errors, one.mistakes + average.mistakes) for one in points]
    for point in _credible([point for rungs, _ in climbs[len(plans) :] for point in rungs], len(task.rows)):
        # Its training error would not show a spike between the rows.
        if distance(point.chromosome).error < typical_distance + SHARED_BIAS * average.error:
            points.append(point)
    points = front.pareto(points)
    return Outcome(points, front.smallest_tied(points), held_rows, held_predictions)


def _plain_branch(champions: list[Chromosome], task: Task, meter: Meter, rng: np.random.Generator) -> Branch | None:
    """A few Gaussians fitted to the targets themselves, in case that is all there is to the data.

    The average cannot reveal that, since it has fitted some noise, but so few genes need no held-out rows to judge.
    """
    if task.spec.classes or task.spec.basis not in (None, GAUSSIAN) or task.spec.shape == "fixed":
        return None
    top = min(champions, key=lambda one: (one.traits.basis != GAUSSIAN, one.error)).clone()
    top.change(basis=GAUSSIAN, stiffness=0.0)
    most = min(len(task.rows) / ROWS_PER_GENE, MOST_PLAIN_GENES) / (2 * top.axes_in_use + 1)
    sizes = front.sizes_below(min(int(most), task.spec.most_units) + 1)
    return Branch(top, sizes, meter, rng.spawn(1)[0]) if sizes else None


def _credible(points: list[Point], rows: int) -> list[Point]:
    """Networks judged on their training rows, up to the size that Schwarz's criterion favours."""
    genes = np.array([point.chromosome.free_genes + point.chromosome.units for point in points])
    scores = rows * np.log([point.error + 1e-300 for point in points]) + genes * np.log(rows)
    # If the largest is favoured, there is more to the data than a few Gaussians.
    most = min(genes[scores.argmin()], rows / ROWS_PER_GENE) if points and scores.argmin() else 0
    return [
        Point(point.chromosome, point.errors * front.akaike(count / rows))
        for point, count in zip(points, genes, strict=True)
        if count <= most
    ]


def _student(champions: list[Point]) -> tuple[Chromosome, Chromosome]:
    """The champion nearest to the average; and the units that it may take from the others."""
    nearest = min(champions, key=lambda point: point.error)
    student = nearest.chromosome.clone()
    student.anchors, student.error = student.genes.copy(), max(nearest.error, 1e-12)
    student.change(stiffness=STUDENT_STIFFNESS, logistic_ridge=1e-4)
    if student.traits.shape == "aligned":
        student.change(shape="elliptical")
    offered = student.clone()
    for point in champions:
        if point is not nearest and point.chromosome.traits.view.name == student.traits.view.name:
            offered.add(point.chromosome)
    return student, offered


def _size_plans(student: Chromosome, champions: list[Chromosome], task: Task) -> list[list[int]]:
    """Two branches: the largest size, and all the others."""
    if task.spec.units is not None:
        return [[task.spec.units]] * 2
    wanted = min(TOP * np.median([champion.units for champion in champions]), task.spec.most_units, len(task.rows))
    top = max(int(wanted), student.units)
    below = front.sizes_below(int(0.7 * top) + 1)
    return [[top], below] if below else [[top]]
