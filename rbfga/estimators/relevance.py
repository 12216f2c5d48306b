"""Which inputs matter to a network: how much its outputs change when an input is swapped between two rows."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rbfga.network.encoding import Encoding
from rbfga.network.model import RBFNetwork

SWAPS = (20, 400)  # for each input, at least and at most
NEAR_COPY = 0.99  # the correlation from which a fit's choice between two inputs says little
COMPARED_ROWS = (20, 2000)  # with fewer, chance gives such correlations


class Relevance:
    """For the networks of one fit. `columns` is (features, rows), with the rows in random order."""

    def __init__(self, encoding: Encoding, columns: np.ndarray, target_scale: np.ndarray) -> None:
        self.encoding, self.columns, self.target_scale = encoding, columns, target_scale
        self._swaps: dict[tuple[int, int], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    @cached_property
    def families(self) -> np.ndarray:
        """For each input, the first of those that it is a near copy of; or itself."""
        owners, families = self.encoding.owners, np.arange(len(self.encoding.columns))
        numbers = np.flatnonzero([column.levels is None and not column.period for column in self.encoding.columns])
        values = _deviations(self.columns[owners.searchsorted(numbers), : COMPARED_ROWS[1]])
        if values.shape[1] >= COMPARED_ROWS[0] and len(numbers):
            # One wild row makes any two inputs correlate, so their ranks must agree too.
            ranks = _deviations(values.argsort(kind="stable").argsort().astype(float))
            alike = (np.abs(values @ values.T) > NEAR_COPY) & (np.abs(ranks @ ranks.T) > NEAR_COPY**10)
            for later, first in enumerate((alike | np.eye(len(alike), dtype=bool)).argmax(axis=1)):
                families[numbers[later]] = families[numbers[first]]
        return families

    def findings(self) -> list[str]:
        names = np.array([repr(column.name) for column in self.encoding.columns])
        return [
            f"Inputs: {', '.join(names[self.families == first])} are near copies, and share their relevance."
            for first in np.flatnonzero(np.bincount(self.families) > 1)
        ]

    def marked(self, network: RBFNetwork) -> RBFNetwork:
        """With each input's share of the squared change; for several targets, also its share for each."""
        family_of = self.families[self.encoding.owners]
        in_use = np.unique(np.concatenate([group.input_map.positions for group in network.groups]))
        affordable = min(2e8 / len(in_use) ** 2, 50_000) / max(network.n_centers, 1)
        count = int(np.clip(2 ** np.floor(np.log2(affordable)), *SWAPS))
        changes = np.zeros((len(network.intercept), len(network.inputs)))
        for family in np.unique(family_of[in_use]):
            own, members = np.flatnonzero(family_of == family), self.families == family
            if (family, count) not in self._swaps:
                self._swaps[family, count] = _swaps(self.columns[own], count)
            rows, donors, weights = self._swaps[family, count]
            sample = self.columns[:, rows]
            before = network.sums(sample)
            sample[own] = self.columns[np.ix_(own, donors)]
            change = np.square((network.sums(sample) - before) / self.target_scale) @ weights
            changes[:, members] = change[:, None] / members.sum()
        each = _shares(changes) if len(network.targets) > 1 else None
        return replace(network, input_relevance=_shares(changes.sum(axis=0)), target_relevance=each)


def _shares(changes: np.ndarray) -> np.ndarray:
    totals = changes.sum(axis=-1, keepdims=True)
    return changes / np.where(totals > 0, totals, 1)


def _deviations(values: np.ndarray) -> np.ndarray:
    """Each row about its mean, with length 1 or 0."""
    values = values - values[:, :1]
    values /= np.abs(values).max(axis=1, keepdims=True).clip(1e-300)
    values -= values.mean(axis=1, keepdims=True)
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-300)


def _swaps(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of rows, and weights under which they stand for all pairs.

    One row of each pair is drawn with a chance that grows with how unusual its values are, so that rare ones show.
    """
    rows, half = values.shape[1], count // 2
    chances = np.square(_deviations(values)).mean(axis=0) + 1 / rows
    chances /= chances.sum()
    unusual = chances.cumsum().searchsorted((np.arange(half) + 0.5) / half).clip(0, rows - 1)
    usual = np.random.default_rng(0).integers(rows, size=half)
    weights = np.tile(1 / (chances[unusual] + chances[usual]) / rows / half, 2)
    return np.r_[unusual, usual], np.r_[usual, unusual], weights
