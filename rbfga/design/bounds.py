"""From the bounds that a user gives to the inputs of a `Space`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from rbfga.design.space import SAME, Input
from rbfga.errors import InputError
from rbfga.network.encoding import level_text
from rbfga.network.notation import as_numbers

FORMS = "(low, high), a range of whole numbers, a set of values, or a list of categories"


def by_name(bounds: Any, names: Sequence[str] | None = None, what: str = "are bounds") -> dict[str, Any]:
    """A dict may leave inputs out, and a sequence has an entry for each. Without `names`, they are x0, x1 and so on."""
    if isinstance(bounds, Mapping):
        positions = dict(enumerate(names or ()))
        given = {str(key) if str(key) in (names or ()) else positions.get(key, str(key)): bounds[key] for key in bounds}
        if names and (unknown := [name for name in given if name not in names]):
            raise InputError(f"There {what} for {unknown[0]!r}, which is no input. The inputs: {', '.join(names)}.")
        return given
    if isinstance(bounds, Bounds):
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    if isinstance(bounds, str) or not np.iterable(bounds):
        raise InputError(f"bounds={bounds!r} must be a list or a dict, with this for each input: {FORMS}.")
    entries = list(bounds)
    if names and len(entries) != len(names):
        raise InputError(f"There are {len(entries)} bounds for {len(names)} inputs. Give one each, or a dict by name.")
    return dict(zip(names or [f"x{position}" for position in range(len(entries))], entries, strict=True))


def fresh_inputs(bounds: Any) -> list[Input]:
    """For bounds alone, with no model to fill in the rest."""
    if bounds is None or not (given := by_name(bounds)):
        raise InputError("With no runs yet, every input needs bounds, such as [(0, 1), (5, 9)].")
    return [bounded(name, entry) for name, entry in given.items()]


def bounded(name: str, given: Any, usual: Input | None = None) -> Input:
    """`usual` is the input as its runs show it. If those were whole numbers, it stays so between two integers."""
    if given is None and usual is not None:
        return usual
    if isinstance(given, Input):
        return replace(given, name=name, period=usual.period, span=usual.span) if usual else given
    if isinstance(given, Mapping) or (not np.iterable(given) and usual is None) or not len(values := _listed(given)):
        raise InputError(f"The bounds of {name!r} are {given!r}. Give {FORMS}.")
    if usual.is_category if usual else all(isinstance(value, str | bool) for value in values):
        if isinstance(given, range):
            values = list(given)
        return Input(name, levels=tuple(sorted(set(map(level_text, values)))))
    numbers, base = as_numbers(np.array(values, object), f"The bounds of {name!r}"), usual or Input(name)
    if numbers.ndim > 1 or not np.isfinite(numbers).all() or not math.isfinite(np.ptp(numbers / 2) * 2):
        raise InputError(f"The bounds of {name!r} are {given!r}. Give finite numbers.")
    base = replace(base, low=float(numbers.min()), high=float(numbers.max()), step=0.0)
    if isinstance(given, range) and given.step == 1:
        return replace(base, step=1.0)
    if isinstance(given, set | frozenset | range):
        return replace(base, levels=tuple(np.unique(numbers).tolist()))
    if len(numbers) > 2 or numbers[0] > numbers[-1]:
        raise InputError(f"The bounds of {name!r} are {given!r}. Give {FORMS}; the low end comes first.")
    has_decimals = (numbers % 1).any() or any(isinstance(value, float | np.floating) for value in values)
    is_whole = usual is not None and usual.step == 1 and not has_decimals
    return replace(base, step=float(is_whole))


def _listed(given: Any) -> list[Any]:
    if isinstance(given, range) and given.step == 1:
        return [given[0], given[-1]] if given else []
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def warped(inputs: list[Input], warp: Any) -> list[Input]:
    """With the log scales that a regressor's `warp` fixes. A bare "log" is for every range that is positive."""
    named = by_name(warp, [one.name for one in inputs], "is a warp") if isinstance(warp, Mapping) else {}

    def is_log(one: Input) -> bool:
        is_range = one.low < one.high and not one.levels and not one.period
        if is_range and one.low <= 0 and named.get(one.name) == "log":
            raise InputError(f"A log warp needs bounds above 0, but {one.name!r} starts at {one.low:g}.")
        return is_range and one.low > 0 and named.get(one.name, warp) == "log"

    return [replace(one, is_log=is_log(one)) for one in inputs]


def stepped(one: Input, step: float) -> Input:
    if math.ceil(one.low / step - SAME) > math.floor(one.high / step + SAME):
        raise InputError(f"No multiple of {step:g} lies within the bounds of {one.name!r}. Widen them.")
    return replace(one, step=step)
