"""The front of error against size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from deap import tools

from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome, same_fitness
from rbfga.search.state.evaluation import outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task

SIZES = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072)


@dataclass
class Member:
    """A network with its final weights, and what to expect of it on new rows."""

    chromosome: Chromosome
    errors: np.ndarray  # (outputs,): standardised MSE
    mistakes: float = 0.0  # the share misclassified
    losses: np.ndarray | None = None  # the squared error of each held-out row
    predicted: np.ndarray | None = None  # (outputs, held rows), unless it is a large student of the islands' average
    partners: tuple[Chromosome, ...] = ()  # whose outputs add to the chromosome's

    @property
    def chromosomes(self) -> tuple[Chromosome, ...]:
        return self.chromosome, *self.partners

    @property
    def units(self) -> int:
        return sum(one.units for one in self.chromosomes)

    def outputs(self, rows: Rows) -> np.ndarray:
        return np.sum([outputs(one, rows) for one in self.chromosomes], axis=0)

    @property
    def error(self) -> float:
        return float(self.errors.mean())


@dataclass
class Outcome:
    front: list[Member]
    chosen: Member
    held_rows: np.ndarray  # positions among the task's rows
    held_predictions: np.ndarray  # (outputs, held rows)
    stop_reason: str = ""

    def own_predictions(self, task: Task) -> Iterator[np.ndarray]:
        """Each member's, for the held-out rows.

        Large students learned from an average that had seen every row. Theirs take back their share, by size, of what
        the one that stands for the average gained from that.
        """
        rows, loss, gain = task.rows.take(self.held_rows), task.spec.loss, None
        like = self.chosen if self.chosen.predicted is None else self.front[-1]
        for member in self.front:
            if member.predicted is not None or member is like:
                yield self.held_predictions if member.predicted is None else member.predicted
                continue
            if gain is None:
                gain = loss.scores(loss.mean(like.outputs(rows))) - loss.scores(self.held_predictions)
            yield loss.mean(member.outputs(rows) - min(member.units / like.units, 1) * gain)


def judged(chromosome: Chromosome, predicted: np.ndarray, rows: Rows) -> Member:
    squares = np.square(predicted - rows.targets)
    # Against probabilities, this is the chance of a mistake beyond what their own best guess would make.
    missed = rows.targets.max(axis=0) - rows.targets[predicted.argmax(axis=0), np.arange(len(rows))]
    return Member(chromosome, rows.mean(squares), float(rows.mean(missed)), squares.mean(axis=0), predicted)


def akaike(genes_per_row: float) -> float:
    """The MSE on new rows, as a multiple of the training MSE."""
    return (1 + genes_per_row) / (1 - genes_per_row)


def sizes_below(units: float) -> list[int]:
    return [size for size in reversed(SIZES) if size < units]


def pareto(members: list[Member]) -> list[Member]:
    """Those that no smaller network beats, by size."""
    front, by_fitness = tools.ParetoFront(same_fitness), {}
    for member in members:
        member.chromosome.fitness.values = np.nan_to_num(member.error, nan=np.inf), member.chromosome.units
        by_fitness[member.chromosome.fitness.wvalues] = member
    front.update([member.chromosome for member in members])
    return [by_fitness[chromosome.fitness.wvalues] for chromosome in reversed(front)]


def smallest_tied(front: list[Member]) -> Member:
    """The smallest network whose error is within `tuning.TIE` of the best's, and within a paired standard error."""
    best = front[-1]
    for member in front:
        margin = tuning.TIE * best.error
        if member.losses is not None and best.losses is not None:
            margin = min(margin, float(np.std(member.losses - best.losses) / np.sqrt(len(best.losses))))
        if member.error <= best.error + margin + 1e-20:  # smaller errors are rounding
            return member
    return best
