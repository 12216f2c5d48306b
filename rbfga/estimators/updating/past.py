"""The record of the rows that a network has seen: drawing rows like them, and adding a batch to it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from rbfga.core.design import row_blocks
from rbfga.errors import InputError
from rbfga.estimators import trust
from rbfga.estimators.intake import Sample, Targets
from rbfga.network.coverage import Coverage
from rbfga.network.model import RBFNetwork

BATCH_ROWS = 50_000
MOST_BALLS = 128
STAND_INS = 1500  # rows like the old ones, which hold an update to what the network knew
MEMORY = 200  # the most rows that an estimate of the error counts for, so that it can follow a change


@dataclass(frozen=True, eq=False)
class Batch:
    """Distinct rows, in random order."""

    columns: np.ndarray  # (features, rows)
    targets: np.ndarray  # (outputs, rows)
    weights: np.ndarray

    @classmethod
    def of(
        cls, network: RBFNetwork, X: Any, given: Targets, weights: np.ndarray | None, rng: np.random.Generator
    ) -> tuple["Batch", Sample]:
        sample = Sample.draw(network.encoding.matrix(X), given.values, weights, BATCH_ROWS, rng)
        columns = network.encoding.features(sample.matrix)
        return cls(columns, given.columns(sample.targets), sample.weights), sample

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray | slice) -> "Batch":
        return Batch(self.columns[:, rows], self.targets[:, rows], self.weights[rows])

    def joined(self, other: "Batch") -> "Batch":
        return Batch(*(np.hstack([getattr(self, part.name), getattr(other, part.name)]) for part in fields(self)))

    @cached_property
    def shares(self) -> np.ndarray:
        return self.weights / self.weights.sum()

    def sums(self, network: RBFNetwork) -> np.ndarray:
        return np.hstack([network.sums(self.columns[:, part]) for part in row_blocks(len(self), network.n_centers)])

    def is_novel(self, coverage: Coverage) -> np.ndarray:
        return coverage.remoteness(self.columns, coverage.distances(self.columns)) > 0

    def spans(self, coverage: Coverage) -> bool:
        """Whether it looks like a sample of all that went before, and not of one region."""
        shares = coverage.counts / coverage.counts.sum()
        middle, points = shares @ coverage.means, coverage.points(self.columns)
        variance = shares @ (np.square(coverage.means - middle) + np.square(coverage.spreads)) + 1e-9
        shifts, spreads = np.square(points.mean(axis=1) - middle) / variance, points.var(axis=1) / variance
        is_alike = shifts.max() < 0.2 + 10 / len(self) and spreads.mean() > 0.4
        return len(self) >= trust.FEWEST_ROWS and bool(is_alike and self.is_novel(coverage).mean() < 0.5)


def coverage_of(network: RBFNetwork) -> Coverage:
    if network.coverage is None:
        raise InputError("This network has no record of its training data's extent, so it cannot be updated.")
    return network.coverage


def rows_like(coverage: Coverage, count: int, rng: np.random.Generator, width: Any = 1.3) -> np.ndarray:
    """(features, count), by default spread a little more widely than the old rows, but never outside their box."""
    shares = np.sqrt(coverage.counts)
    balls = rng.choice(len(shares), count, p=shares / shares.sum())
    steps = width * coverage.spreads[balls] * rng.normal(size=(count, len(coverage.inputs)))
    steps /= np.maximum(np.linalg.norm(steps, axis=1) / coverage.reaches[balls], 1)[:, None]
    points = rng.normal(size=(count, len(coverage.offset)))
    points[:, list(coverage.inputs)] = coverage.means[balls] + steps
    return (coverage.offset + coverage.scale * points).clip(coverage.low, coverage.high).T


def strays(network: RBFNetwork) -> np.ndarray:
    """(features, units): earlier batches that were too small for a ball are known only by their units."""
    coverage, added = coverage_of(network), network.centers[len(network.groups[0].centers) :].T
    return added[:, coverage.remoteness(added, coverage.distances(added)) > 0]


def counted(coverage: Coverage, batch: Batch, kept: float = 1.0) -> Coverage:
    """With rows that lie among the old ones, of whose say the share `kept` remains."""
    gained = np.bincount(coverage.distances(batch.columns).argmin(axis=0), batch.weights, len(coverage.counts))
    return replace(coverage, counts=kept * coverage.counts + gained)


def widened(network: RBFNetwork, batch: Batch, errors: np.ndarray | None) -> RBFNetwork:
    """With balls around the batch, whose local `errors` are given. Too few rows cannot vouch for a region."""
    old = coverage_of(network)
    if len(batch) < trust.FEWEST_ROWS:
        return network
    new = trust.cover(batch.columns, batch.weights, old.offset, old.scale, old.inputs, most=4)
    names = "means", "spreads", "reaches", "counts"
    balls: dict[str, Any] = {name: np.concatenate([getattr(old, name), getattr(new, name)]) for name in names}
    coverage = replace(old, low=np.minimum(old.low, new.low), high=np.maximum(old.high, new.high), **balls)
    if old.holes is not None:
        empty = old.holes[old.depths(batch.columns).max(axis=1) < 0.5]
        coverage = replace(coverage, holes=empty if len(empty) else None)
    if network.errors is not None and errors is not None:
        local = np.vstack([network.errors.local, np.tile(errors, (len(new.counts), 1))])
        network = replace(network, errors=replace(network.errors, local=local))
    network = replace(network, coverage=coverage)
    while len(coverage_of(network).counts) > MOST_BALLS:
        network = _nearest_merged(network)
    return network


def _nearest_merged(network: RBFNetwork) -> RBFNetwork:
    coverage = coverage_of(network)
    apart = cdist(coverage.means, coverage.means) + np.diag(np.full(len(coverage.counts), np.inf))
    pair = list(np.unravel_index(apart.argmin(), apart.shape))
    shares = coverage.counts[pair] / coverage.counts[pair].sum()
    steps = coverage.means[pair] - (mean := shares @ coverage.means[pair])

    def merged(values: np.ndarray, one: Any) -> np.ndarray:
        return np.concatenate([np.delete(values, pair, axis=0), [one]])

    coverage = replace(
        coverage,
        means=merged(coverage.means, mean),
        spreads=merged(coverage.spreads, np.sqrt(shares @ (np.square(steps) + np.square(coverage.spreads[pair])))),
        reaches=merged(coverage.reaches, (np.linalg.norm(steps, axis=1) + coverage.reaches[pair]).max()),
        counts=merged(coverage.counts, coverage.counts[pair].sum()),
    )
    errors = network.errors and replace(
        network.errors, local=merged(network.errors.local, network.errors.local[pair].max(axis=0))
    )
    return replace(network, coverage=coverage, errors=errors)


def say(coverage: Coverage, batch: Batch, is_test: bool) -> float:
    """The batch's share in an estimate of the error. Rows that test what was estimated outweigh the distant past."""
    past = coverage.counts.sum()
    return float(
        batch.weights.sum() / (batch.weights.sum() + (min(past, MEMORY * batch.weights.mean()) if is_test else past))
    )
