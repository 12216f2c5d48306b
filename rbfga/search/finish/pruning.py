"""Finishing a search on one split."""

import copy
from dataclasses import replace
from operator import attrgetter

from rbfga.search.evolve.archipelago import Archipelago
from rbfga.search.finish import front, gaps
from rbfga.search.finish.front import Outcome, Point
from rbfga.search.finish.rounds import LADDER_ROWS, Branch, climb, polished
from rbfga.search.state.chromosome import Chromosome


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
        chosen = front.smallest_tied(points)
        held_predictions = front.predictions(chosen.chromosome, held, spec, meter)
        if not meter.timed:
            meter.allowance = meter.spent + left * (0.4 if spec.units is None else 1)
        filled = task
        if spec.uses("gap-filling") and not spec.classes:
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
