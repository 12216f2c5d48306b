"""The textbook hybrid: a classic GA whose fitness is the training error after least squares, in double precision."""

from deap import base

from rbfga.search.methods.evolving import Evolving
from rbfga.search.operators import classic
from rbfga.search.operators.context import Context
from rbfga.search.state.task import Breeding


class Classic(Evolving):
    name, summary = "ga", "tournaments, blending and Gaussian mutation, without gradients"
    effort, size = 1.0, (0.8, 48)
    breeding: Breeding | None = Breeding(12, 0.7, 0.7, patience=400, children=2)
    averaged_breeding = None

    def register(self, toolbox: base.Toolbox, context: Context) -> None:
        toolbox.register("found", classic.founders, task=context.task, rng=context.rng)
        toolbox.register("restart", lambda start, _: toolbox.found([start], 1)[0])
        toolbox.register("mate", classic.mate, rng=context.rng)
        toolbox.register("mutate", classic.Mutator(context).__call__)
