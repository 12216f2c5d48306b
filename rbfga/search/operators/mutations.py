"""The memetic GA's mutations, as a weighted list. To add one, write `(child, context) -> bool` and list it here."""

from collections.abc import Callable
from itertools import starmap
from typing import NamedTuple

import numpy as np

from rbfga.search.operators import own, shared, units
from rbfga.search.operators.context import Context
from rbfga.search.state.chromosome import Chromosome

MEMORY = 0.6  # of a mutation's record of success, at each trial


class Mutation(NamedTuple):
    """`apply` changes the child and returns True; or, where it does not apply, returns False."""

    apply: Callable[[Chromosome, Context], bool]
    weight: float  # how often it is tried, before it has shown its worth
    hope: float = MEMORY  # its record before any trial


def rest(child: Chromosome, context: Context) -> bool:
    """Leave the child to its refinement."""
    return True


MUTATIONS = (
    Mutation(units.grow, 3.0),
    Mutation(units.shrink, 0.7, hope=3.0),  # early too, since the founders overfit a simple target
    Mutation(units.reseed, 2.0),
    Mutation(shared.select_inputs, 1.0, hope=4.0),  # dropping idle inputs early makes every later step cheaper
    Mutation(shared.change_basis, 0.5),
    Mutation(shared.toggle_tilt, 0.5),
    Mutation(shared.toggle_shape, 0.3),
    Mutation(shared.change_priors, 0.7),
    Mutation(shared.drop_priors, 2.5),
    Mutation(rest, 0.7),
)


class Mutator:
    """Applies one mutation to a child. Those that have paid off on the island are tried more often."""

    def __init__(self, context: Context) -> None:
        self.context, self.mutations = context, [*MUTATIONS, *starmap(Mutation, own.added_mutations(context))]
        self.applied: list[int] = []  # in this generation

    def _success(self, position: int) -> float:
        return self.context.success.get(position, self.mutations[position].hope)

    def __call__(self, child: Chromosome) -> tuple[Chromosome]:
        odds = [mutation.weight * (MEMORY / 4 + self._success(at)) for at, mutation in enumerate(self.mutations)]
        order = np.argsort(self.context.rng.exponential(size=len(odds)) / odds).tolist()
        self.applied.append(next(at for at in order if self.mutations[at].apply(child, self.context)))
        return (child,)

    def reward(self, gained: bool) -> None:
        for at in self.applied:
            self.context.success[at] = MEMORY * self._success(at) + (1 - MEMORY) * gained
        self.applied = []
