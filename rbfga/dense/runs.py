"""The rows as this package sees them, and what the user has fixed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbfga.core.bases import Basis
from rbfga.core.input_map import InputMap
from rbfga.core.link import IDENTITY, LINKS, Link
from rbfga.dense.patterns import CROWDED_ROWS, FEW_LEVELS, Pattern, crowding
from rbfga.network.posterior import Sites, known_together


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


class Slopes(NamedTuple):
    """Derivatives of the targets, each at one row and along one input."""

    rows: np.ndarray  # (slopes,)
    directions: np.ndarray  # (features, slopes): how fast the features move with that input
    values: np.ndarray  # (outputs, slopes); NaN is a gap

    def keeping(self, kept: np.ndarray) -> "Slopes | None":
        return Slopes(*(part[..., kept] for part in self)) if kept.any() else None


@dataclass(frozen=True, eq=False)
class Runs:
    """In the user's units, in random order."""

    columns: np.ndarray  # (features, rows)
    targets: np.ndarray  # (outputs, rows); NaN is a gap
    weights: np.ndarray  # (rows,)
    is_number: np.ndarray  # (features,); the others are indicators
    circles: tuple[int, ...] = ()  # the features that are a periodic input's cosine; its sine follows
    slopes: Slopes | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray | slice) -> "Runs":
        part = replace(self, columns=self.columns[:, rows], targets=self.targets[:, rows], weights=self.weights[rows])
        if self.slopes is None:
            return part
        places = np.full(len(self), -1)
        places[rows] = range(len(part))
        moved = self.slopes._replace(rows=places[self.slopes.rows])
        return replace(part, slopes=moved.keeping(moved.rows >= 0))

    def joined(self, other: "Runs") -> "Runs":
        rows = {name: np.hstack([vars(self)[name], vars(other)[name]]) for name in ("columns", "targets", "weights")}
        later = other.slopes and other.slopes._replace(rows=other.slopes.rows + len(self))
        parts = [np.hstack(part) for part in zip(*filter(None, (self.slopes, later)), strict=True)]
        return replace(self, **rows, slopes=Slopes(*parts) if parts else None)  # type: ignore[arg-type]

    @cached_property
    def unit_slopes(self) -> Slopes | None:
        """The slopes along inputs that vary, with directions of length 1 among the `points`."""
        if self.slopes is None:
            return None
        rows, directions, values = self.slopes
        lengths = np.hypot.reduce(directions[self.inputs] / self.box.scale[:, None], axis=0, initial=0.0)
        safe, values = np.where(lengths > 0, lengths, 1), values + 0 * self.targets[:, rows]  # a link needs the target
        return Slopes(rows, directions / safe, values / safe).keeping((lengths > 0) & ~np.isnan(values).all(axis=0))

    @cached_property
    def sources(self) -> np.ndarray:
        """The row of each *site*. The sites are the rows' targets, and then the `unit_slopes`."""
        return np.r_[np.arange(len(self)), self.unit_slopes.rows if self.unit_slopes else np.arange(0)]

    def sites(self, input_map: InputMap) -> Sites:
        points, slopes = input_map(self.columns).T, self.unit_slopes
        if slopes is None:
            return Sites.of(points)
        used = input_map.positions
        directions = slopes.directions[used] / input_map.stretch(self.columns[used][:, slopes.rows])
        return Sites.of(points, slopes.rows, directions.T)

    def nuggets(self, of_values: float, of_slopes: float) -> np.ndarray:
        """(sites,)."""
        return np.where(np.arange(len(self.sources)) < len(self), of_values, of_slopes) / self.shares[self.sources]

    @cached_property
    def site_blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return self.blocks if self.unit_slopes is None else known_together(~np.isnan(self.observed(IDENTITY)[0]))

    def observed(self, link: Link) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `standardised`, but (sites, outputs)."""
        (targets, middle, spread), slopes = self.standardised(link), self.unit_slopes
        if slopes is not None:
            linked = slopes.values * np.exp(link.log_slope(self.targets[:, slopes.rows]))
            targets = np.vstack([targets, linked.T / spread])
        return targets, middle, spread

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
    def is_straight(self) -> np.ndarray:
        """(features,): the numbers that have no period. Only they are warped."""
        return self.is_number & ~np.isin(range(len(self.columns)), np.add.outer(self.circles, (0, 1)))

    def on_circles(self, columns: np.ndarray) -> np.ndarray:
        """Points between rows, moved to where a periodic input can put them."""
        columns = columns.copy()
        for cosine in self.circles:
            phase = np.arctan2(columns[cosine + 1], columns[cosine])
            columns[cosine : cosine + 2] = np.cos(phase), np.sin(phase)
        return columns

    @cached_property
    def can_be_logged(self) -> np.ndarray:
        return self.is_straight[self.inputs] & (self.columns[self.inputs].min(axis=1) > 0)

    @cached_property
    def pattern(self) -> Pattern:
        """A crowd repeats its values, but they are no levels."""
        pattern = Pattern.of(self.points, self.is_number[self.inputs])
        if self.crowds is None or pattern.is_grid:
            return pattern
        return replace(pattern, levels={axis: on for axis, on in pattern.levels.items() if len(on) <= FEW_LEVELS})

    @cached_property
    def crowds(self) -> np.ndarray | None:
        """See `crowding`. Rows that are spread evenly over decades only look crowded."""
        if len(self) not in CROWDED_ROWS or (counts := crowding(self.points)) is None:
            return None
        logged = self.points.copy()
        logs = np.log(self.columns[self.inputs[self.can_be_logged]]).T
        logged[:, self.can_be_logged] = 2 * logs / np.ptp(logs, axis=0).clip(1e-300)
        return None if crowding(logged) is None else counts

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
