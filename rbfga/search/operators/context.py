"""What an operator may know."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec, Task


@dataclass(frozen=True)
class Context:
    task: Task
    rows: Rows  # the island's training rows
    rng: np.random.Generator
    may_drop_priors: Callable[[Chromosome], bool]  # there is little noise to overfit, or few genes to do it with
    success: dict[int, float]  # the island's running record of each mutation
    leader: Callable[[], Chromosome]  # the population's best, with its weights

    @property
    def spec(self) -> Spec:
        return self.task.spec

    def residuals(self, child: Chromosome) -> np.ndarray:
        """(outputs, rows), standardised: the targets less the child's best fit to them."""
        fit_weights(child, self.rows, self.spec.bias)
        return self.rows.targets - outputs(child, self.rows)
