"""The rows as this package sees them, and what the user has fixed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfga.core.bases import Basis
from rbfga.core.input_map import InputMap
from rbfga.core.link import LINKS, Link
from rbfga.dense.patterns import Pattern
from rbfga.network.posterior import known_together


@dataclass(frozen=True, eq=False)
class Fixed:
    """None leaves a gene to the search."""

    basis: Basis | None = None
    tail: str | None = None
    link: str | None = None
    warps: tuple[str, ...] | None = None  # for each feature: "auto", "none" or "log"
    radii: np.ndarray | None = None  # (features,), in the user's units
    interpolates: bool = False

    def warped(self, kind: str, inputs: np.ndarray) -> np.ndarray:
        return np.array([(self.warps[feature] if self.warps else "auto") == kind for feature in inputs], bool)

    def links(self, targets: np.ndarray) -> list[Link]:
        if self.link is not None:
            return [Link(self.link)]
        return [Link(name) for name in (LINKS if np.nanmin(targets) > 0 else LINKS[:1])]


@dataclass(frozen=True, eq=False)
class Runs:
    """In the user's units, in random order."""

    columns: np.ndarray  # (features, rows)
    targets: np.ndarray  # (outputs, rows); NaN is a gap
    weights: np.ndarray  # (rows,)
    is_number: np.ndarray  # (features,); the others are indicators

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray | slice) -> "Runs":
        return replace(self, columns=self.columns[:, rows], targets=self.targets[:, rows], weights=self.weights[rows])

    @cached_property
    def inputs(self) -> np.ndarray:
        """The features that vary by more than rounding."""
        varies = np.ptp(self.columns, axis=1) > 8 * np.finfo(float).eps * np.abs(self.columns[:, 0])
        return np.flatnonzero(varies) if varies.any() else np.arange(1)

    @cached_property
    def box(self) -> InputMap:
        return InputMap.logging(self.columns, self.inputs, np.zeros(len(self.inputs)))

    @cached_property
    def points(self) -> np.ndarray:
        """(rows, inputs), each input within [-1, 1]."""
        return np.ascontiguousarray(self.box(self.columns).T)

    @cached_property
    def can_be_logged(self) -> np.ndarray:
        return self.is_number[self.inputs] & (self.columns[self.inputs].min(axis=1) > 0)

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern.of(self.points, self.is_number[self.inputs])

    @cached_property
    def shares(self) -> np.ndarray:
        return self.weights / self.weights.mean()

    @cached_property
    def blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return known_together(~np.isnan(self.targets.T))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(outputs, rows) -> (outputs,), weighted, and without the gaps."""
        known = ~np.isnan(values)
        return np.where(known, values, 0) @ self.shares / (known @ self.shares).clip(1e-300)

    def rms(self, values: np.ndarray) -> np.ndarray:
        """Free of overflow."""
        largest = np.fmax.reduce(np.abs(values), axis=1, initial=np.finfo(float).tiny)
        return largest * np.sqrt(self.mean(np.square(values / largest[:, None])))

    def rmse(self, predictions: np.ndarray) -> float:
        return overall(self.rms(predictions - self.targets))

    @cached_property
    def spread(self) -> float:
        return self.rmse(self.mean(self.targets)[:, None])

    def standardised(self, link: Link) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The targets under the link, (rows, outputs); and the mean and the spread that were taken out."""
        linked = link(self.targets)
        lowest = np.nanmin(linked, axis=1)  # so that a constant is its own mean exactly
        middle = lowest + self.mean(linked - lowest[:, None])
        spread = self.rms(linked - middle[:, None])
        spread = np.where(spread > 0, spread, 1.0)
        return (linked.T - middle) / spread, middle, spread


def overall(errors: np.ndarray) -> float:
    """The root mean square of the outputs' errors."""
    return float(np.hypot.reduce(errors, initial=0.0) / np.sqrt(len(errors)))
