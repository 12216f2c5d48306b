"""Each method is a DEAP toolbox for the one generation loop."""

from deap import base, tools

from rbfga.search.evolve.fitness import evaluate
from rbfga.search.operators import classic, own
from rbfga.search.operators.context import Context
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.plan import Plan
from rbfga.search.state.task import Split


def toolbox_for(context: Context, split: Split, plan: Plan) -> base.Toolbox:
    spec, toolbox = context.spec, base.Toolbox()
    toolbox.register("clone", Chromosome.clone)
    toolbox.register("evaluate", evaluate, context.task, split, plan)
    toolbox.register("select", classic.tournament, rng=context.rng)
    toolbox.register("survive", _best_for_their_size if plan.sized else _best)
    spec.method.register(toolbox, context)
    for name, adapted in ("select", own.selection), ("mate", own.crossover), ("mutate", own.mutation):
        if (operator := getattr(spec.search, name)) is not None:
            toolbox.register(name, adapted(operator, context))
    return toolbox


def _best(candidates: list[Chromosome], k: int) -> list[Chromosome]:
    # The same as tools.selBest, without a Python call for each comparison.
    return sorted(candidates, key=lambda candidate: candidate.fitness.wvalues, reverse=True)[:k]


def _best_for_their_size(candidates: list[Chromosome], k: int) -> list[Chromosome]:
    """The fitter half, and then the best of the rest by error and size together."""
    ranked = _best(candidates, len(candidates))
    elite = (k + 1) // 2
    return ranked[:elite] + _best(tools.selNSGA2(ranked[elite:], k - elite), k)
