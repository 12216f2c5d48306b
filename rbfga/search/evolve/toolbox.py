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

from rbfga.search.operators import classic, memetic
from rbfga.search.refine import refine
from rbfga.search.state.chromosome import LOG_RADII, Chromosome, Start
from rbfga.search.state.evaluation import fit_weights, outputs, squared_errors
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Split, Task

if TYPE_CHECKING:
    from rbfga.search.evolve.island import Island

HELD_OUT_SHARE, FEW_GENES_SHARE = 0.7, 0.2  # of the fitness; the training error steadies the rest
PRECISE = 0.01
PARSIMONY = 6.0  # the price of a unit, in rows, on a small table of pure noise
FEW_ROWS = 350  # with more, held-out rows are a surer guide, and the prices fall
TILT_COST, MOST_TILT_COST = 2.0, 0.3  # for each of its genes, in rows; and as a share of the error
WHITENING_COST = 1.5
TIGHT_ERROR = 3e-4
GENES_PER_ROW = (0.3, 0.05)  # for a precise fit, and for a noisy one

_GLOBAL_RANDOM = threading.Lock()


def toolbox_for(island: "Island", task: Task, split: Split) -> base.Toolbox:
    spec, search, rng, toolbox = task.spec, task.spec.search, island.rng, base.Toolbox()
    toolbox.register("clone", Chromosome.clone)
    toolbox.register("evaluate", _evaluate, task, split, island)
    toolbox.register("select", classic.tournament, rng=rng)
    toolbox.register("survive", _best)
    if spec.method == "ga":
        toolbox.register("found", classic.founders, spec=spec, rng=rng)
        toolbox.register("stranger", lambda start, _: toolbox.found([start], 1)[0])
        toolbox.register("mate", classic.mate, rng=rng)
        toolbox.register("mutate", classic.mutate, rng=rng)
    else:
        operators = memetic.Operators(
            split.train,
            spec,
            task.views,
            island.meter,
            rng,
            island.success,
            partial(_may_loosen, island, len(split.train)),
        )
        toolbox.register("found", operators.founders)
        toolbox.register("stranger", operators.stranger)
        toolbox.register("mate", operators.mate)
        toolbox.register("mutate", operators.mutate)
        toolbox.register("reward", operators.reward)
        toolbox.register("refine", refine, rows=split.train, spec=spec, meter=island.meter, rng=rng)
        if spec.units is None:
            toolbox.register("survive", _best_for_their_size)
    if spec.method == "gradient":
        toolbox.register("select", lambda population, k: population[:1] * k)
    for name in "select", "mate", "mutate":
        if (operator := getattr(search, name)) is not None:
            toolbox.register(name, _seeded(operator, rng))
    return toolbox


def random_start(rows: Rows, units: int, rng: np.random.Generator) -> Start:
    centers = rows.points[:, rng.integers(len(rows), size=units)].T
    spreads = np.exp(rng.normal(0, 0.3, (units, 1))) * np.full(centers.shape, units ** (-1 / len(rows.points)))
    return Start(centers, spreads)


def _may_loosen(island: "Island", rows: int, chromosome: Chromosome) -> bool:
    """Whether to try without priors: there is little noise to overfit, or few genes to do it with."""
    if not island.hall:
        return island.pace.pooled and chromosome.free_genes < GENES_PER_ROW[0] * rows
    error = island.champion.fitness.values[0] / island.error_unit
    return error < TIGHT_ERROR or (
        island.pace.pooled and chromosome.free_genes < GENES_PER_ROW[int(error > PRECISE)] * rows
    )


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
        # Few genes cannot overfit a precise fit, and there the many training rows are the better judge.
        share = FEW_GENES_SHARE if island.pace.few_genes and error < PRECISE else HELD_OUT_SHARE
        error = share * error + (1 - share) * chromosome.error
        error *= _price(chromosome, error, len(train)) * island.error_unit
        error *= 1 if island.pace.pooled else _handicap(chromosome, len(train))
    # DEAP ranks NaN above every number.
    return math.inf if math.isnan(error) else error, len(chromosome.genes)


def _price(chromosome: Chromosome, error: float, rows: int) -> float:
    """The noisier and the fewer the rows, the likelier that a unit's gain is luck."""
    return 1 + PARSIMONY * math.sqrt(min(error, 1) * min(FEW_ROWS / rows, 1)) * chromosome.units / rows


def _handicap(chromosome: Chromosome, rows: int) -> float:
    """Mixing the inputs helps a young network most, and bars units that ignore an input. It has to earn its place."""
    traits = chromosome.traits
    tilt = 0.0 if traits.tilt is None else min(TILT_COST * traits.tilt.size / rows, MOST_TILT_COST)
    return (1 + tilt) * (1 + WHITENING_COST * min(1.5 * FEW_ROWS / rows, 1) ** 2 * (traits.view.name == "whitened"))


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
