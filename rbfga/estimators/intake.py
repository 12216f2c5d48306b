"""From the user's X, y and weights to the distinct rows that a search sees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, check_cv

from rbfga import limits
from rbfga.core.design import row_blocks
from rbfga.errors import InputError
from rbfga.network.encoding import Column, Encoding, level_text, plain_series
from rbfga.network.notation import Notation, as_numbers, attached, kind_of
from rbfga.search.state.task import Fold
from rbfga.search.state.tuning import FOLDS

SEARCHED_VALUES = 3_300_000
FEWEST_SEARCHED_ROWS = 8000


@dataclass(frozen=True)
class Targets:
    """`values` is (rows, outputs); for classes, one column of positions in `classes`."""

    values: np.ndarray
    names: tuple[str, ...]
    flat: bool
    classes: tuple[Any, ...] | None = None
    notations: tuple[Notation | None, ...] = ()
    gradients: np.ndarray | None = None  # (rows, outputs, inputs); NaN is a gap

    def columns(self, values: np.ndarray) -> np.ndarray:
        """Some of the rows, as (outputs, rows)."""
        return values.T if self.classes is None else (np.arange(len(self.classes))[:, None] == values.T).astype(float)


def describe_columns(X: Any, targets: Targets) -> Encoding:
    """Names, levels and notations. The values that fill gaps come later, from `Sample`."""
    if not isinstance(X, pd.DataFrame):
        notation = Notation(kind_of(X, "X"))
        columns = tuple(Column(f"x{position}", (0.0,), notation=notation) for position in range(X.shape[1]))
        return Encoding(columns, False, targets.notations)
    names, written = [str(label) for label in X.columns], attached(X)
    if repeated := sorted({name for name, again in zip(names, pd.Index(names).duplicated(), strict=True) if again}):
        raise InputError(f"X has more than one column named {repeated[0]!r}. Rename or drop the others.")
    columns = tuple(_describe(str(label), plain_series(values), written) for label, values in X.items())
    return Encoding(columns, any(isinstance(label, str) for label in X.columns), targets.notations)


def notation_of(values: Any, name: str, written: dict[str, Notation]) -> Notation:
    """That of dates or durations; for numbers, that of the file which they were read from, if any."""
    kind = kind_of(values, f"Column {name!r}")
    return written.get(name, Notation()) if kind == "number" else Notation(kind)


def _holds_categories(name: str, values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return True
    if values.dtype.kind in "fiubcmM" or kind_of(values, f"Input {name!r}") != "number":
        return False
    present = values.dropna().astype(object)
    numbers = pd.to_numeric(present, errors="coerce").notna()
    is_text = pd.api.types.infer_dtype(present) == "string"
    if numbers.all() and not is_text:
        return False
    # Leading zeros, or a dtype that was chosen to be text, mark digits as codes, however many there are.
    chosen = getattr(values.dtype, "na_value", None) is pd.NA
    if is_text and present.str.isdigit().all() and (chosen or present.str.match(r"0\d").any()):
        return True
    if numbers.mean() > 0.5 and present[numbers].nunique() > 10:
        example = present.iloc[numbers.argmin()]
        raise InputError(
            f"Input {name!r} is mostly numbers, but has text such as {example!r}. "
            "Convert it with pandas.to_numeric, with NaN for gaps, or give the column the dtype 'category'."
        )
    return True


def _describe(name: str, values: pd.Series, written: dict[str, Notation]) -> Column:
    if not _holds_categories(name, values):
        return Column(name, (0.0,), notation=notation_of(values, name, written))
    levels = sorted({level_text(value) for value in values.dropna().unique()})
    return Column(name, (0.0,) * len(levels), tuple(levels)) if levels else Column(name, (0.0,))


def with_gaps_noted(encoding: Encoding, matrix: np.ndarray) -> Encoding:
    for column in encoding.columns:
        if len(column.fill) > limits.CATEGORIES:
            raise InputError(
                f"Input {column.name!r} has {len(column.fill):,} categories, and these settings give each an axis; "
                f"the limit is {limits.CATEGORIES}. Drop it if it is an identifier, or merge its rare values."
            )
    gaps = np.zeros(matrix.shape[1], bool)
    for part in row_blocks(len(matrix), matrix.shape[1]):
        if not np.isfinite(block := matrix[part]).all():
            encoding.features(block)  # raises if there is an infinity, naming its column
            gaps |= np.isnan(block).any(axis=0)
    columns = tuple(replace(column, had_gaps=bool(gap)) for column, gap in zip(encoding.columns, gaps, strict=True))
    encoding = replace(encoding, columns=columns)
    if len(encoding.owners) > limits.INPUTS:
        raise InputError(
            f"X has {len(encoding.owners):,} inputs, counting each category; the limit is {limits.INPUTS:,}. "
            "Select some, or reduce them with PCA."
        )
    return encoding


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = as_numbers(np.asarray(sample_weight), "sample_weight")
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {rows} rows. Give one for each row.")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("sample_weight has a negative value, NaN or infinity. Use numbers from 0 up.")
    if not weights.any():
        raise InputError("Every sample weight is zero. At least one row needs a positive weight.")
    return weights


def class_shifts(class_weight: Any, targets: Targets, weights: np.ndarray | None) -> np.ndarray:
    """The logarithm of each class's weight. "balanced" gives every class the same total.

    Added to the log-odds, these minimise the weighted log loss, and a few heavy rows cannot be overfitted.
    """
    if class_weight is None or targets.classes is None:
        return np.zeros(1)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(targets.values[:, 0], weights, len(targets.classes))
        return np.log(totals.mean() / np.where(totals > 0, totals, totals.mean()))
    if not isinstance(class_weight, dict):
        raise InputError(f"class_weight={class_weight!r} must be None, 'balanced', or a dict of weights by class.")
    given, names = (
        {level_text(name): value for name, value in class_weight.items()},
        list(map(level_text, targets.classes)),
    )
    if (unknown := set(given) - set(names)) and set(names) - set(given):
        raise InputError(f"class_weight names {min(unknown)!r}, which is no class. They are: {', '.join(names[:20])}.")
    factors = as_numbers(np.array([given.get(name, 1) for name in names], object), "class_weight")
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.any()):
        raise InputError("class_weight must hold numbers from 0 up, and one above 0.")
    return np.log((factors / factors.max()).clip(1e-30))


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows, in random order. Repeats are merged, so that none can sit on both sides of a split."""

    matrix: np.ndarray  # (rows, columns), as `Encoding.matrix`
    targets: np.ndarray  # (rows, outputs)
    weights: np.ndarray
    positions: np.ndarray  # where in X each was first seen
    is_whole: bool

    @classmethod
    def draw(
        cls, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray | None, most: int, rng: np.random.Generator
    ) -> "Sample":
        usable = None if weights is None else np.flatnonzero(weights)
        count = len(matrix) if usable is None else len(usable)
        positions = np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
        positions = positions if usable is None else usable[positions]
        table = np.hstack([matrix[positions], y[positions]], dtype=float)
        order, firsts = _sorted_runs(table)
        merged = np.add.reduceat(np.ones(len(order)) if weights is None else weights[positions][order], firsts)
        shuffle = rng.permutation(len(firsts))
        chosen = order[firsts[shuffle]]
        inputs, targets = np.hsplit(table[chosen], [matrix.shape[1]])
        return cls(inputs, targets, merged[shuffle], positions[chosen], count <= most)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.matrix[rows], self.targets[rows], self.weights[rows], self.positions[rows], self.is_whole)

    def averaged_by_input(self, targets: np.ndarray) -> "Sample":
        """One row for each distinct x, with the mean of its `targets`."""
        order, firsts = _sorted_runs(self.matrix)
        weights = np.add.reduceat(self.weights[order], firsts)
        means = np.add.reduceat((targets * self.weights[:, None])[order], firsts) / weights[:, None]
        again = np.argsort(order[firsts])
        chosen = order[firsts[again]]
        return Sample(self.matrix[chosen], means[again], weights[again], self.positions[chosen], self.is_whole)

    def filling(self, encoding: Encoding) -> Encoding:
        """Gaps are filled with the column's mean, or with the levels' shares."""
        columns = []
        for column, values in zip(encoding.columns, self.matrix.T, strict=True):
            present = ~np.isnan(values)
            shares = self.weights[present] / max(self.weights[present].sum(), 1e-300)
            if column.levels is None:
                # Rounding must not make the fill of a constant column a second value.
                known = values[present]
                fill = [float(np.clip(shares @ known, known.min(), known.max())) if len(known) else 0.0]
                fill = (column.on_circle(known) @ shares).tolist() if column.period else fill
                column = replace(column, whole=bool((known == known.round()).all()))
            elif column.scores is not None:
                fill = list(column.fill)
            else:
                fill = np.bincount(values[present].astype(int), shares, len(column.levels)).tolist()
            columns.append(replace(column, fill=tuple(fill)))
        return replace(encoding, columns=tuple(columns))

    def folds(self, cv: Any, X: Any, y: Any, groups: Any, classes: bool) -> list[Fold] | None:
        """The user's splits, as positions among these rows."""
        if cv is None and groups is None:
            return None
        if groups is not None:
            if np.shape(groups) != (len(y),):
                raise InputError(f"groups has shape {np.shape(groups)}, but there are {len(y)} rows. Give one a row.")
            groups = pd.factorize(pd.Series(groups), use_na_sentinel=False)[0]
            if not groups.any():
                raise InputError("All rows are in one group, so none can be held out. Give two groups or more.")
        folds: list[Fold] = []
        rows = np.arange(len(y))
        try:
            wanted = GroupKFold(min(FOLDS, groups.max() + 1)) if cv is None else cv
            for train, test in check_cv(wanted, y, classifier=classes).split(X, y, groups):
                parts = (rows[np.asarray(part)] if len(part) else rows[:0] for part in (train, test))  # or masks
                fold = Fold(*(np.flatnonzero(np.isin(self.positions, part)) for part in parts))
                if len(fold.train) > 1 and len(fold.held):
                    folds = [*folds[1 - 2 * FOLDS :], fold]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"cv={cv!r} cannot split these rows: {error}") from error
        if not folds:
            raise InputError("cv gave no split with rows on both sides. Use a splitter such as KFold(5).")
        return folds


