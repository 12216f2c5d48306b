"""Finding the centres that are training rows, and so give those rows' inputs away."""

from dataclasses import replace
from typing import Any

import numpy as np

from rbfga.network.model import RBFNetwork

CHANCE = 1e-6  # that a centre placed at random would count as a row
NEAREST = 1e-3  # in standard deviations: a centre farther than this from a row never counts
BLOCK_VALUES = 2_000_000


class RowFinder:
    """`columns` is (features, rows), encoded but in the user's units. `scale` is each feature's standard deviation."""

    def __init__(self, columns: np.ndarray, scale: np.ndarray) -> None:
        self.columns, self.scale = columns, scale
        self._variety = (np.diff(np.sort(columns[:, :200]), axis=1) > 0).sum(axis=1)
        self._sorted: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def marked(self, network: RBFNetwork) -> RBFNetwork:
        found = int(self.on_rows(network).sum())
        return replace(network, centers_on_rows=max(found, network.centers_on_rows or 0))

    def on_rows(self, network: RBFNetwork) -> np.ndarray:
        """For each unit, whether its centre is some row, in the features that the network uses."""
        centers, features = network.centers, range(len(self.scale))
        heeded = np.vstack(
            [np.tile(np.isin(features, one.input_map.inputs), (len(one.centers), 1)) for one in network.groups]
        )
        used = np.flatnonzero(heeded.any(axis=0))
        found = np.zeros(len(centers), bool)
        if not len(used):
            return found
        # With few continuous inputs and many rows, some row is always close.
        continuous = max(1, int((self._variety[used] > 1).sum()))
        slack = min(NEAREST, (CHANCE / self.columns.shape[1]) ** (1 / continuous))
        tolerance = np.where(heeded, slack * self.scale + 4 * np.spacing(np.abs(centers)), np.inf)
        key = int(used[self._variety[used].argmax()])
        if key not in self._sorted:
            order = self.columns[key].argsort()
            self._sorted[key] = order, self.columns[key, order]
        order, values = self._sorted[key]
        firsts = values.searchsorted(centers[:, key] - tolerance[:, key])
        ends = values.searchsorted(centers[:, key] + tolerance[:, key], side="right")
        for unit in np.flatnonzero(ends > firsts):
            near = self.columns[:, order[firsts[unit] : ends[unit]]].T
            found[unit] = (np.abs(near - centers[unit]) <= tolerance[unit]).all(axis=1).any()
        return found


def count_centers_on_rows(network: RBFNetwork, X: Any) -> int:
    """For a DataFrame of any length, in bounded memory."""
    encoding, found = network.encoding, np.zeros(network.n_centers, bool)
    step = max(1, BLOCK_VALUES // len(network.features))
    for first in range(0, len(X), step):
        columns = encoding.features(encoding.matrix(X.iloc[first : first + step]))
        found |= RowFinder(columns, columns.std(axis=1)).on_rows(network)
    return int(found.sum())
