"""What pictures of one fit have in common: the view, the data and the range of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.errors import InputError
from rbfga.network.model import RBFNetwork

MARGIN = 0.06
CURVE_POINTS, GRID_POINTS = 1500, 160


@dataclass(frozen=True, eq=False)
class Scene:
    networks: Sequence[RBFNetwork]
    rows: np.ndarray  # (rows, inputs)
    y: np.ndarray  # (rows,): one target, or the classes
    output: int
    steps: np.ndarray  # (inputs, points): even steps across the view

    @staticmethod
    def of(networks: Sequence[RBFNetwork], X: Any, y: Any, output: int) -> "Scene":
        first = networks[0]
        if not -len(first.targets) <= output < len(first.targets):
            raise InputError(f"output={output} is not a target's position. Use 0 to {len(first.targets) - 1}.")
        rows = np.empty((0, len(first.inputs))) if X is None else np.asarray(first.encoding.matrix(X), float)
        known = y is not None and X is not None
        values = np.asarray(y).reshape(len(rows), -1)[:, output] if known else np.full(len(rows), np.nan)
        return Scene(networks, rows, values, output, _view(first, rows))

    @cached_property
    def points(self) -> np.ndarray:
        """(points, inputs): the whole grid."""
        return np.stack(np.meshgrid(*self.steps), axis=-1).reshape(-1, len(self.steps))

    def response(self, network: RBFNetwork) -> np.ndarray:
        return network.predict(self.points).reshape(len(self.points), -1)[:, self.output]

    @cached_property
    def heights(self) -> np.ndarray:
        """What sets the target's scale: the data if there is any, so that no wild corner flattens the rest."""
        y = self.y.astype(float)
        return y[np.isfinite(y)] if np.isfinite(y).any() else np.concatenate(list(map(self.response, self.networks)))


def centers_of(network: RBFNetwork) -> np.ndarray:
    """(units, inputs)."""
    return network.encoding.places(network.centers)


def _view(network: RBFNetwork, rows: np.ndarray) -> np.ndarray:
    """Across the data, or else the training box, or else the centres."""
    corners = rows[~np.isnan(rows).any(axis=1)]
    if not len(corners) and network.coverage is not None:
        corners = network.encoding.ranges(network.coverage.low, network.coverage.high).T
    elif not len(corners):
        corners = centers_of(network) if network.n_centers else np.zeros((1, len(network.inputs)))
    low, high = corners.min(axis=0), corners.max(axis=0)
    margin = np.where(high > low, MARGIN * (high - low), np.maximum(1, MARGIN * np.abs(low)))
    return np.linspace(low - margin, high + margin, CURVE_POINTS if len(low) == 1 else GRID_POINTS, axis=1)
