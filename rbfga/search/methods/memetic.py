"""The default: operators on whole units and on shared genes, with every child refined by gradients."""

from deap import base

from rbfga.search.methods.evolving import Evolving
from rbfga.search.operators import founders, units
from rbfga.search.operators.context import Context
from rbfga.search.operators.mutations import Mutator
from rbfga.search.refine import refine
from rbfga.search.state.task import Breeding


class Memetic(Evolving):
    name, summary = "memetic", "evolution with every child refined by gradients"
    effort, size = 1.0, (1.0, 64)
    # No crossover unless it is asked for: an island's members are near kin, and have little to give each other.
    breeding: Breeding | None = Breeding(6, 0.0, 1.0, patience=300, refinements=10, restart=20)
    averaged_breeding: Breeding | None = Breeding(4, 0.0, 1.0, patience=30, refinements=10)

    def register(self, toolbox: base.Toolbox, context: Context) -> None:
        mutator = Mutator(context)
        toolbox.register("found", founders.founders, context=context)
        toolbox.register("restart", founders.restart, context=context)
        toolbox.register("mate", units.cross, context=context)
        toolbox.register("mutate", mutator.__call__)
        toolbox.register("reward", mutator.reward)
        toolbox.register("refine", refine, rows=context.rows, spec=context.spec, rng=context.rng)