def distinct_inputs(
    matrix: np.ndarray, targets: Targets, weights: np.ndarray | None, rng: np.random.Generator
) -> Sample:
    """The rows for `exact`, with targets as columns. A small sample comes first, so that a refusal is quick."""
    for most in 2 * limits.EXACT_ROWS, 50 * limits.EXACT_ROWS:
        sample = Sample.draw(matrix, targets.values, weights, most, rng)
        sample = sample.averaged_by_input(targets.columns(sample.targets).T)
        if len(sample.matrix) > limits.EXACT_ROWS:
            break
        if sample.is_whole:
            return sample
    raise InputError(
        f"method='exact' takes at most {limits.EXACT_ROWS:,} distinct rows, since it stores every pair "
        f"of them; X has {len(matrix):,} rows. Use the default method, or 'two-stage'."
    )


def _sorted_runs(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows that depends on their values alone, and where in it each run of equal rows starts."""
    order = np.argsort(table[:, 0])
    if (table[order[1:], 0] > table[order[:-1], 0]).all():
        return order, np.arange(len(order))
    keys = np.where(np.isnan(table), np.inf, table)
    order = np.lexsort(keys.T[::-1])
    keys = keys[order]
    return order, np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)])


def searched_rows(features: int, outputs: int, seconds: float | None) -> int:
    """How many rows the search may hold. With little time, fewer are worth preparing."""
    values = SEARCHED_VALUES if seconds is None else min(SEARCHED_VALUES, seconds * 500_000)
    return max(FEWEST_SEARCHED_ROWS, int(values / (features + outputs)))
