"""A chromosome's continuous genes as one well-scaled vector, with their priors."""

import numpy as np

from rbfga.core.kernels.descents import Space, split
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome


def space_of(chromosome: Chromosome, prior: float) -> Space:
    """In order: centres after the tilt, moves of each unit's log radii, moves that all share, the transposed tilt."""
    traits, tilt, axes, own = chromosome.traits, chromosome.tilt, chromosome.axes, chromosome.own_radii
    centers, anchors, base = chromosome.centers, chromosome.anchors[:, :axes], chromosome.log_radii.copy()
    turn = np.empty((0, 0)) if tilt is None else tilt.T
    if tilt is not None:
        centers, anchors = centers @ tilt, anchors @ tilt
    shapes = centers.shape, (len(centers), own), (1, min(own, 1) * base.shape[1]), turn.shape
    vectors, eye, (center_step, shared_step) = (
        np.empty((4, sum(a * b for a, b in shapes))),
        np.eye(len(turn)),
        tuning.STEPS,
    )
    home = chromosome.anchors[:, axes:] - base
    parts = (
        (centers, 0, 0, turn),
        (np.minimum(center_step * np.exp(base), 1), 1, shared_step, shared_step * (1 - eye)),
        (
            anchors,
            home.mean(axis=1, keepdims=True) if own == 1 else home[:, :own],
            0,
            eye if traits.tilt_anchor is None else traits.tilt_anchor.T,
        ),
        [prior * precision for precision in tuning.PRIORS],
    )
    for vector, values in zip(vectors, parts, strict=True):
        for place, value in zip(split(vector, shapes), values, strict=True):
            place[...] = value
    limits = tuning.NARROWEST if traits.noisy else tuning.LOG_RADII[0], tuning.LOG_RADII[1]
    return Space(traits.basis, shapes, vectors[0], vectors[1], vectors[2], vectors[3], base, limits)


def geometry(space: Space, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres after the tilt, the log radii, and the transposed tilt."""
    centers, own, shared, turn = split(values, space.shapes)
    return centers, (space.base + own + shared).clip(*space.limits) if own.size else space.base, turn


def write(chromosome: Chromosome, space: Space, values: np.ndarray) -> None:
    """Make the values the chromosome's genes."""
    centers, log_radii, turn = geometry(space, values)
    if not np.isfinite(values).all() or (turn.size and np.linalg.cond(turn) > 1e5):
        return
    if turn.size:
        centers = np.linalg.solve(turn, centers.T).T
        chromosome.set_tilt(turn.T)
    chromosome.centers[...], chromosome.log_radii[...] = centers, log_radii
    if chromosome.own_radii:
        chromosome.anchors = chromosome.anchors.copy()
        chromosome.anchors[:, chromosome.axes :] += split(values, space.shapes)[2]
