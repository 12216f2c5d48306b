"""Refinement without evolution: a few founders, and then the best of them again and again."""

from deap import base

from rbfga.search.methods.memetic import Memetic
from rbfga.search.operators.context import Context
from rbfga.search.state.task import Breeding


class Gradient(Memetic):
    name, summary = "gradient", "one start refined under a few sets of shared genes, and then the best refined further"
    effort, size = 0.5, (0.8, 48)
    breeding, averaged_breeding = Breeding(6, 0.0, 0.0, patience=4, refinements=4), None

    def register(self, toolbox: base.Toolbox, context: Context) -> None:
        super().register(toolbox, context)
        toolbox.register("select", lambda population, k: population[:1] * k)
