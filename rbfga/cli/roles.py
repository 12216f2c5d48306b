"""What each column of a table of runs is for: to be set, to be filled with a result, or neither."""

import re
from dataclasses import dataclass, replace

import numpy as np

from rbfga.cli.console import note
from rbfga.cli.options import Columns, Wishes
from rbfga.cli.ranges import named_bounds, named_limits
from rbfga.errors import InputError
from rbfga.tables import Table
from rbfga.tables.identifiers import is_named_as_run_number, is_run_number
from rbfga.tables.table import is_empty
from rbfga.tables.values import NO_NUMBER, NO_VALUE, Column, key

_REMARKS = re.compile(r"(note|comment|remark)s?|status|notiz(en)?|kommentare?|(be|an)merkung(en)?")
_BOUND_IT = "--limit is for results. To hold an input within a range, give it --bounds"


@dataclass(frozen=True)
class Roles:
    columns: Columns  # for the fit, with the limited columns among its targets
    aim: str | None  # the target to improve
    numbered: list[Column]  # run numbers
    left_out: dict[str, str]  # columns that nobody sets, and why
    unbounded: list[str]  # the other inputs, which have no bounds
    has_result: np.ndarray  # for each row


def roles_of(table: Table, columns: Columns, wishes: Wishes) -> Roles:
    def names(*options: list[str] | None) -> list[str]:
        return [one.name for one in table.find_all(reference for option in options for reference in option or ())]

    bounded = [table.find(name).name for name in named_bounds(wishes.bounds or ())]
    declared = names(bounded, wishes.whole, columns.keep, columns.categorical)  # inputs, whatever they look like
    limited = names([name for name, _, _ in named_limits(wishes.limit or ())])
    if both := [name for name in limited if name in declared]:
        raise InputError(f"{both[0]!r} is an input, and has a --limit. {_BOUND_IT} alone.")
    unused = names(columns.ignore, wishes.gradient)
    free = [one for one in table.columns if one.name not in limited + unused and (one.heading or not is_empty(one))]
    aims = names(columns.target) or _default_target(table, free, declared if limited else [])
    targets = list(dict.fromkeys(aims + limited))
    aims = [name for name in aims if name not in limited] or aims or limited
    if limited and not columns.target and aims[0] not in limited:
        note(f"The target is {aims[0]!r}, the last column without a limit. If it is an input, give it --bounds.")
    if len(aims) > 1 and wishes.goal != "explore":
        raise InputError(f"Only one --target can be the one to {wishes.goal}. Give the others to --limit or --ignore.")

    has_result = _has_any(table, targets)
    if has_result.any() and (unfilled := [name for name in targets if not _has_any(table, [name]).any()]):
        raise InputError(f"Runs have results, but none in {unfilled[0]!r}. Fill it in, or check --target and --limit.")
    rest = [one for one in free if one.name not in targets]
    reasons = {one.name: _why_not_set(one, has_result) for one in rest if one.name not in declared}
    inputs = [one for one in rest if not reasons.get(one.name)]
    suspects = [one for one in table.columns if one.name not in targets + declared + names(wishes.gradient)]
    numbered = [one for one in suspects if _numbers_runs(one, inputs, bounded, one.name in unused)]
    reasons |= {one.name: "run number; --keep makes it an input" for one in numbered if one.name not in unused}
    inputs = [one for one in inputs if not reasons.get(one.name)]
    _check_limited(table, limited, targets, inputs)
    return Roles(
        replace(columns, target=targets, keep=declared, task="regression"),
        aims[0] if aims else None,
        numbered,
        {name: reason for name, reason in reasons.items() if reason},
        [one.name for one in inputs if one.name not in bounded],
        has_result,
    )


def _filled(column: Column, missing: set[str] = NO_VALUE) -> np.ndarray:
    return np.asarray(column.text(missing).is_valid(), bool)


def _has_any(table: Table, results: list[str]) -> np.ndarray:
    return np.any([np.zeros_like(table.blank), *(_filled(table.find(name), NO_NUMBER) for name in results)], axis=0)


def _default_target(table: Table, free: list[Column], inputs: list[str]) -> list[str]:
    """The last column that holds neither remarks nor run numbers, unless it is one of the `inputs`."""
    for column in reversed(free):
        has_remarks = _REMARKS.fullmatch(key(column.name)) or (
            not column.is_numeric() and _why_not_set(column, ~table.blank)
        )
        if not has_remarks and not is_run_number(column, others_vary=False):
            return [] if column.name in inputs else [column.name]
    return []


def _why_not_set(column: Column, rows: np.ndarray) -> str | None:
    """Judged by the `rows` with a result, since it is failed runs that attract remarks."""
    filled = _filled(column)[rows]
    if len(filled) and 2 * filled.sum() <= len(filled):
        return "empty" if is_empty(column) else "mostly empty; --keep makes it an input"
    return "remarks; --keep makes it an input" if _REMARKS.fullmatch(key(column.name)) else None


def _numbers_runs(column: Column, inputs: list[Column], bounded: list[str], is_ignored: bool) -> bool:
    others = [one for one in inputs if one is not column]
    vary = (one.name in bounded or len(one.text(NO_VALUE).drop_null().unique()) > 1 for one in others)
    return bool(others) and is_run_number(column, is_ignored or any(vary))


def _check_limited(table: Table, limited: list[str], targets: list[str], inputs: list[Column]) -> None:
    """A limit makes a column a result, so new runs leave it empty. That is of no use if the solver needs it."""
    if limited and all(map(is_named_as_run_number, inputs)):
        raise InputError(f"No input is left, with a --limit on {limited[0]!r}. {_BOUND_IT}.")
    unlimited = [name for name in targets if name not in limited]
    inputs_lead = all(table.find(name).position > inputs[-1].position for name in unlimited)
    some_failed = bool(unlimited) and not _has_any(table, unlimited)[~table.blank].all()
    for column in map(table.find, limited):
        if inputs_lead and column.position < inputs[-1].position:
            sign = "stands among the inputs"
        elif some_failed and _filled(column, NO_NUMBER)[~table.blank].all():
            sign = "is filled even where the target is not"
        else:
            continue
        note(f"Warning: new runs leave {column.name!r} empty, though it {sign}. {_BOUND_IT}.")
        return
