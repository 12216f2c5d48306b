"""From evolved islands to a front of networks, and the one to use."""

import copy
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from rbfga.search import front, gaps
from rbfga.search.archipelago import Archipelago
from rbfga.search.chromosome import Chromosome
from rbfga.search.front import Point
from rbfga.search.rounds import LADDER_ROWS, Branch, climb, graduate, polished
from rbfga.search.task import Task
from rbfga.search.teacher import taught_rows

TOLERANCE = 0.012  # networks whose MSE differs by less than this share cannot be told apart
GRADUATION_SHARE = 0.25
STUDENT_STIFFNESS = 0.1
TOP = 4.0  # the largest network on the front, in typical champions


@dataclass
class Outcome:
    front: list[Point]
    chosen: Point
    held_rows: np.ndarray  # positions among the task's rows
    held_predictions: np.ndarray  # (outputs, held rows)
    stop_reason: str = ""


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
    points = [front.judged(one, front.predictions(one, judges, spec, meter), judges) for one in champions]
    student, offered = _student(points)
    left = (1 - GRADUATION_SHARE) * left - meter.spent if budget.deadline is None else budget.left()
    plans = _size_plans(student, champions, task)
    each = budget.each(0.95 * left, len(plans))
    branches = [
        Branch(student, sizes, budget.meter(each), rng.spawn(1)[0], None, (taught, judges), offered) for sizes in plans
    ]
    climbs = archipelago.workers.map(climb, branches)
    archipelago.journal.evaluations += sum(one.meter.evaluations for one in graduates)
    archipelago.journal.evaluations += sum(meter.evaluations for _, meter in climbs)
    points += [point for rungs, _ in climbs for point in rungs]
    # A network's distance from the average adds to the average's own error.
    points = [Point(one.chromosome, one.errors + average.errors, one.mistakes + average.mistakes) for one in points]
    points = front.pareto(points)
    return Outcome(points, front.smallest_tied(points, TOLERANCE), held_rows, held_predictions)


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


def descend(archipelago: Archipelago) -> Outcome:
    """Prune the champion to every smaller size, judge all on the shared split, and refit on all the rows."""
    task, budget, rng, spec = archipelago.task, archipelago.budget, archipelago.rng, archipelago.task.spec
    island = archipelago.best()
    left = archipelago.reserve if budget.deadline is None else budget.left()
    meter = budget.meter(left)
    (train, held), champion = task.split(island.fold), copy.deepcopy(island.champion)
    assert held is not None and island.fold is not None
    with meter:
        front.read_out(champion, train, spec, meter, held)
        points = [front.judged(champion, front.predictions(champion, held, spec, meter), held)]
        if spec.units is None:
            points += _smaller(archipelago, champion, 0.55 * meter.left)
        points = front.pareto(points)
        chosen = front.smallest_tied(points, TOLERANCE)
        held_predictions = front.predictions(chosen.chromosome, held, spec, meter)
        if not meter.timed:
            meter.allowance = meter.spent + left * (0.4 if spec.units is None else 1)
        filled = replace(task, rows=gaps.filled(task.rows, train, held, chosen.error, meter, rng))
        rivals = [elder for elder in island.elders if filled.rows is not task.rows and spec.units is not None]
        chosen.chromosome = polished(chosen.chromosome, filled, meter, rng)
        # The filled rows are a better judge than the held-out ones were.
        for rival in rivals:
            if meter.left > 0 and rival.fitness != island.champion.fitness:
                chosen.chromosome = min(chosen.chromosome, polished(rival, filled, meter, rng), key=attrgetter("error"))
        for point in points:
            if point is not chosen and not spec.classes and not (meter.timed and meter.left < 0):
                front.read_out(point.chromosome, task.rows.head(LADDER_ROWS), spec, meter)
    archipelago.journal.evaluations += meter.evaluations
    return Outcome(points, chosen, island.fold.held, held_predictions)


def _smaller(archipelago: Archipelago, champion: Chromosome, allowance: float) -> list[Point]:
    """Where an island's own front has a better network of a middling size, the ladder's second branch starts there."""
    budget, island = archipelago.budget, archipelago.best()
    sizes = front.sizes_below(champion.units)
    upper = [size for size in sizes if size > champion.units / 3]
    lower = sizes[len(upper) :]
    middling = [member for member in island.front if lower and lower[0] <= member.units <= 2 * lower[0]]
    starts = [(champion, upper), (middling[0].clone() if middling else champion, lower)]
    each = budget.each(allowance * budget.workers if budget.deadline else allowance, 2)
    branches = [
        Branch(top, part, budget.meter(each), archipelago.rng.spawn(1)[0], island.fold) for top, part in starts if part
    ]
    climbs = archipelago.workers.map(climb, branches)
    archipelago.journal.evaluations += sum(meter.evaluations for _, meter in climbs)
    return [point for rungs, _ in climbs for point in rungs]
