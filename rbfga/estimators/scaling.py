"""Between the user's units and the search's: rows go in, networks come out."""

from dataclasses import dataclass, replace

import numpy as np

from rbfga.core.input_map import InputMap
from rbfga.dense.runs import Runs
from rbfga.network.encoding import Encoding
from rbfga.network.group import Group
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows

INDICATOR_SCALE = 0.5  # the spread of an indicator that is set in half of the rows


def moments(columns: np.ndarray, weights: np.ndarray, centred: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weighted mean and spread, free of overflow. A spread that rounding would explain is 0."""
    shares = weights / weights.sum()
    mean = columns[:, 0] + (columns - columns[:, :1]) @ shares if centred else np.zeros(len(columns))
    deviations = columns - mean[:, None]
    largest = np.abs(deviations).max(axis=1)
    deviations /= np.where(largest > 0, largest, 1)[:, None]
    spread = largest * np.sqrt(np.square(deviations, out=deviations) @ shares)
    return mean, np.where(largest > 4 * np.finfo(float).eps * np.abs(mean), spread, 0)


def numeric_features(encoding: Encoding) -> np.ndarray:
    """Which features are not indicators."""
    columns = encoding.columns
    return np.array([c.levels is None and i < len(c.fill) for c in columns for i in range(len(c.feature_names))])


def runs_for(encoding: Encoding, columns: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Runs:
    return Runs(columns, targets, weights, numeric_features(encoding), encoding.circles)


def _common(spread: np.ndarray) -> np.ndarray:
    largest = spread.max() or 1.0
    return np.full(len(spread), largest * np.sqrt(np.mean(np.square(spread / largest))))


@dataclass(frozen=True, eq=False)
class Scaling:
    offset: np.ndarray  # (features,)
    scale: np.ndarray
    kept: np.ndarray  # the features that vary; the search sees no others
    target_offset: np.ndarray  # (outputs, 1)
    target_scale: np.ndarray
    mean_weight: float
    logs: InputMap | None = None  # of the kept features, in place of `offset` and `scale`, where the user logs some

    @classmethod
    def learn(
        cls,
        encoding: Encoding,
        columns: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        *,
        standardise: bool,
        bias: bool,
        classes: bool,
        one_target_scale: bool,
    ) -> "Scaling":
        offset, spread = moments(columns, weights)
        kept = np.flatnonzero(spread) if spread.any() else np.arange(1)
        # Standardising would put the rows of a rare category far from all others.
        spread = np.where(numeric_features(encoding), spread, INDICATOR_SCALE) if standardise else _common(spread)
        for cosine in encoding.circles:  # a circle stays round
            spread[cosine : cosine + 2] = _common(spread[cosine : cosine + 2])
        target_offset, target_scale = moments(targets, weights, centred=bias)
        if classes:
            target_offset, target_scale = np.zeros(len(targets)), np.ones(len(targets))
        elif one_target_scale:
            target_scale = _common(target_scale)
        scale, target_scale = (np.where(values > 0, values, 1.0) for values in (spread, target_scale))
        return cls(offset, scale, kept, target_offset[:, None], target_scale[:, None], float(weights.mean()))

    def logging(self, columns: np.ndarray, weights: np.ndarray, logged: np.ndarray) -> "Scaling":
        logs = InputMap.logging(columns, self.kept, logged)
        offset, scale = moments(logs(columns), weights)
        scale = np.where(scale > 0, scale, 1.0)
        return replace(self, logs=replace(logs, offset=logs.offset + logs.scale * offset, scale=logs.scale * scale))

    def points(self, columns: np.ndarray) -> np.ndarray:
        if self.logs is not None:
            return self.logs(columns)
        return (columns[self.kept] - self.offset[self.kept, None]) / self.scale[self.kept, None]

    def rows(self, columns: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> Rows:
        shares = None if weights is None or (weights == self.mean_weight).all() else weights / self.mean_weight
        scaled = np.ascontiguousarray((targets - self.target_offset) / self.target_scale)
        return Rows(np.ascontiguousarray(self.points(columns)), scaled, shares)

    def group(self, chromosome: Chromosome) -> tuple[Group, np.ndarray]:
        """The chromosome with its weights, in the user's units; and the intercept."""
        traits, weights = chromosome.traits, chromosome.weights * self.target_scale.T
        input_map = replace(traits.input_map, inputs=tuple(self.kept[traits.input_map.positions].tolist()))
        radii = np.broadcast_to(np.exp(chromosome.log_radii), chromosome.centers.shape)
        if self.logs is None:
            input_map = input_map.after(self.offset, self.scale)
        else:  # the search then warps nothing itself
            logs = self.logs.keeping(traits.input_map.positions)
            offset, scale = logs.offset + logs.scale * input_map.offset, logs.scale * input_map.scale
            input_map = replace(logs, offset=offset, scale=scale, mix=input_map.mix)
        group = Group(traits.basis, input_map, chromosome.centers, radii, weights[: len(radii)])
        return group, self.target_offset[:, 0] + weights[len(radii) :].sum(axis=0)
