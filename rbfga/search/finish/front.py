"""The front of error against size: a ladder of networks, each pruned from the one above and refined."""

from dataclasses import dataclass

import numpy as np
from deap import tools

from rbfga.core.solve import FINAL_PIVOT
from rbfga.network.model import softmax
from rbfga.search.finish import logistic
from rbfga.search.operators.units import adopt, prune
from rbfga.search.refine import refine
from rbfga.search.state.chromosome import Chromosome, same_fitness
from rbfga.search.state.evaluation import fit_weights, outputs
from rbfga.search.state.meter import Meter, cost, solve_work
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec

SIZES = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072)
FEW_GENES = 120  # too few to overfit, and few enough for second-order steps
RUNG_LENGTH = 4
TOLERANCE = 0.01  # networks whose MSE differs by less than this share cannot be told apart
ROUNDING = 1e-20  # standardised squared errors below this are ties


@dataclass
class Point:
    """A network with its final weights, and what to expect of it on new rows."""

    chromosome: Chromosome
    errors: np.ndarray  # (outputs,): standardised MSE
    mistakes: float = 0.0  # the share misclassified
    losses: np.ndarray | None = None  # the squared error of each held-out row

    @property
    def error(self) -> float:
        return float(self.errors.mean())


@dataclass
class Outcome:
    front: list[Point]
    chosen: Point
    held_rows: np.ndarray  # positions among the task's rows
    held_predictions: np.ndarray  # (outputs, held rows)
    stop_reason: str = ""


def read_out(chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter, held: Rows | None = None) -> None:
    """Give the chromosome its final weights."""
    fit_weights(chromosome, rows, spec.bias, meter, FINAL_PIVOT if chromosome.traits.alpha < 1e-7 else 1e-6)
    if spec.classes:
        logistic.fit(chromosome, rows, meter, held)


def predictions(chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter) -> np.ndarray:
    """Standardised targets, or probabilities, from final weights."""
    scores = outputs(chromosome, rows, meter)
    return softmax(scores, axis=0) if spec.classes else scores


def judged(chromosome: Chromosome, predicted: np.ndarray, rows: Rows) -> Point:
    squares = np.square(predicted - rows.targets)
    # Against probabilities, this is the chance of a mistake beyond what their own best guess would make.
    missed = rows.targets.max(axis=0) - rows.targets[predicted.argmax(axis=0), np.arange(len(rows))]
    return Point(chromosome, rows.mean(squares), float(rows.mean(missed)), squares.mean(axis=0))


def ladder(
    top: Chromosome,
    sizes: list[int],
    rows: Rows,
    judges: Rows,
    spec: Spec,
    meter: Meter,
    rng: np.random.Generator,
    offered: Chromosome | None = None,
) -> list[Point]:
    """Take `top` to each size in turn. Time is shared so that large rungs get more, but small ones get enough."""
    points, chromosome = [], top.clone()
    chromosome.change(alpha=top.traits.alpha if spec.alpha is None else spec.alpha)
    for rung, size in enumerate(sizes):
        if meter.timed and meter.left <= 0:
            break
        shares = np.array(sizes[rung:]) ** 0.8
        fixed = 3 * sum(cost(*solve_work(units, top.axes_in_use, len(rows))) for units in sizes[rung:])
        allowance = (meter.left - fixed) * shares[0] / shares.sum()
        chromosome = chromosome.clone()
        prune(chromosome, chromosome.units - size, rows, spec.bias, meter)
        stages = int(np.ceil(np.log(size / chromosome.units) / np.log(1.8)))
        for stages_left in range(stages, 0, -1):
            count = round(chromosome.units * (size / chromosome.units) ** (1 / stages_left)) - chromosome.units
            adopt(chromosome, max(count, 1), rows, spec.bias, meter, rng, offered)
            if stages_left > 1:
                refine(chromosome, rows, spec, meter, rng, 0.3 * allowance / stages)
        if chromosome.free_genes < min(FEW_GENES, len(rows) / 20):
            chromosome.change(stiffness=0.0)
        refine(chromosome, rows, spec, meter, rng, allowance * (0.75 if stages > 1 else 1), RUNG_LENGTH)
        read_out(chromosome, rows, spec, meter)
        points.append(judged(chromosome, predictions(chromosome, judges, spec, meter), judges))
    return points


def akaike(genes_per_row: float) -> float:
    """The MSE on new rows, as a multiple of the training MSE."""
    return (1 + genes_per_row) / (1 - genes_per_row)


def sizes_below(units: int) -> list[int]:
    return [size for size in reversed(SIZES) if size < units]


def pareto(points: list[Point]) -> list[Point]:
    """Those that no smaller network beats, by size."""
    front = tools.ParetoFront(same_fitness)
    by_fitness = {}
    for point in points:
        point.chromosome.fitness.values = np.nan_to_num(point.error, nan=np.inf), point.chromosome.units
        by_fitness[point.chromosome.fitness.wvalues] = point
    front.update([point.chromosome for point in points])
    return [by_fitness[member.fitness.wvalues] for member in reversed(front)]


def smallest_tied(front: list[Point]) -> Point:
    """The smallest network whose error is within `TOLERANCE` of the best's, and within a paired standard error."""
    best = front[-1]
    for point in front:
        margin = TOLERANCE * best.error
        if point.losses is not None and best.losses is not None:
            margin = min(margin, float(np.std(point.losses - best.losses) / np.sqrt(len(best.losses))))
        if point.error <= best.error + margin + ROUNDING:
            return point
    return best
