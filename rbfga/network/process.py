"""A posterior's variance at new points. Past `WHOLE` sites it is that of the nearest ones, which is never smaller."""

from typing import NamedTuple

import numpy as np

from rbfga.network.group import Group
from rbfga.network.posterior import JITTER, LEVEL_DIGITS, Posterior, Sites, factor, known_together

WHOLE = 1000  # sites that plain Python factors in seconds, as an export must
PATCH_PER_AXIS, LEAST_PATCH = 150, 300
FARTHEST_AXIS = 1e30  # the quadratic tail's variance stays finite
EVERYWHERE = -1


class Patch(NamedTuple):
    """The sites that give some outputs' variance, for points whose nearest unit is in the cell."""

    cell: int  # or EVERYWHERE
    sites: np.ndarray
    outputs: np.ndarray


def halved(points: np.ndarray, rows: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows in compact cells of about equal size, each split along its widest axis."""
    cells = [rows]
    while len(cells[0]) > most:
        ordered = (cell[points[cell, points[cell].std(axis=0).argmax()].argsort(kind="stable")] for cell in cells)
        cells = [half for cell in ordered for half in np.array_split(cell, 2)]
    return cells


class Process:
    """A patch's factor is cubic in its sites, and so is made only when first needed."""

    def __init__(self, posterior: Posterior, group: Group) -> None:
        self.posterior, self.group, self.kernel = posterior, group, posterior.kernel(group)
        self.sites, self.cells = posterior.sites(group), np.zeros(len(group.centers), int)
        self.levels = [np.unique(axis.round(LEVEL_DIGITS)) for axis in group.centers.T]
        sets = known_together(posterior.known)
        self.patches = [Patch(EVERYWHERE, sites, outputs) for sites, outputs in sets if len(sites) <= WHOLE]
        if large := [pair for pair in sets if len(pair[0]) > WHOLE]:
            self._divide(large)
        self._factors: dict[int, np.ndarray] = {}

    def _divide(self, sets: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """A patch has the sites nearest to its cell; and, for the trend, the first ones, which are scattered."""
        centers, count = self.group.centers, len(self.sites.points)
        size = int(np.clip(PATCH_PER_AXIS * centers.shape[1], LEAST_PATCH, WHOLE))
        cells = halved(centers / self.kernel.radii, np.arange(len(centers)), max(size * len(centers) // count // 3, 2))
        for number, cell in enumerate(cells):
            self.cells[cell] = number
            distances = self.kernel.distances(centers[cell], self.sites.points).min(axis=0)
            distances[: size // 8] = 0
            for sites, outputs in sets:
                self.patches.append(
                    Patch(number, np.sort(sites[distances[sites].argsort(stable=True)[:size]]), outputs)
                )

    def _unexplained(self, number: int, points: np.ndarray) -> np.ndarray:
        from scipy.linalg import solve_triangular

        known = self.patches[number].sites
        sites, own = self.sites.take(known), self.kernel.diagonal(points)
        if number not in self._factors:
            self._factors[number] = factor(self.kernel.between(sites, sites), self.posterior.nuggets[known])
        K = self.kernel.between(sites, Sites.of(points))
        explained = np.square(solve_triangular(self._factors[number], K, lower=True, check_finite=False)).sum(axis=0)
        return (own - explained).clip(0) + JITTER * own

    def variance(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> (outputs, rows), without the noise."""
        posterior, points = self.posterior, self.group.input_map(columns).T.clip(-FARTHEST_AXIS, FARTHEST_AXIS)
        total, members = np.empty((len(posterior.variance), len(points))), {EVERYWHERE: np.arange(len(points))}
        if self.patches[-1].cell != EVERYWHERE:
            cells = self.cells[self.kernel.distances(points, self.group.centers).argmin(axis=1)]
            members |= {cell: np.flatnonzero(cells == cell) for cell in np.unique(cells)}
        for number, (cell, _, outputs) in enumerate(self.patches):
            if (rows := members.get(cell)) is not None:
                total[np.ix_(outputs, rows)] = self._unexplained(number, points[rows])
        total *= posterior.variance[:, None]
        for axis in np.flatnonzero(posterior.between.any(axis=1)):
            t = np.interp(points[:, axis], self.levels[axis], np.arange(len(self.levels[axis]))) % 1
            total += np.outer(posterior.between[axis], np.square(4 * t * (1 - t)))
        return total
