"""Empty regions among the training inputs, which the coverage's few balls would hide."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from rbfga.dense.patterns import Pattern
from rbfga.network.coverage import Coverage

ROWS, PROBES, SPACED_ROWS = 1000, 300, 150
MOST_HOLES = 16
MOST_INPUTS = 8  # in more, all rows are far apart and no hole stands out
STEPS = 8  # a radius is rounded down to this many sizes a doubling, since it is one row's distance


def with_holes(coverage: Coverage, columns: np.ndarray) -> Coverage:
    """Probes between pairs of rows that are farther from every row than the rows' spacing become empty balls.

    The spacing is twice the 95th percentile of the distance to the nearest other row, or a design's own gap.
    """
    if len(coverage.inputs) > MOST_INPUTS or columns.shape[1] < 10:
        return coverage
    everything = coverage.points(columns[:, : 20 * ROWS]).T
    points, rng = everything[:ROWS], np.random.default_rng(0)
    is_number = np.array([not np.isin(columns[feature, :ROWS], (0, 1)).all() for feature in coverage.inputs])
    distances = cdist(points[:SPACED_ROWS], points, "sqeuclidean")
    spacing = 2 * np.sqrt(np.quantile(np.where(distances > 0, distances, distances.max()).min(axis=1), 0.95))
    first, second = points[rng.integers(len(points), size=(2, PROBES))]
    probes = first + rng.uniform(0.3, 0.7, (PROBES, 1)) * is_number * (second - first)
    probes = np.where(is_number, probes + 0.1 * spacing * rng.normal(size=probes.shape), probes)  # hides the pair
    radii = np.sqrt(cdist(probes, points, "sqeuclidean").min(axis=1))
    if not spacing or radii.max() <= spacing:
        return coverage
    spacing, holes = max(spacing, Pattern.of(points, is_number).widest_gap), []
    for _ in range(MOST_HOLES):
        if radii.max() <= spacing:
            break
        middle = probes[radii.argmax()]
        radius = max(cdist([middle], everything).min(), 1e-300)
        holes.append([*middle, 2 ** (np.floor(STEPS * np.log2(radius)) / STEPS)])
        radii[cdist([middle], probes)[0] <= radius / 2] = 0
    return replace(coverage, holes=np.array(holes), spacing=float(spacing)) if holes else coverage
