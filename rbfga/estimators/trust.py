"""What a network keeps in place of its training data: where that lay, and how large the errors were."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from rbfga.core.design import coefficients, expand, row_blocks
from rbfga.estimators.loudness import curves
from rbfga.network.coverage import LEVELS, PREDICTION, Coverage, Errors, closeness, loudness
from rbfga.network.model import FAR_OUTSIDE

FEWEST_ROWS = 5  # that a summary may describe
STRAY_REACHES = 3  # a row that is this far from its nearest ball would blow that ball up, and is left out
STRAY_WIDTHS = 3  # the same for the box; at 1, the ordinary tails of skewed inputs were cut off
REACH_STEPS = 8  # radii are rounded up to this many sizes a doubling, since each is one row's distance
BALLS = 24
ROWS_PER_BALL = 25
GROUPS_FREEDOM = 5  # of the t that their intervals reach at least
BORROWED_ROWS = 8  # how many rows' worth of the overall error each ball's estimate starts from


def _nearest(points: np.ndarray, means: np.ndarray) -> np.ndarray:
    K = coefficients(means, np.ones((len(means), 1)))
    parts = row_blocks(points.shape[1], len(means) + len(points))
    return np.concatenate([(expand(points[:, part]).T @ K.T).argmin(axis=1) for part in parts])


def _upper_ends(tops: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """From each feature's largest values, descending: a round bound, about as vague as those values are apart."""
    gaps = tops[:, 0] - tops[:, -1] if tops.shape[1] == FEWEST_ROWS else np.maximum(np.ptp(tops, axis=1), scale)
    is_shared = gaps == 0
    gaps = np.where(is_shared, 1, gaps)
    decades = 10 ** np.floor(np.log10(gaps))
    steps = decades * np.select([gaps >= 5 * decades, gaps >= 2 * decades], [5, 2], 1)
    return np.where(is_shared, tops[:, 0], np.maximum(np.ceil(tops[:, 0] / steps) * steps, tops[:, 0]))


