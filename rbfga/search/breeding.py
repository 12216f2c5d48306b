"""Each method is a DEAP toolbox for the one generation loop."""

import inspect
import math
import random
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import base, tools

from rbfga.search import classic, memetic
from rbfga.search.chromosome import LOG_RADII, Chromosome, Start
from rbfga.search.evaluation import fit_weights, outputs, squared_errors
from rbfga.search.refinement import refine
from rbfga.search.task import Split, Task

if TYPE_CHECKING:
    from rbfga.search.island import Island

HELD_OUT_SHARE = 0.7  # of the fitness; the training error steadies the rest
PARSIMONY = 0.0
NSGA = True

_GLOBAL_RANDOM = threading.Lock()


def toolbox_for(island: "Island", task: Task, split: Split) -> base.Toolbox:
    spec, search, rng, toolbox = task.spec, task.spec.search, island.rng, base.Toolbox()
    toolbox.register("clone", Chromosome.clone)
    toolbox.register("evaluate", _evaluate, task, split, island)
    toolbox.register("select", classic.tournament, rng=rng)
    toolbox.register("survive", _best)
    if spec.method == "ga":
        toolbox.register("found", classic.founders, spec=spec, rng=rng)
        toolbox.register("mate", classic.mate, rng=rng)
        toolbox.register("mutate", classic.mutate, rng=rng)
    else:
        operators = memetic.Operators(split.train, spec, island.meter, rng, island.success)
        toolbox.register("found", memetic.founders, spec=spec, views=task.views, rng=rng)
        toolbox.register("mate", operators.mate)
        toolbox.register("mutate", operators.mutate)
        toolbox.register("reward", operators.reward)
        toolbox.register("refine", refine, rows=split.train, spec=spec, meter=island.meter, rng=rng)
        if spec.units is None and NSGA:
            toolbox.register("survive", _best_for_their_size)
    for name in "select", "mate", "mutate":
        if (operator := getattr(search, name)) is not None:
            toolbox.register(name, _seeded(operator, rng))
    return toolbox


def stranger(parent: Chromosome, toolbox: base.Toolbox, task: Task, rng: np.random.Generator) -> Chromosome:
    """A fresh start that inherits nothing but, roughly, a size: what a search without evolution would try."""
    spec, points = task.spec, task.rows.points
    units = spec.units or int(np.clip(parent.units * 2 ** rng.uniform(-1, 1.5), 1, spec.most_units))
    centers = points[:, rng.integers(len(task.rows), size=units)].T
    spreads = np.exp(rng.normal(0, 0.3, (units, 1))) * np.full(centers.shape, units ** (-1 / len(points)))
    return toolbox.found([Start(centers, spreads)] * 4, 1 if spec.method == "ga" else 4)[
        -1 if spec.method == "ga" else rng.integers(4)
    ]


def mend(child: Chromosome, fixed_radii: np.ndarray | None) -> None:
    """Bring the radii back within their bounds."""
    log_radii = child.log_radii
    if fixed_radii is not None:
        log_radii[...] = fixed_radii
    else:
        np.minimum(np.maximum(log_radii, LOG_RADII[0]), LOG_RADII[1], out=log_radii)


def _evaluate(task: Task, split: Split, island: "Island", chromosome: Chromosome) -> tuple[float, int]:
    (train, held), own_fitness = split, task.spec.search.fitness
    fit_weights(chromosome, train, task.spec.bias, island.meter)
    if own_fitness is not None:
        rows = held or train
        predicted = task.in_user_units(outputs(chromosome, rows, island.meter))
        error = float(np.ravel(own_fitness(task.in_user_units(rows.targets), predicted))[0])
    elif held is None:
        error = chromosome.error * island.error_unit
    else:
        error = held.mean(squared_errors(outputs(chromosome, held, island.meter), held))
        error = (HELD_OUT_SHARE * error + (1 - HELD_OUT_SHARE) * chromosome.error) * island.error_unit
        error *= 1 + PARSIMONY * chromosome.free_genes / len(train)
    # DEAP ranks NaN above every number.
    return math.inf if math.isnan(error) else error, len(chromosome.genes)


def _best(candidates: list[Chromosome], k: int) -> list[Chromosome]:
    # The same as tools.selBest, without a Python call for each comparison.
    return sorted(candidates, key=lambda candidate: candidate.fitness.wvalues, reverse=True)[:k]


def _best_for_their_size(candidates: list[Chromosome], k: int) -> list[Chromosome]:
    """The fitter half, and then the best of the rest by error and size together."""
    ranked = _best(candidates, len(candidates))
    elite = (k + 1) // 2
    return ranked[:elite] + _best(tools.selNSGA2(ranked[elite:], k - elite), k)


def _seeded(operator: Callable[..., Any], rng: np.random.Generator) -> Callable[..., Any]:
    if "rng" in inspect.signature(operator).parameters:
        return partial(operator, rng=rng)

    def on_borrowed_random(*arguments: Any) -> Any:
        # DEAP's stock operators draw from the global generator: lend it our seed, then put it back as it was.
        with _GLOBAL_RANDOM:
            state = random.getstate()
            random.seed(int(rng.integers(2**63)))
            try:
                return operator(*arguments)
            finally:
                random.setstate(state)

    return on_borrowed_random
