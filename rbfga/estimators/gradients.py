"""The derivatives that a solver gives beside its targets. Only a network with a unit on every row can take them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbfga import limits
from rbfga.core.link import Link
from rbfga.dense.race import Race
from rbfga.dense.runs import Fixed, Runs, Slopes
from rbfga.dense.solving import solved
from rbfga.errors import InputError
from rbfga.estimators import options
from rbfga.estimators.intake import Sample, Targets
from rbfga.network.encoding import Encoding, from_arrow
from rbfga.network.group import Group
from rbfga.network.model import RBFNetwork
from rbfga.network.notation import as_numbers
from rbfga.parallel.blas import one_blas_thread
from rbfga.search.state.settings import Search

FEWEST_ROWS = 4
SPELLINGS = ("d({})/d({})", "d{}/d{}", "d{}_d{}")
NOISY = 0.05  # of the slopes' size: a fit that misses them by more says so
SPOILED = 3  # times the error of the targets alone; on a few rows, chance gives less
CHECKED_ROWS = 150


def meant(label: Any, targets: Sequence[str], inputs: Sequence[str]) -> tuple[str, str] | None:
    """The target and the input that a column's name stands for. With one target, the input at its end will do."""
    if isinstance(label, tuple):
        pair = str(label[0]), str(label[-1])
        return pair if pair[0] in targets and pair[1] in inputs else None
    for name in sorted(inputs, key=len, reverse=True):
        if name in label:
            for target in targets:
                if label in (spelling.format(target, name) for spelling in SPELLINGS):
                    return target, name
            if len(targets) == 1 and re.fullmatch(rf"(.*[/_ ])?d?\(?{re.escape(name)}\)?", label):
                return targets[0], name
    return None


def with_gradients(targets: Targets, gradients: Any, encoding: Encoding) -> Targets:
    """From an array in the shape that `gradient` gives, or from a DataFrame by its columns' names."""
    if gradients is None:
        return targets
    if targets.classes is not None:
        raise InputError("gradients are for regression. Leave them out for a classifier.")
    gradients, inputs = from_arrow(gradients), [column.name for column in encoding.columns]
    gradients = gradients.to_frame() if isinstance(gradients, pd.Series) and len(inputs) > 1 else gradients
    values, shape = as_numbers(gradients, "gradients"), (*targets.values.shape, len(inputs))
    if isinstance(gradients, pd.DataFrame) and all(isinstance(label, str | tuple) for label in gradients.columns):
        values = _by_name(values, list(gradients.columns), targets.names, inputs)
    if [size for size in values.shape if size != 1] != [size for size in shape if size != 1]:
        wanted = shape[::2] if shape[1] == 1 else shape
        raise InputError(f"gradients has shape {values.shape}, not {wanted}. Give NaN for those that are not known.")
    values = values.reshape(shape)
    if np.isinf(values).any():
        raise InputError("gradients contains infinity. Use NaN for a derivative that is not known.")
    for column, along in zip(encoding.columns, values.T, strict=True):
        if column.levels is not None and np.nan_to_num(along).any():
            raise InputError(f"Input {column.name!r} is a category, which has no gradient. Give NaN or 0 for it.")
    return replace(targets, gradients=values)


def _by_name(values: np.ndarray, labels: list[Any], targets: tuple[str, ...], inputs: list[str]) -> np.ndarray:
    table, seen = np.full((len(values), len(targets), len(inputs)), np.nan), set()
    for label, column in zip(labels, values.T, strict=True):
        if (pair := meant(label, targets, inputs)) is None or pair in seen:
            cause = "names no target and input" if pair is None else "repeats an earlier one"
            example = SPELLINGS[0].format(targets[0], inputs[0])
            raise InputError(f"The gradient column {label!r} {cause}. Name each one as in {example!r}.")
        seen.add(pair)
        table[:, targets.index(pair[0]), inputs.index(pair[1])] = column
    return table


