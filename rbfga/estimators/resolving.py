"""Updating a network that has a unit on every row. Its centres and weights give its rows back."""

from dataclasses import replace

import numpy as np

from rbfga.dense.genes import Form
from rbfga.dense.race import Race
from rbfga.dense.runs import Fixed, Runs
from rbfga.dense.solving import solved
from rbfga.estimators import standings, trust
from rbfga.estimators.holes import with_holes
from rbfga.estimators.scaling import moments, numeric_features
from rbfga.network.model import RBFNetwork
from rbfga.network.posterior import JITTER

GROWTH = 1.25  # the genes are tuned again each time the rows have grown by this factor


def runs_of(network: RBFNetwork) -> Runs:
    """The training rows: (K + nuggets) w gives the targets, and the nuggets give the weights."""
    posterior, coverage, group = network.posterior, network.coverage, network.groups[0]
    assert posterior is not None and coverage is not None
    columns, nuggets = network.centers.T, posterior.nuggets
    jitter = JITTER * posterior.kernel(group).diagonal(group.centers).mean() * nuggets.any()
    targets = network.link.inverse(network.sums(columns) + (nuggets + jitter) * group.weights.T)
    shares = nuggets.min() / nuggets if nuggets.all() else np.ones(len(nuggets))
    is_number = numeric_features(network.encoding)
    columns = np.where(is_number[:, None], columns, columns.round(9))
    weights = shares * coverage.counts.sum() / shares.sum()
    return Runs(columns, np.where(posterior.known.T, targets, np.nan), weights, is_number)


def resolved(network: RBFNetwork, new: Runs, fixed: Fixed, rng: np.random.Generator) -> RBFNetwork | None:
    """With a unit on each new row too; None if that cannot be solved.

    The genes stay as they are while the new rows are few, and no surprise.
    """
    old, posterior, group = runs_of(network), network.posterior, network.groups[0]
    assert posterior is not None and network.process is not None and network.errors is not None
    assert network.coverage is not None
    parts = (np.hstack([getattr(old, name), getattr(new, name)]) for name in ("columns", "targets", "weights"))
    runs = Runs(*parts, old.is_number).take(rng.permutation(len(old) + len(new)))  # type: ignore[call-arg]
    doubt = network.process.variance(new.columns)
    std = network.errors.std(network.coverage.distances(new.columns), doubt, network.loudness(new.columns))
    surprise = np.nanmean(np.square((network.link(new.targets) - network.sums(new.columns)) / std))
    is_alike = network.link.admits(new.targets) and runs.inputs.tolist() == list(group.input_map.inputs)
    has_grown = len({int(np.log(len(rows)) / np.log(GROWTH)) for rows in (old, runs)}) > 1
    nugget = float((posterior.nuggets * old.weights).mean() / runs.weights.mean())
    form: Form | None = Form(posterior.kernel(group), group.input_map, network.link, nugget)
    if has_grown or not is_alike or not surprise < 4 + 12 / len(new):
        form = Race(runs, fixed).winner()
    try:
        entrant = form and solved(form, runs)
    except np.linalg.LinAlgError:
        return None
    if not entrant:
        return None
    offset, scale = moments(runs.columns, runs.weights)
    scale = np.where(runs.is_number & (scale > 0), scale, network.coverage.scale)
    coverage = trust.cover(runs.columns, runs.weights, offset, scale, entrant.group.input_map.inputs)
    network = standings.finished(entrant, runs, network, with_holes(coverage, runs.columns))
    return replace(network, centers_on_rows=len(runs))
