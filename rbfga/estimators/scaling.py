"""Between the user's units and the search's: rows go in, networks come out."""

from dataclasses import dataclass

import numpy as np

from rbfga.network.encoding import Encoding
from rbfga.network.group import Group
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.rows import Rows
from rbfga.search.state.views import View, warp_through

IGNORED_RADIUS = 1e8


def moments(columns: np.ndarray, weights: np.ndarray, centred: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weighted mean and spread, free of overflow. A spread that rounding would explain is 0."""
    shares = weights / weights.sum()
    mean = columns[:, 0] + (columns - columns[:, :1]) @ shares if centred else np.zeros(len(columns))
    deviations = columns - mean[:, None]
    largest = np.abs(deviations).max(axis=1)
    deviations /= np.where(largest > 0, largest, 1)[:, None]
    spread = largest * np.sqrt(np.square(deviations, out=deviations) @ shares)
    return mean, np.where(largest > 4 * np.finfo(float).eps * np.abs(mean), spread, 0)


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
        is_number = [c.levels is None and not i for c in encoding.columns for i in range(len(c.feature_names))]
        spread = np.where(is_number, spread, 0.5) if standardise else _common(spread)
        target_offset, target_scale = moments(targets, weights, centred=bias)
        if classes:
            target_offset, target_scale = np.zeros(len(targets)), np.ones(len(targets))
        elif one_target_scale:
            target_scale = _common(target_scale)
        scale, target_scale = (np.where(values > 0, values, 1.0) for values in (spread, target_scale))
        return cls(offset, scale, kept, target_offset[:, None], target_scale[:, None], float(weights.mean()))

    def points(self, columns: np.ndarray) -> np.ndarray:
        return (columns[self.kept] - self.offset[self.kept, None]) / self.scale[self.kept, None]

    def rows(self, columns: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> Rows:
        shares = None if weights is None or (weights == self.mean_weight).all() else weights / self.mean_weight
        scaled = np.ascontiguousarray((targets - self.target_offset) / self.target_scale)
        return Rows(np.ascontiguousarray(self.points(columns)), scaled, shares)

    def group(self, chromosome: Chromosome) -> tuple[Group, np.ndarray]:
        """The chromosome with its weights, in the user's units; and the intercept."""
        traits, units, kept = chromosome.traits, chromosome.units, self.kept
        features, view, used = len(self.offset), traits.view, kept[traits.axes]
        offset, scale, mean, spread = self.offset.copy(), self.scale.copy(), 0.0, np.ones(len(kept))
        if view.warp is not None:
            knee, width, mean, spread = view.warp[:, :, 0]
            offset[kept] += scale[kept] * knee
            scale[kept] *= width
        centers, radii = np.zeros((units, features)), np.full((units, features), IGNORED_RADIUS)
        placed = np.zeros((units, len(kept)))
        placed[:, traits.axes] = chromosome.centers[:, traits.axes]
        radii[:, used] = np.exp(chromosome.log_radii[:, chromosome.radius_axes]) * spread[traits.axes]
        mix = None
        if traits.tilt is not None or view.whitening is not None:
            mix = np.eye(features)
            mix[np.ix_(used, used)] = np.eye(len(used)) if traits.tilt is None else traits.tilt
            if view.whitening is not None:
                mix[kept] = view.whitening @ mix[kept]
                placed = np.linalg.solve(view.whitening.T, placed.T).T
            mix[np.ix_(kept, kept)] *= spread / spread[:, None]
        centers[:, kept] = mean + spread * placed
        weights = chromosome.weights * self.target_scale.T
        intercept = self.target_offset[:, 0] + weights[units:].sum(axis=0)
        return Group(
            traits.basis, offset, scale, view.warp is not None, mix, centers, radii, weights[:units]
        ), intercept

    def chromosome(self, group: Group, points: np.ndarray, traits: Traits) -> Chromosome:
        """The reverse of `group`, for a warm start. The group's own way of seeing the inputs becomes a view."""
        kept, warp = self.kept, None
        knee, width = ((group.offset - self.offset) / self.scale)[kept], (group.scale / self.scale)[kept]
        mean, spread = -knee / width, 1 / width
        if group.warped:
            warp = warp_through(points, knee, width)
            mean, spread = warp[2:, :, 0]
        centers, radii = (group.centers[:, kept] - mean) / spread, group.radii[:, kept] / spread
        whitening = None
        if group.mix is not None:
            whitening = group.mix[np.ix_(kept, kept)] * spread[:, None] / spread
            centers = centers @ whitening
        used = np.flatnonzero(group.radii[:, kept].min(axis=0) < IGNORED_RADIUS / 10)
        inputs = tuple(used.tolist()) if 0 < len(used) < len(kept) else None
        view = View("inherited", warp, whitening)
        traits = Traits(traits.basis, traits.alpha, traits.shape, view, inputs, stiffness=traits.stiffness)
        log_radii = np.log(radii)
        if traits.shape == "spherical":
            log_radii = log_radii[:, traits.axes].mean(axis=1, keepdims=True)
        return Chromosome.of(centers, log_radii, traits)
