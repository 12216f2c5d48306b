"""A user's operators, DEAP's stock ones among them, made to keep the rules that the built-in ones keep."""

import inspect
import random
import threading
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any

import numpy as np
from deap import base, tools

from rbfga.errors import InputError
from rbfga.search.operators.context import Context
from rbfga.search.state.chromosome import Chromosome

Operator = Callable[..., Any]
PROPORTIONAL = (tools.selRoulette, tools.selStochasticUniversalSampling)  # these take a large value to be good
_GLOBAL_RANDOM = threading.Lock()


class _Share(base.Fitness):
    weights = (1.0,)


def selection(select: Operator, context: Context) -> Operator:
    """Gives exactly `k` parents, and refuses an operator that turns out to favour the worst."""
    seeded, picks, lean = _seeded(select, context.rng), 0, 0.0
    if (select.func if isinstance(select, partial) else select) in PROPORTIONAL:
        return lambda population, k: [chosen.member for chosen in seeded(_with_shares(population), k)]

    def selected(population: list[Chromosome], k: int) -> list[Chromosome]:
        nonlocal picks, lean
        ranks = {id(member): (rank + 0.5) / len(population) - 0.5 for rank, member in enumerate(population)}
        chosen = seeded(list(population), k)
        if not isinstance(chosen, list | tuple) or not chosen or not all(isinstance(one, Chromosome) for one in chosen):
            raise InputError("select(population, k) must return a list of the population's members.")
        picks, lean = picks + len(chosen), lean + sum(ranks.get(id(one), 0) for one in chosen)
        if lean > 6 * (picks / 12) ** 0.5:  # six standard deviations of a blind choice
            raise InputError(
                "select favours the worst: a fitness here is an error, and lower is better. For a roulette wheel, "
                "give deap.tools.selRoulette itself, not a function that calls it."
            )
        return list(islice(cycle(chosen), k))

    return selected


def _with_shares(population: list[Chromosome]) -> list[SimpleNamespace]:
    """Shares of a wheel: the inverse errors; or, where some have no positive inverse, the ranks."""
    shares = 1 / np.array([member.fitness.values[0] for member in population])
    if not (np.isfinite(shares) & (shares > 0)).all():
        shares = np.arange(len(population), 0.0, -1)
    return [
        SimpleNamespace(member=one, fitness=_Share((share,))) for one, share in zip(population, shares, strict=True)
    ]


def crossover(mate: Operator, context: Context) -> Operator:
    seeded = _seeded(mate, context.rng)

    def crossed(first: Chromosome, second: Chromosome) -> list[Chromosome]:
        layouts = {(parent.genes.shape[1], parent.traits.input_map.inputs) for parent in (first, second)}
        if len(layouts) > 1:  # the same position would mean different things
            return [first, second]
        return _children("mate", seeded(first, second), [first, second], context)

    return crossed


def mutation(mutate: Operator, context: Context) -> Operator:
    seeded = _seeded(mutate, context.rng)
    return lambda child: _children("mutate", seeded(child), [child], context)


def added_mutations(context: Context) -> list[tuple[Operator, float]]:
    """`Search.mutations`, with their weights."""

    def apply(mutate: Operator, child: Chromosome, context: Context) -> bool:
        applied = mutate(child, context)
        if not isinstance(applied, bool | np.bool_ | None):
            raise InputError("One of `mutations` must change the child in place, and return True or False.")
        _checked("mutations", child, context)
        return applied is None or bool(applied)

    return [(partial(apply, mutate), weight) for mutate, weight in context.spec.search.weighted_mutations]


def _children(name: str, result: Any, given: list[Chromosome], context: Context) -> list[Chromosome]:
    """An operator may work in place, or return chromosomes or their genes; a lone one needs no tuple."""
    try:
        if result is None:
            result = given
        elif len(given) == 1 and (isinstance(result, Chromosome) or len(result) != 1):
            result = [result]
        for child, made in zip(given, result, strict=True):
            if not isinstance(made, Chromosome):
                child[:] = np.ravel(np.asarray(made, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must return {len(given)} chromosome(s), their genes, or None ({error})") from error
    children = [made if isinstance(made, Chromosome) else child for child, made in zip(given, result, strict=True)]
    return [_checked(name, child, context) for child in children]


def _checked(name: str, child: Chromosome, context: Context) -> Chromosome:
    fixed, most = context.spec.units, context.spec.most_units
    if child.units != fixed if fixed else not 0 < child.units <= most:
        allowed = f"this search keeps {fixed}" if fixed else f"a network has 1 to max_centers={most}"
        raise InputError(f"{name} made a network of {child.units} units, but {allowed}.")
    if child.anchors.shape != child.genes.shape:
        child.anchors = child.genes.copy()
    return child


def _seeded(operator: Operator, rng: np.random.Generator) -> Operator:
    if "rng" in inspect.signature(operator).parameters:
        return partial(operator, rng=rng)

    def on_borrowed_random(*arguments: Any) -> Any:
        # Stock operators draw from Python's and NumPy's global generators: lend them our seed, then put them back.
        with _GLOBAL_RANDOM:
            pythons, numpys = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
            random.seed(int(rng.integers(2**63)))
            np.random.seed(rng.integers(2**32))  # noqa: NPY002
            try:
                return operator(*arguments)
            finally:
                random.setstate(pythons)
                np.random.set_state(numpys)  # noqa: NPY002

    return on_borrowed_random
