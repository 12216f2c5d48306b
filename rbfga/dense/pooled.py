"""A network with a unit on every row whose radii are drawn toward their common mean, and which has no other genes.

On a small, noisy table free genes fit the noise. These do not, and their errors are unlike a compact network's.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rbfga.core.bases import Basis
from rbfga.core.link import Link
from rbfga.dense.genes import Genome, split
from rbfga.dense.race import Race
from rbfga.dense.runs import Fixed, Runs
from rbfga.dense.solving import Solved, solved

BASIS = Basis("matern32")  # tables are rough
POOLING = 0.6  # the log radii's standard deviation about their mean
TUNED_ROWS = 300
MOST_LEAK = 0.15  # the prior holds most of many radii still


class PooledGenome(Genome):
    """For inputs that are standardised."""

    def _usual(self) -> np.ndarray:
        return math.log(len(self.log_bend)) / 2 + 0.5 - np.log(self.runs.box.scale)

    def start(self, link: Link) -> np.ndarray:
        return np.r_[self._usual(), np.zeros(2 * len(self.log_bend)), 0, 0, -2]

    def prior(self, genes: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean log radius is N(usual, 1), and the tail's log variance N(0, 3^2)."""
        moves, tail = split(genes)[0] - self._usual(), genes[-3] / 3
        apart, common, gradient = (moves - moves.mean()) / POOLING, moves.mean(), np.zeros_like(genes)
        gradient[: len(moves)], gradient[-3] = apart / POOLING + common / len(moves), tail / 3
        return (apart @ apart + common**2 + tail**2) / 2, gradient


def pooled(runs: Runs, links: Sequence[Link], groups: Sequence[np.ndarray], deadline: float) -> Solved | None:
    """Under whichever link predicts left-out rows best. None if the time runs out."""
    runs = replace(runs, is_number=np.zeros(len(runs.columns), bool))  # so nothing is warped, or taken for a design
    some, fixed, rivals = runs.take(slice(TUNED_ROWS)), Fixed(BASIS, "linear"), []
    race = Race(some, fixed, deadline)
    race.genome = genome = PooledGenome(some, fixed)
    for link in links if race.blocks else ():
        if (rival := race.refined(link, BASIS, genome.start(link))).score < math.inf:
            rivals.append(solved(genome.form(link, BASIS, rival.genes), runs, groups))
    if not rivals:
        return None
    # The genes saw the rows that were left out, and drew those predictions toward their targets.
    best, leak = min(rivals, key=lambda one: runs.rmse(one.left_out)), (len(runs.inputs) + 3) / len(runs)
    return replace(best, left_out=best.left_out + min(leak, MOST_LEAK) * (best.left_out - runs.targets))
