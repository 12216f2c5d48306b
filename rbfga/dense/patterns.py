"""Levels, lines and crowds among the rows. There a row has close neighbours, so leaving it out tests nothing."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from rbfga.network.posterior import LEVEL_DIGITS

FEW_LEVELS = 8  # with more, neighbouring levels test the space between them well enough
LINE_ROWS = 8
LINE_INPUTS = 3  # in more, a search for neighbours is slow, and clusters pass for lines
CROWDED_ROWS, SPACED_ROWS = range(10, 1001), 100  # among which crowds are sought, and that show their spacing
CLOSE, PLACE = 0.1, 0.33  # of the lone rows' spacing: a crowded row's nearest neighbour, and the radius of a crowd
CROWD = 0.15  # of the rows, in the fullest place


@dataclass(frozen=True, eq=False)
class Pattern:
    points: np.ndarray  # (rows, inputs)
    levels: dict[int, np.ndarray]  # for each numeric input on which at least 40% of the rows repeat a value
    lines: list[np.ndarray]  # the rows of each
    line_gap: float
    is_grid: bool  # whether at least half of all combinations of levels were run

    @classmethod
    def of(cls, points: np.ndarray, is_number: np.ndarray) -> "Pattern":
        values = {int(axis): np.unique(points[:, axis].round(LEVEL_DIGITS)) for axis in np.flatnonzero(is_number)}
        levels = {axis: found for axis, found in values.items() if 2 <= len(found) <= 0.6 * len(points)}
        is_grid = len(levels) == len(values) > 1 and math.prod(map(len, levels.values())) <= 2 * len(points)
        lines = _lines(points[:, is_number]) if 2 <= len(values) <= LINE_INPUTS else ([], 0.0)
        return cls(points, levels, *lines, is_grid)

    @property
    def coarse(self) -> list[int]:
        """The inputs with few levels, of which one at least can be held out."""
        return [axis for axis, levels in self.levels.items() if 3 <= len(levels) <= FEW_LEVELS]

    def inner_levels(self, axis: int) -> list[np.ndarray]:
        """The rows on each. Leaving out a level at the end would test extrapolation."""
        values = self.points[:, axis].round(LEVEL_DIGITS)
        return [np.flatnonzero(values == level) for level in self.levels[axis][1:-1]]

    def held_together(self) -> list[np.ndarray]:
        """The levels or lines of a designed experiment; nothing for a table that only has some discrete inputs."""
        if self.is_grid and self.coarse:
            return [rows for axis in self.coarse for rows in self.inner_levels(axis)]
        return [] if self.levels else self.lines

    @property
    def widest_gap(self) -> float:
        """How far from every row a point may lie by design: most of a cell, or of the way between two lines."""
        cell = math.hypot(*(np.diff(levels).max() for levels in self.levels.values()))
        return max(0.6 * cell, 0.75 * self.line_gap)


def crowding(points: np.ndarray) -> np.ndarray | None:
    """How many rows share each one's place, if many close in on a few points, as an optimiser's do."""
    close, spacing = np.quantile(np.partition(cdist(points[:SPACED_ROWS], points), 1)[:, 1], [0.25, 0.85])
    if close >= CLOSE * spacing:
        return None
    counts = (cdist(points, points) <= PLACE * spacing).sum(axis=1)
    return counts if counts.max() >= max(CROWD * len(points), 4) else None


def _lines(points: np.ndarray) -> tuple[list[np.ndarray], float]:
    """Survey lines at any slant, and their spacing.

    Rows are joined within two steps, a step being the median distance to the second neighbour. The pieces count if
    they hold 90% of the rows, none has over 60%, and the median piece is over three steps from every other row.
    """
    if len(points) < 3 * LINE_ROWS:
        return [], 0.0
    tree = KDTree(points)
    step = np.median(tree.query(points, [3])[0])
    if not step:
        return [], 0.0
    pairs = tree.query_pairs(2 * step, output_type="ndarray")
    labels = connected_components(coo_matrix((np.ones(len(pairs)), pairs.T), (len(points),) * 2), directed=False)[1]
    sizes = np.bincount(labels)
    if sizes[sizes >= LINE_ROWS].sum() < 0.9 * len(points) or sizes.max() > 0.6 * len(points):
        return [], 0.0
    lines = [np.flatnonzero(labels == label) for label in np.flatnonzero(sizes >= LINE_ROWS)]
    gap = float(np.median([KDTree(np.delete(points, rows, 0)).query(points[rows])[0].min() for rows in lines[:15]]))
    return (lines, gap) if gap > 3 * step else ([], 0.0)
