"""The best weights for the present genes, and how the design matrix changes with each gene. In double precision."""

import math

import numpy as np

from rbfga.core.kernels.arrays import Descent, System
from rbfga.core.kernels.backward import forward, squared_error
from rbfga.core.kernels.compiling import kernel
from rbfga.core.kernels.factors import invert
from rbfga.core.kernels.lanes import lanes, load, store
from rbfga.core.kernels.products import NO, START, YES, dots


@kernel
def project(table: np.ndarray, count: int, alpha: float, descent: Descent, system: System) -> tuple[float, ...]:
    """Returns log det R, the squared error and |w|^2; infinite if the system is singular.

    It leaves the weights in `descent.readout`, and the residuals in place of H's targets.
    """
    H, gram, readout = descent.H, system.gram, descent.readout
    (outputs, size), units = readout.shape, len(descent.G)
    forward(table, START, count, descent)
    dots(H, H[:size], START, count, gram, YES, NO)
    for j in range(units):
        gram[j, j] += alpha
    log_root = invert(gram, system.space, system.inverse)
    if not log_root < math.inf:
        return math.inf, math.inf, math.inf
    norm = 0.0
    for output in range(outputs):
        for j in range(size):
            readout[output, j] = weight = gram[size + output, j]
            norm += weight * weight * (j < units)
    return log_root, squared_error(count, descent), norm


@kernel
def changes(count: int, descent: Descent, out: np.ndarray) -> None:
    """After `project`: a row of `out` for each centre's gene and then each own radius, with its unit's dphi/dgene."""
    centers, scales, v, G = descent.genes.centers, descent.units.scales, descent.features, descent.G
    (size, axes), own = centers.shape, descent.genes.own.shape[1]
    for j in range(size):
        for a in range(axes):
            center, factor = centers[j, a], -2 * scales[j, a] * scales[j, a]
            radius = size * axes + j * own + a * (own > 1)
            for r in range(0, count, lanes(v)):
                offset = load(v, a, r) - center
                by_center = offset * load(G, j, r) * factor
                store(out, j * axes + a, r, by_center)
                if own == 1 and a > 0:
                    store(out, radius, r, load(out, radius, r) + by_center * offset)
                elif own:
                    store(out, radius, r, by_center * offset)
