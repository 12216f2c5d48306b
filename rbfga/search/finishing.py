"""From evolved islands to a front of networks, and the one to use."""

import copy
from dataclasses import dataclass

import numpy as np

from rbfga.search import front
from rbfga.search.archipelago import Archipelago
from rbfga.search.chromosome import Chromosome
from rbfga.search.front import Point
from rbfga.search.rounds import Branch, climb, graduate, polished
from rbfga.search.task import Task
from rbfga.search.teacher import taught_rows

TOLERANCE = 0.02  # in MSE: about 1% in RMSE
GRADUATION_SHARE = 0.25
STUDENT_STIFFNESS = 0.1
TOP = 4.0


@dataclass
class Outcome:
    front: list[Point]
    chosen: Point
    held_rows: np.ndarray  # positions among the task's rows
    held_predictions: np.ndarray  # (outputs, held rows)
    stop_reason: str = ""
    distilled: bool = False  # whether the weights were fitted to the islands' average, not to the targets


def compress(archipelago: Archipelago) -> Outcome:
    """Average the islands' champions, and fit networks of every size to that average."""
    task, budget, rng, spec = archipelago.task, archipelago.budget, archipelago.rng, archipelago.task.spec
    islands = [island for island in archipelago.islands if island.hall and island.fold]
    left = archipelago.reserve if budget.deadline is None else budget.left()
    allowance = budget.each(GRADUATION_SHARE * (1 + spec.classes) * left, len(islands))
    jobs = [(island.champion, island.fold, budget.meter(allowance), rng.spawn(1)[0]) for island in islands]
    graduates = archipelago.workers.map(graduate, jobs)
    held_rows = np.concatenate([island.fold.held for island in islands if island.fold])
    held_predictions = np.hstack([one.held_predictions for one in graduates])
    champions = [one.chromosome for one in graduates]
    average = front.judged(champions[0], held_predictions, task.rows.take(held_rows))

    meter = budget.meter(left)
    taught, judges = taught_rows(task, champions, meter, rng)
    distances = [front.judged(one, front.predictions(one, judges, spec, meter), judges).error for one in champions]
    student = champions[int(np.argmin(distances))].clone()
    student.anchors, student.error = student.genes.copy(), max(min(distances), 1e-12)
    student.change(stiffness=STUDENT_STIFFNESS, logistic_ridge=1e-4)
    if student.traits.shape == "aligned":
        student.change(shape="elliptical")
    offered = student.clone()
    for champion in champions:
        if champion.traits.view.name == student.traits.view.name:
            offered.add(champion)

    left = (1 - GRADUATION_SHARE) * left - meter.spent if budget.deadline is None else budget.left()
    plans = _size_plans(student, champions, task)
    branches = [
        Branch(
            student,
            sizes,
            budget.meter(budget.each(0.95 * left, len(plans))),
            rng.spawn(1)[0],
            None,
            (taught, judges),
            offered,
        )
        for sizes in plans
    ]
    climbs = archipelago.workers.map(climb, branches)
    archipelago.journal.evaluations += sum(one.meter.evaluations for one in graduates)
    archipelago.journal.evaluations += sum(meter.evaluations for _, meter in climbs)
    points = [front.judged(one, front.predictions(one, judges, spec, meter), judges) for one in champions]
    points += [point for rungs, _ in climbs for point in rungs]
    for point in points:
        # A network's distance from the average adds to the average's own error.
        point.errors, point.mistakes, point.losses = (
            point.errors + average.errors,
            point.mistakes + average.mistakes,
            None,
        )
    points = front.pareto(points)
    global DEBUG
    DEBUG = champions, points, average, distances
    return Outcome(points, front.smallest_tied(points, TOLERANCE), held_rows, held_predictions, distilled=True)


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
        chosen.chromosome = polished(chosen.chromosome, task, meter, rng)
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