def _box(columns: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round bounds of each feature. A few values that lie beyond the rest by several times its width are left out."""
    ordered, rows = np.sort(columns, axis=1), columns.shape[1]
    few = min(FEWEST_ROWS - 1, rows // 20)
    width = ordered[:, -1 - few, None] - ordered[:, few, None]
    ends = []
    for tops in -ordered[:, : few + FEWEST_ROWS], ordered[:, ::-1][:, : few + FEWEST_ROWS]:
        strays = ((tops - tops[:, few, None] > STRAY_WIDTHS * width) & (width > 0)).sum(axis=1, keepdims=True)
        ends.append(_upper_ends(np.take_along_axis(tops, strays + np.arange(min(rows, FEWEST_ROWS)), axis=1), scale))
    return 0.0 - ends[0], ends[1]


def _means(points: np.ndarray, owners: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(owners, axis) for axis in points]).T / np.bincount(owners)[:, None]


def _reaches(squares: np.ndarray, owners: np.ndarray) -> np.ndarray:
    reaches = np.zeros(owners.max() + 1)
    np.maximum.at(reaches, owners, np.sqrt(squares.sum(axis=0)))
    return np.maximum(reaches, max(np.median(reaches) / 2, 0.05))


def _clusters(points: np.ndarray, most: int, is_number: np.ndarray) -> np.ndarray:
    """Each row's cluster, or -1 for a stray. Clusters that are too small join their neighbours."""
    means = points[:, : int(np.clip(points.shape[1] // ROWS_PER_BALL, 1, most))].T
    # A few rounds of Lloyd's algorithm: KMeans would take longer to set up than a small fit does.
    for sample in *[points[:, :1500]] * 3, points:
        owners = np.unique(_nearest(sample, means), return_inverse=True)[1]
        means = _means(sample, owners)
    is_large = np.bincount(owners) >= FEWEST_ROWS
    if is_large.all() or not is_large.any():
        return owners
    reaches = _reaches(np.square(points - means[owners].T), owners)[is_large]
    loose, means, owners = ~is_large[owners], means[is_large], (np.cumsum(is_large) - 1)[owners]
    nearest = _nearest(points[:, loose], means)
    # A rare category does not make a row a stray.
    distances = np.linalg.norm((points[:, loose] - means[nearest].T)[is_number], axis=0)
    owners[loose] = np.where(distances > STRAY_REACHES * reaches[nearest], -1, nearest)
    return owners


def cover(
    columns: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    scale: np.ndarray,
    inputs: tuple[int, ...],
    most: int = BALLS,
) -> Coverage:
    """A box, and balls around rough clusters of the rows, which are in random order. Neither gives a row away."""
    (low, high), total = _box(columns, scale), weights.sum()
    columns = columns[:, :50_000]
    rows = np.flatnonzero(((columns >= low[:, None]) & (columns <= high[:, None])).all(axis=0))
    if 10 * len(rows) < 9 * columns.shape[1]:  # with so many, long tails are the rule
        rows = np.arange(columns.shape[1])
    used = list(inputs)
    columns = columns[used]
    points = (columns[:, rows] - offset[used, None]) / scale[used, None]
    owners = _clusters(points, most, ~((columns == 0) | (columns == 1)).all(axis=1))
    points, weights, owners = points[:, owners >= 0], weights[rows[owners >= 0]], owners[owners >= 0]
    means = _means(points, owners)
    squares = np.square(points - means[owners].T)
    reaches = 2 ** (np.ceil(REACH_STEPS * np.log2(1.01 * _reaches(squares, owners))) / REACH_STEPS)
    shares = np.bincount(owners, weights) * total / weights.sum()
    return Coverage(offset, scale, low, high, inputs, means, np.sqrt(_means(squares, owners)), reaches, shares)


def local_errors(
    coverage: Coverage,
    columns: np.ndarray,
    sums: np.ndarray,
    residuals: np.ndarray,
    spread: np.ndarray,
    is_grouped: bool = False,
) -> Errors:
    """From held-out predictions, `sums`, and their `residuals` in units of the target's `spread`: (outputs, rows).

    Rows that err in groups are far fewer than they seem: any curve would be chance, and so may a light tail.
    """
    features = np.r_[coverage.inputs, np.setdiff1d(np.arange(len(columns)), coverage.inputs)].astype(int)
    found = tuple(
        curve if curve.feature == PREDICTION else replace(curve, feature=int(features[curve.feature]))
        for curve in ([] if is_grouped else curves(columns[features], sums, residuals))
    )
    residuals = residuals / loudness(found, columns, sums)
    distances = coverage.distances(columns)
    # Strays have no ball. Their errors say nothing of the others', and their intervals widen with their distance.
    if (covered := coverage.remoteness(columns, distances) <= FAR_OUTSIDE).sum() >= FEWEST_ROWS:
        distances, residuals = distances[:, covered], residuals[:, covered]
    shares = closeness(distances)
    shares /= shares.sum(axis=0)
    squares = np.square(residuals)
    local = (shares @ squares.T + BORROWED_ROWS * squares.mean(axis=1)) / (shares.sum(axis=1)[:, None] + BORROWED_ROWS)
    local += 1e-32
    # Each row is judged against an estimate that leaves it out, as a new row would be.
    own = (np.square(shares) / (shares.sum(axis=1)[:, None] + BORROWED_ROWS)).sum(axis=0)
    expected = np.sqrt(((local.T @ shares - own * squares) / (1 - own)).clip(1e-32, None))
    quantiles = np.quantile(np.abs(residuals) / expected, LEVELS, axis=1, method="weibull")
    # Residuals that are all 0 say nothing of the errors' shape, and would leave no interval even far from the data.
    quantiles[:, quantiles[-1] < 0.5] = ndtri((1 + LEVELS) / 2)[:, None]
    if is_grouped:
        quantiles = np.maximum(quantiles, stdtrit(GROUPS_FREEDOM, (1 + LEVELS) / 2)[:, None])
    return Errors(spread, np.sqrt(local) * spread, quantiles, found)
