"""A stream of small batches leaves many small units. Far fewer can usually do their work."""

from dataclasses import replace

import numpy as np

from rbfga.core.bases import GAUSSIAN
from rbfga.core.input_map import InputMap
from rbfga.core.work import Meter
from rbfga.estimators.updating import past
from rbfga.estimators.updating.local import SPEC
from rbfga.network.model import RBFNetwork
from rbfga.search.finish.pruning import resized
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import outputs
from rbfga.search.state.rows import Rows

FIRST_UNITS = 64  # merging is tried as the added units pass this many, and at each doubling
ROWS = 5000
WORK = 0.15  # seconds
TOLERANCE = 0.7  # of the local error, part of which is the small units' own roughness


def merged(network: RBFNetwork, before: int, rng: np.random.Generator) -> RBFNetwork:
    """The last group, which had `before` units, with a third or two thirds as many if those predict alike."""
    group, coverage, errors = network.groups[-1], past.coverage_of(network), network.errors
    units = len(group.centers)
    is_added = group.basis == GAUSSIAN and group.linear is None and group.input_map.mix is None and 0 < before < units
    if errors is None or not is_added or (units // FIRST_UNITS).bit_length() == (before // FIRST_UNITS).bit_length():
        return network
    columns = np.hstack([past.rows_like(coverage, ROWS, rng), group.input_map.inverse(group.centers.T)])
    columns, spread = columns[:, rng.permutation(columns.shape[1])], errors.spread[:, None]
    usual = errors.std(coverage.distances(columns), 0.0, 1.0) / spread + 1e-6
    weights = 1 / np.square(usual).mean(axis=0)
    rows = Rows(group.input_map(columns), group.outputs(columns) / spread, weights / weights.mean())
    plain, cut = InputMap.identity(len(rows.points)), ROWS // 8
    top = Chromosome.of(
        group.centers, np.log(group.radii), Traits(GAUSSIAN, 1e-3, "elliptical", plain, plain, None, True, 0.1)
    )
    top.error, judges = float(1 / weights.mean()), rows.take(slice(cut))
    for size in units // 3, 2 * units // 3:
        with Meter(WORK):
            student = resized(top, [size], rows.take(slice(cut, None)), judges, replace(SPEC, alpha=1e-3), rng)[
                0
            ].chromosome
        if np.square((outputs(student, judges) - judges.targets) / usual[:, :cut]).mean() < TOLERANCE**2:
            group = replace(
                group, centers=student.centers, radii=np.exp(student.log_radii), weights=student.weights * spread.T
            )
            return replace(network, groups=(*network.groups[:-1], group))
    return network
