"""What kernels are given. They allocate nothing, and rows of data come in whole vectors."""

from typing import Any, NamedTuple

import numpy as np

LINE_BYTES = 64
VECTOR_BYTES = 256  # the widest vector of any processor


def padded(count: int, dtype: Any) -> int:
    step = VECTOR_BYTES // np.dtype(dtype).itemsize
    return -(-count // step) * step


def buffers(count: int, dtype: Any, *heights: int) -> list[np.ndarray]:
    """Uninitialised arrays whose rows hold `count` values and start on a cache line.

    A row is an odd number of vectors long, or else a column would crowd into a few of the cache's sets.
    """
    size = np.dtype(dtype).itemsize
    stride = (-(-count * size // VECTOR_BYTES) | 1) * VECTOR_BYTES // size
    memory = np.empty(sum(heights) * stride + LINE_BYTES // size, dtype)
    first = -memory.__array_interface__["data"][0] % LINE_BYTES // size
    whole, parts = memory[first : first + sum(heights) * stride].reshape(-1, stride), []
    for height in heights:
        parts.append(whole[:height])
        whole = whole[height:]
    return parts


class Table(NamedTuple):
    """Rows of data, one in each column: [points; root of the weight; root * targets]. The padding weighs nothing."""

    values: np.ndarray
    axes: int
    rows: int

    @classmethod
    def of(cls, points: np.ndarray, targets: np.ndarray | None, roots: np.ndarray | None, dtype: Any) -> "Table":
        axes, rows = points.shape
        (values,) = buffers(rows, dtype, axes + 1 + (0 if targets is None else len(targets)))
        values[:axes, :rows] = points
        values[axes, :rows] = 1 if roots is None else roots
        if targets is not None:
            values[axes + 1 :, :rows] = targets if roots is None else targets * roots
        values[:, rows:] = 0
        return cls(values, axes, rows)

    @property
    def outputs(self) -> int:
        return len(self.values) - self.axes - 1


class Units(NamedTuple):
    """s = sum(((turn @ point) * scales - shifts) ** 2): the scales are 1 / radius, and the shifts centre / radius."""

    scales: np.ndarray  # (units, axes)
    shifts: np.ndarray
    turn: np.ndarray  # the transposed mix; without rows, the identity
    activate: int  # the address of the basis's compiled formula


class Genes(NamedTuple):
    """Views of one flat vector. A unit's log radii are a base, plus its `own`, plus those that all have `shared`."""

    centers: np.ndarray  # (units, axes), after the mix
    own: np.ndarray  # (units, 0 or 1 or axes)
    shared: np.ndarray  # (1, 0 or 1 or axes)
    turn: np.ndarray
    extra: np.ndarray  # what a refiner moves beside the genes


class Descent(NamedTuple):
    """A refinement in progress."""

    vectors: np.ndarray  # flat: VALUES, GRADIENT, STEPS, REST, PRIOR, and then the optimiser's own
    genes: Genes
    slopes: Genes  # the gradient
    base: np.ndarray  # (units, axes)
    limits: np.ndarray  # of a log radius
    flat_scales: np.ndarray  # `units.scales`, as one padded row
    units: Units
    features: np.ndarray  # [v; v^2; 1] for the mixed points v, each times a factor for its row
    H: np.ndarray  # [phi; 1 if there is a bias; targets], each times the root weight
    G: np.ndarray  # dphi/ds, and later the objective's derivative by s
    residuals: np.ndarray
    by_points: np.ndarray
    readout: np.ndarray  # the weights, (outputs, units + bias)
    K: np.ndarray  # (2 axes, units)
    sums: np.ndarray  # double precision
    gains: np.ndarray  # (units,)


class System(NamedTuple):
    """Room for a kernel to solve for the weights."""

    gram: np.ndarray  # (units + bias + outputs, units + bias)
    space: np.ndarray  # for `invert`, which leaves R'^-1 in its right half
    inverse: np.ndarray

    @classmethod
    def of(cls, size: int, outputs: int) -> "System":
        space, inverse = buffers(2 * padded(size, float), float, size), buffers(size, float, size)
        return cls(np.zeros((size + outputs, size)), *space, *inverse)

    @property
    def inverse_root(self) -> np.ndarray:
        """R'^-1, where R'R = H'H + alpha I."""
        size = len(self.space)
        return self.space[:, padded(size, float) :][:, :size]


VALUES, GRADIENT, STEPS, REST, PRIOR, OWN = range(6)
