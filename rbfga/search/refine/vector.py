"""A chromosome's continuous genes as one well-scaled vector of moves, with their priors and derivatives."""

from typing import NamedTuple

import numpy as np

from rbfga.core import design
from rbfga.search.state.chromosome import LOG_RADII, Chromosome
from rbfga.search.state.evaluation import geometry

# Precisions of the Gaussian priors at a stiffness of 1, in standardised units.
CENTER_PRIOR = 2.0
RADIUS_PRIOR = 6.0
WIDTH_PRIOR = 0.3
TILT_PRIOR = 60.0
SHARED_STEP = 0.3  # a gene that all units share has a far steeper slope than a unit's own
NARROWEST = -5.0  # under noise; single precision could not resolve a narrower unit
CENTER_STEP = 0.6


class Point(NamedTuple):
    centers: np.ndarray  # after the tilt
    precisions: np.ndarray
    tilt: np.ndarray | None
    K: np.ndarray


class Vector:
    """The moves are, in order: centres, each unit's log radii, log widths shared by all units, and the tilt."""

    def __init__(self, chromosome: Chromosome, stiffness: float | None = None) -> None:
        traits, self.chromosome = chromosome.traits, chromosome
        centers, precisions = geometry(chromosome)
        units, axes = centers.shape
        self.log_radii = chromosome.log_radii[:, chromosome.radius_axes]
        self.narrowest = NARROWEST if traits.stiffness else LOG_RADII[0]
        self.own = {"elliptical": axes, "fixed": 0}.get(traits.shape, 1)
        self.shared = {"spherical": 1, "fixed": 0}.get(traits.shape, axes)
        tilt = np.empty((0, 0)) if traits.tilt is None else traits.tilt
        self.shapes = centers.shape, (units, self.own), (self.shared,), tilt.shape
        self.ends = np.cumsum([0, *(np.prod(shape) for shape in self.shapes)]).tolist()

        anchors = chromosome.anchors[:, : chromosome.dimensions][:, traits.axes]
        self.anchors = anchors if traits.tilt is None else anchors @ tilt
        drift = self.log_radii - chromosome.anchors[:, chromosome.dimensions :][:, chromosome.radius_axes]
        self.start = self.join(centers, 0, 0, tilt)
        self.rest = self.join(self.anchors, -self._narrow(drift), 0, np.eye(len(tilt)))
        stiffness = traits.stiffness if stiffness is None else stiffness
        self.prior = stiffness * self.join(CENTER_PRIOR, RADIUS_PRIOR, WIDTH_PRIOR, TILT_PRIOR)
        # A narrow unit must move in small steps.
        center_steps = np.minimum(CENTER_STEP * precisions**-0.5, 1.0)
        self.steps = self.join(center_steps, 1, SHARED_STEP, SHARED_STEP * (1 - np.eye(len(tilt))))

    def _narrow(self, values: np.ndarray) -> np.ndarray:
        return values.mean(axis=1, keepdims=True) if self.own == 1 else values[:, : self.own]

    def split(self, vector: np.ndarray) -> list[np.ndarray]:
        return [vector[self.ends[i] : self.ends[i + 1]].reshape(shape) for i, shape in enumerate(self.shapes)]

    def join(self, *parts: np.ndarray | float) -> np.ndarray:
        vector = np.empty(self.ends[-1])
        for place, part in zip(self.split(vector), parts, strict=True):
            place[...] = part
        return vector

    def values(self, moves: np.ndarray) -> np.ndarray:
        return self.start + self.steps * moves

    def _log_radii(self, own: np.ndarray, shared: np.ndarray) -> np.ndarray:
        return (self.log_radii + own + shared).clip(self.narrowest, LOG_RADII[1]) if self.own else self.log_radii

    def point(self, values: np.ndarray) -> Point:
        centers, own, shared, tilt = self.split(values)
        precisions = np.exp(-2 * self._log_radii(own, shared))
        return Point(centers, precisions, tilt if tilt.size else None, design.coefficients(centers, precisions))

    def penalty(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log prior, and its gradient."""
        distance = values - self.rest
        pull = self.prior * distance
        return 0.5 * float(pull @ distance), pull

    def gradient(self, point: Point, by_s: np.ndarray, features: np.ndarray, untilted: np.ndarray) -> np.ndarray:
        """Carry a derivative with respect to s, (units, rows), back to the values."""
        centers, precisions, tilt, K = point
        axes = centers.shape[1]
        by_K = by_s @ features.T
        pulled = centers * by_K[:, -1:] - by_K[:, :axes]
        by_radii = -2 * precisions * (by_K[:, axes:-1] + centers * (pulled - by_K[:, :axes]))
        parts = [2 * precisions * pulled]
        if self.own:
            own = by_radii.sum(axis=1) if self.own == 1 else by_radii
            parts += [own, own.sum() if self.shared == 1 else by_radii.sum(axis=0)]
        if tilt is not None:
            parts.append(untilted[:axes] @ design.point_gradient(K.T.astype(by_s.dtype) @ by_s, features).T)
        return np.concatenate(parts, axis=None)

    def write(self, values: np.ndarray) -> None:
        """Make the values the chromosome's genes."""
        if not np.isfinite(values).all():
            return
        chromosome, axes = self.chromosome, self.chromosome.traits.axes
        centers, own, shared, tilt = self.split(values)
        chromosome.anchors = anchors = chromosome.anchors.copy()
        if tilt.size:
            if np.linalg.cond(tilt) > 1e5:  # the centres could not be taken back through it
                return
            centers = np.linalg.solve(tilt.T, centers.T).T
            chromosome.change(tilt=tilt.copy())
        chromosome.centers[:, axes] = centers
        if self.own:
            chromosome.log_radii[:, chromosome.radius_axes] = self._log_radii(own, shared)
            anchors[:, chromosome.dimensions :][:, chromosome.radius_axes] += shared
