"""Finding rows that are one row twice, or repeats of one specimen.

Among independent rows, the distances to a row's neighbours grow steadily. Twins leave a jump in them.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

PROBES, NEIGHBOURHOOD = 256, 2048  # rows that are examined, and rows among which their neighbours are sought
MOST_TWINS = 40
FEWEST_TWINNED = (8, 0.1)  # rows, and their share beyond chance: fewer cannot flatter an error by much
COPY = (0.03, 0.03)  # a twin's distance as a share of the next row's, at most: in the inputs, and in the targets
SPECIMEN = (0.3, 0.5)
DESIGN_LEVELS = 12  # an input with no more values than this was set, not measured


def copies(points: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
    """A label for each row, shared by rows that differ by little more than rounding. None if few do.

    Both arrays are standardised, with one row for each row of data, in random order.
    """
    reaches = _reaches(points, targets, *COPY)
    return None if reaches is None else _linked(np.hstack([points / reaches[0], targets / reaches[1]]))


def specimens(points: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
    """The same for rows whose inputs nearly agree, and whose targets are far more alike than their neighbours'."""
    reaches = _reaches(points, targets, *SPECIMEN)
    return None if reaches is None else _linked(points / reaches[0])


def _reaches(points: np.ndarray, targets: np.ndarray, near: float, alike: float) -> tuple[float, float] | None:
    """How far apart twins lie in the inputs and in the targets, if there are more of them than chance explains."""
    if len(points) > NEIGHBOURHOOD:  # a random sample would part the twins; a region keeps them
        region = np.sort(cdist(points[:1], points)[0].argpartition(NEIGHBOURHOOD)[:NEIGHBOURHOOD])
        points, targets = points[region], targets[region]
    levels = 1 + np.count_nonzero(np.diff(np.sort(points, axis=0), axis=0), axis=0)
    measured, most = int((levels > DESIGN_LEVELS).sum()), min(MOST_TWINS, len(points) // 8)
    if not measured or not most:
        return None
    distances = cdist(points[:PROBES], points)
    np.fill_diagonal(distances, np.inf)
    probes = np.arange(len(distances))
    nearest = distances.argpartition(most)[:, : most + 1]
    nearest = np.take_along_axis(nearest, distances[probes[:, None], nearest].argsort(), axis=1)
    distances = distances[probes[:, None], nearest]
    jumps = distances[:, :-1] < near * distances[:, 1:]
    probes = probes[jumps.any(axis=1)]
    last = most - 1 - jumps[probes, ::-1].argmax(axis=1)
    # Rows that differ in an input with few values are a sweep of that setting.
    is_setting = levels <= max(DESIGN_LEVELS, np.sqrt(len(points)))
    repeats = (points[probes] == points[nearest[probes, last]])[:, is_setting].all(axis=1) | (near < SPECIMEN[0])
    probes, last = probes[repeats], last[repeats]
    # In d dimensions a jump has the chance near^d. Real inputs fill few of theirs, and lie in clumps.
    chance = 2 * near ** min(measured, 2)
    if len(probes) < max(FEWEST_TWINNED[0], (FEWEST_TWINNED[1] + chance) * len(distances)):
        return None
    widths, gaps = distances[probes, last], distances[probes, last + 1]
    if np.median(widths) == 0 and levels.max() < len(np.unique(points, axis=0)) / 2:
        return None  # settings recur in other combinations, so equal rows are a design's replicates
    if measured == 1 and np.median(widths) == 0:
        return None  # so are equal readings of a single quantity
    within, between = (
        np.linalg.norm(targets[probes] - targets[nearest[probes, rank]], axis=1) for rank in (last, last + 1)
    )
    usual = np.quantile(between, 0.9) or np.inf  # a few wild targets must not decide
    if not within.clip(0, usual).mean() < alike * between.clip(0, usual).mean():
        return None
    reach = min(2 * np.quantile(widths, 0.9), np.median(gaps) / 2)
    return max(float(reach), 1e-9), max(2 * float(np.quantile(within, 0.9)), 1e-9)


def _linked(points: np.ndarray) -> np.ndarray | None:
    """Labels that join rows within a distance of 1. None if that chains much of the table together."""
    distinct, back = np.unique(points, axis=0, return_inverse=True)  # equal points would make the tree quadratic
    count = len(distinct)
    neighbours = KDTree(distinct).query(distinct, 8, distance_upper_bound=1)[1]
    rows, ranks = np.nonzero(neighbours < count)
    links = coo_array((np.ones(len(rows)), (rows, neighbours[rows, ranks])), shape=(count, count))
    labels = connected_components(links, directed=False)[1][back.ravel()]
    return labels if np.bincount(labels).max() <= len(labels) / 4 else None
