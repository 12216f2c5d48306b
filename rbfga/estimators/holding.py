"""Which rows are held out together: those that the user names, or else those that prove not to be independent."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rbfga.estimators import serial, twins
from rbfga.estimators.intake import Sample, Targets
from rbfga.network.encoding import Encoding
from rbfga.search.state.task import Fold, Method
from rbfga.search.state.tuning import FOLDS

COMPARED_COLUMNS = 32  # enough to tell rows apart
FEW_SPECIMENS, MANY_SPECIMENS = 30, 400
STRETCHES, FITS = 10, 5  # of a log; longer stretches overstate the error, and shorter ones keep their neighbours


@dataclass(frozen=True, eq=False)
class Holding:
    """Positions and labels refer to the rows of the `Sample`."""

    folds: list[Fold] | None = None  # None: any row may be held out alone
    in_time: bool = False  # whether the held-out rows are stretches of time
    labels: np.ndarray | None = None  # the groups that were found
    findings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, sample: Sample, encoding: Encoding, X: Any, targets: Targets, settings: dict[str, Any], groups: Any
    ) -> tuple[Sample, "Holding"]:
        """Also the sample that is left to fit."""
        y, at = targets.values[:, 0] if targets.values.shape[1] == 1 else targets.values, sample.positions
        if folds := sample.folds(settings["cv"], X, y, groups, targets.classes is not None):
            return sample, cls(folds, all(at[fold.train].max() < at[fold.held].min() for fold in folds))
        # An interpolant passes through every row, near copies too.
        return (sample, cls()) if settings["method"] == "exact" else cls.found(sample, encoding, targets)

    @classmethod
    def found(cls, sample: Sample, encoding: Encoding, targets: Targets) -> tuple[Sample, "Holding"]:
        """Also the sample without its near copies."""
        findings, compared = [], _compared(sample, encoding)
        if not compared:
            return sample, cls()
        points, values = _standardised(sample.matrix[:, compared]), _standardised(sample.targets, targets)
        if (labels := twins.copies(points, values)) is not None:
            firsts = np.sort(np.unique(labels, return_index=True)[1])
            findings.append(f"Rows: {len(labels) - len(firsts):,} are near copies of others, and count as repeats.")
            weights = np.bincount(labels, sample.weights)[labels[firsts]]
            sample, points, values = replace(sample.take(firsts), weights=weights), points[firsts], values[firsts]
        order, labels = sample.positions.argsort(), twins.specimens(points, values)
        # A specimen's repeats, one after another, would pass for a slow process.
        apart = order if labels is None else order[np.sort(np.unique(labels[order], return_index=True)[1])]
        examined = apart[serial.examined_rows(len(apart))]
        if serial.is_logged(points[examined], values[examined]):
            labels = order.argsort() * STRETCHES // len(order)
            findings.append(
                "Rows: they follow a slow process in order, and neighbours share their noise. "
                f"The error is that on {STRETCHES} whole stretches, held out of fits of their own."
            )
            return sample, cls(_folds(labels % FITS), True, labels, tuple(findings))
        if labels is None:
            return sample, cls(findings=tuple(findings))
        sizes = np.bincount(labels)
        findings.append(
            f"Rows: {sizes[sizes > 1].sum():,} look like repeats of {(sizes > 1).sum():,} specimens. "
            "Each specimen's rows are held out together."
        )
        shuffled = np.unique(labels, return_index=True)[1].argsort().argsort()[labels]
        return sample, cls(_folds(shuffled % FOLDS), False, labels, tuple(findings))

    @property
    def has_few_groups(self) -> bool:
        return self.in_time or (self.labels is not None and self.labels.max() < FEW_SPECIMENS)

    def shared_out(self, method: Method, is_rehearsal: bool) -> tuple[list[Fold] | None, list[Fold] | None]:
        """The folds that guide the search, and those that need a fit of their own to give an honest error."""
        if self.in_time:
            # Judged on stretches, a search has too few to choose by: it does no better there, and worse between rows.
            return None, None if is_rehearsal else self.folds
        # So few specimens that a search can fit those that judge it are as good as not held out.
        few = self.labels is not None and self.labels.max() < MANY_SPECIMENS
        holds_out = method.name == "exact" or bool(method.breeding and method.breeding.refinements and not few)
        return self.folds, None if holds_out or is_rehearsal else self.folds

    def groups(self, sample: Sample, rows: int) -> np.ndarray | None:
        """What was found, as a label for each row of X; -1 for a row that was merged into another or not sampled."""
        if not self.findings:
            return None
        groups = np.full(rows, -1)
        groups[sample.positions] = np.arange(len(sample.positions)) if self.labels is None else self.labels
        return groups


def _folds(parts: np.ndarray) -> list[Fold]:
    return [Fold(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in np.unique(parts)]


def _compared(sample: Sample, encoding: Encoding) -> list[int]:
    """The columns with the most values. Copies may well differ in an identifier, so those are left out."""
    head = np.sort(sample.matrix[: twins.NEIGHBOURHOOD], axis=0)
    variety = (np.diff(head, axis=0) > 0).sum(axis=0)
    variety *= [len(column.levels or ()) <= twins.DESIGN_LEVELS for column in encoding.columns]
    return [int(position) for position in np.argsort(-variety, kind="stable")[:COMPARED_COLUMNS] if variety[position]]


def _standardised(values: Any, targets: Targets | None = None) -> np.ndarray:
    """(rows, columns), with gaps at the mean. Classes become indicators."""
    if targets is not None and targets.classes is not None:
        values = values % COMPARED_COLUMNS == np.arange(min(len(targets.classes), COMPARED_COLUMNS))
    head = values[: twins.NEIGHBOURHOOD].astype(float)
    largest = np.nanmax(np.abs(head), axis=0).clip(1e-300)  # squares must not overflow
    spread = np.nanstd(head / largest, axis=0)
    values = (values / largest - np.nanmean(head / largest, axis=0)) / np.where(spread > 0, spread, 1)
    return np.nan_to_num(values, copy=False).clip(-1e9, 1e9)
