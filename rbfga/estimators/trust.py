"""What a network keeps in place of its training data: where that lay, how large the errors were, what mattered."""

import numpy as np
from scipy.special import ndtri

from rbfga.network.coverage import LEVELS, Coverage, Errors, closeness
from rbfga.network.design import coefficients, expand, row_blocks
from rbfga.network.model import RBFNetwork

BALLS = 24
ROWS_PER_BALL = 25
BORROWED_ROWS = 8  # how many rows' worth of the overall error each ball's estimate starts from
SHUFFLED_ROWS = 400


def _nearest(points: np.ndarray, means: np.ndarray) -> np.ndarray:
    K = coefficients(means, np.ones((len(means), 1)))
    parts = row_blocks(points.shape[1], len(means) + len(points))
    return np.concatenate([(expand(points[:, part]).T @ K.T).argmin(axis=1) for part in parts])


def cover(
    columns: np.ndarray, weights: np.ndarray, offset: np.ndarray, scale: np.ndarray, most: int = BALLS
) -> Coverage:
    """Balls around rough clusters of the rows, which are in random order."""
    points = (columns[:, :50_000] - offset[:, None]) / scale[:, None]
    means = points[:, : int(np.clip(points.shape[1] // ROWS_PER_BALL, 1, most))].T
    # A few rounds of Lloyd's algorithm: KMeans would take longer to set up than a small fit does.
    for sample in *[points[:, :1500]] * 3, points:
        owners = np.unique(_nearest(sample, means), return_inverse=True)[1]
        counts = np.bincount(owners)
        means = np.array([np.bincount(owners, axis) for axis in sample]).T / counts[:, None]
    squares = np.square(points - means[owners].T)
    spreads = np.sqrt(np.array([np.bincount(owners, axis) for axis in squares]).T / counts[:, None])
    reaches = np.zeros(len(means))
    np.maximum.at(reaches, owners, np.sqrt(squares.sum(axis=0)))
    reaches = np.maximum(1.05 * reaches, max(np.median(reaches) / 2, 0.05))
    shares = np.bincount(owners, weights[: len(owners)]) * weights.sum() / weights[: len(owners)].sum()
    return Coverage(offset, scale, columns.min(axis=1), columns.max(axis=1), means, spreads, reaches, shares)


def local_errors(coverage: Coverage, columns: np.ndarray, residuals: np.ndarray, spread: np.ndarray) -> Errors:
    """From held-out `residuals`, (outputs, rows), in units of the target's `spread`."""
    distances = coverage.distances(columns)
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
    return Errors(spread, np.sqrt(local) * spread, quantiles)


def relevance(network: RBFNetwork, columns: np.ndarray, target_scale: np.ndarray) -> np.ndarray:
    """Each input's share of the squared change in the outputs when it alone is shuffled."""
    owners = network.encoding.owners
    count = int(np.clip(2e8 / (len(owners) ** 2 * network.n_centers), 20, SHUFFLED_ROWS))
    sample = columns[:, : min(count, max(20, 50_000 // network.n_centers))].copy()
    before, changes = network.outputs(sample), np.zeros(len(network.inputs))
    (group, *others) = network.groups
    in_use = (group.radii.min(axis=0) < 1e7) | (group.mix is not None) | bool(others)
    for position in np.unique(owners[in_use]):
        own = sample[owners == position]
        sample[owners == position] = np.roll(own, 1, axis=1)
        changes[position] = np.square((network.outputs(sample) - before) / target_scale).mean()
        sample[owners == position] = own
    return changes / changes.sum() if changes.sum() > 0 else changes