def check_settings(settings: dict[str, Any], runs: Runs) -> None:
    """Refuse what would leave the slopes out."""
    search, basis = settings["search"] or Search(), options.basis_of(settings["basis"])
    is_exact = settings["method"] == "exact"
    objections = {
        "method": settings["method"] != "memetic" and not is_exact,
        "n_centers": settings["n_centers"] != "auto" or not isinstance(settings["init"], str),
        "max_centers": len(runs) > options.most_units(settings),
        "basis": basis is not None and not basis.takes_gradients,
        "radii": settings["radii"] == "spherical" if isinstance(settings["radii"], str) else not is_exact,
        "alpha": settings["alpha"] != "auto" and (settings["alpha"] or not is_exact),
        "loss": callable(settings["loss"]),
        "bias": not settings["bias"],
        "scale": not settings["scale"],
        "search": search.is_own or "dense" in search.without,
    }
    if (count := len(runs.sources)) > limits.GRADIENT_SITES:
        raise InputError(
            f"The rows and their derivatives number {count:,}; the limit is {limits.GRADIENT_SITES:,}, since all are "
            "solved together. Give NaN for the derivatives of some rows, or fit without gradients."
        )
    if names := [name for name, holds in objections.items() if holds]:
        raise InputError(
            f"gradients need a unit on every row, which the setting of {' and '.join(names)} rules out. "
            "Leave that at its default, or fit without gradients."
        )
    if len(runs) < FEWEST_ROWS or not runs.spread:
        raise InputError(f"A fit to gradients needs {FEWEST_ROWS} distinct rows, and a target that varies. Add rows.")
    if runs.unit_slopes is None:
        raise InputError("gradients has no number for an input that varies. Fit without gradients.")


def with_slopes(runs: Runs, gradients: np.ndarray | None, sample: Sample, encoding: Encoding) -> Runs:
    """A slope for each of the sample's rows and numeric inputs that has one."""
    if gradients is None:
        return runs
    tangents, gradients = encoding.tangents(sample.matrix), gradients[sample.positions]
    moves = np.add.reduceat(np.abs(tangents), encoding.firsts).T > 0
    rows, inputs = np.nonzero(moves & ~np.isnan(gradients).all(axis=1))
    if len(rows) > 10 * limits.GRADIENT_SITES:  # before they fill the memory
        raise InputError(f"{len(rows):,} derivatives are past the limit of {limits.GRADIENT_SITES:,}. Fit without.")
    directions = tangents[:, rows] * (encoding.owners[:, None] == inputs)
    return replace(runs, slopes=Slopes(rows, directions, gradients[rows, :, inputs].T))


def findings(network: RBFNetwork, runs: Runs, fixed: Fixed, deadline: float | None) -> list[str]:
    """What became of the slopes. Wrong ones can always be passed through, but they spoil what lies between."""
    if runs.slopes is None or (slopes := runs.unit_slopes) is None:
        return []
    unused = len(runs.slopes.rows) - len(slopes.rows)
    lines = [f"Gradients: fitted to {np.count_nonzero(~np.isnan(slopes.values)):,} derivatives."]
    if unused:
        lines.append(f"Gradients: {unused:,} are not used, as their input never varies or their target is missing.")
    misses = _misses(network.groups[0], network.link, network.sums(runs.columns), runs)
    if (miss := np.linalg.norm(misses) / np.sqrt(len(misses))) > NOISY:
        lines.append(f"Gradients: the fit misses them by {miss:.0%}. Unless they are noisy, check signs and units.")
    errors = np.atleast_1d(network.held_out_error or 0.0 if network.target_errors is None else network.target_errors)
    # The genes alone could make few targets look well predicted. Then only a fit that loses to the mean is suspect.
    has_rows = len(runs) >= 2 * (2 * (len(runs.inputs) - len(runs.circles)) + 3)
    is_suspect = has_rows | (errors > runs.rms(runs.targets - runs.mean(runs.targets)[:, None]))
    if not is_suspect.any():
        return lines
    with one_blas_thread(), np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        rows = replace(runs.take(slice(CHECKED_ROWS)), slopes=None)
        form = Race(rows, replace(fixed, interpolates=False), deadline or np.inf).winner()
        if form and (losses := is_suspect * errors / ((plain := solved(form, rows)).errors + 1e-300)).max() > SPOILED:
            output = losses.argmax()
            sums = plain.intercept[:, None] + plain.group.outputs(runs.columns)
            owners = network.encoding.owners[np.abs(slopes.directions).argmax(axis=0)]
            worst = np.bincount(owners, np.square(_misses(plain.group, plain.link, sums, runs)[output])).argmax()
            lines.append(
                f"Gradients: the held-out error of {network.targets[output]!r} is {plain.errors[output]:.3g} without "
                f"them, and {errors[output]:.3g} with them; check signs and units, above all along "
                f"{network.inputs[worst]!r}."
            )
    return lines


def _misses(group: Group, link: Link, sums: np.ndarray, runs: Runs) -> np.ndarray:
    """(outputs, slopes), over the length of each output's slopes."""
    assert runs.unit_slopes is not None
    rows, directions, values = runs.unit_slopes
    fitted = (group.gradient(runs.columns)[:, :, rows] * directions).sum(axis=1) * link.mean_slope(sums)[:, rows]
    return np.nan_to_num(fitted - values) / np.hypot.reduce(np.nan_to_num(values), axis=1, initial=1e-150)[:, None]
