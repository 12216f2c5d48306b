"""What `outside` and the intervals are computed from, as plain lists and numbers.

Every entry's keys are in the order of its struct in `templates/trust.c.in`.
"""

from typing import Any

import numpy as np

from rbfga.network.coverage import LEVELS, Coverage, Errors
from rbfga.network.model import RBFNetwork
from rbfga.network.posterior import JITTER
from rbfga.network.process import Process


def describe_trust(network: RBFNetwork) -> dict[str, Any]:
    """None is a part that the network lacks."""
    errors = None if network.classes is not None else network.errors
    return {
        "coverage": network.coverage and _coverage(network.coverage),
        "errors": errors and _errors(errors, network),
        "posterior": errors and network.process and _posterior(network.process),
    }


def _coverage(coverage: Coverage) -> dict[str, Any]:
    low, high = coverage.low, coverage.high
    return {
        "inputs": list(coverage.inputs),
        "offset": coverage.offset.tolist(),
        "scale": coverage.scale.tolist(),
        "middle": (low / 2 + high / 2).tolist(),
        "half": ((high - low) / 2).tolist(),
        "unit": (np.where(high > low, high - low, coverage.scale) / 2).tolist(),
        "balls": np.c_[coverage.means, coverage.reaches].tolist(),
        "holes": [] if coverage.holes is None else coverage.holes.tolist(),
        "spacing": float(coverage.spacing),
    }


def _errors(errors: Errors, network: RBFNetwork) -> dict[str, Any]:
    """`local` holds shares of each output's variance. The `tails` are -log(1 - level) at the quantiles' levels."""
    relevance = np.zeros(len(network.inputs)) if network.input_relevance is None else network.input_relevance
    return {
        "spread": errors.spread.tolist(),
        "local": np.square(errors.local / errors.spread).T.tolist(),
        "tails": (0.0 - np.log1p(-LEVELS)).tolist(),
        "quantiles": errors.quantiles.T.tolist(),
        "relevance": relevance.tolist(),
        "curves": [
            {"output": int(c.output), "feature": int(c.feature), "knots": c.knots.tolist(), "logs": c.logs.tolist()}
            for c in errors.curves
        ],
    }


def _posterior(process: Process) -> dict[str, Any]:
    """The factors would be the square of this in size, so an export makes them when it first needs them."""
    posterior, units = process.posterior, len(process.group.centers)
    variances, between = process.kernel.variances(process.sites), posterior.between
    return {
        "linear": float(posterior.linear),
        "quadratic": float(posterior.quadratic),
        "jitter": JITTER,
        "variance": posterior.variance.tolist(),
        "nuggets": posterior.nuggets.tolist(),
        "sources": list(posterior.sources),
        "directions": process.sites.directions[units:].tolist(),
        "cells": process.cells.tolist() if process.cells.any() else [],
        "patches": [
            {
                "cell": cell,
                "sites": sites.tolist(),
                "outputs": outputs.tolist(),
                "jitter": float(JITTER * variances[sites].mean()),
            }
            for cell, sites, outputs in process.patches
        ],
        "between": [
            {"axis": int(axis), "levels": process.levels[axis].tolist(), "variance": between[axis].tolist()}
            for axis in np.flatnonzero(between.any(axis=1))
        ],
    }
