"""Updating a network that has a unit on every row. Its centres and weights give its rows back."""

from dataclasses import replace

import numpy as np

from rbfga import limits
from rbfga.dense.genes import Form
from rbfga.dense.race import DOUBTFUL_ROWS, Race
from rbfga.dense.runs import Fixed, Runs, Slopes
from rbfga.dense.solving import solved
from rbfga.estimators import standings, trust
from rbfga.estimators.holes import with_holes
from rbfga.estimators.scaling import moments, numeric_features, runs_for
from rbfga.network.model import RBFNetwork
from rbfga.network.posterior import JITTER

GROWTH = 1.25  # the genes are tuned again each time the rows have grown by this factor


def runs_of(network: RBFNetwork) -> Runs:
    """The training rows: (K + nuggets) w gives the targets and their slopes, and the nuggets give the weights."""
    posterior, coverage, group = network.posterior, network.coverage, network.groups[0]
    assert posterior is not None and coverage is not None
    columns, sites, units = network.centers.T, posterior.sites(group), len(group.centers)
    noise = posterior.nuggets + JITTER * posterior.kernel(group).variances(sites).mean() * posterior.nuggets.any()
    noise, nuggets = np.where(posterior.known.T, noise, np.nan), posterior.nuggets[:units]
    targets = network.link.inverse(network.sums(columns) + noise[:, :units] * group.weights.T)
    shares = nuggets.min() / nuggets if nuggets.all() else np.ones(units)
    is_number, circles = numeric_features(network.encoding), np.add.outer(network.encoding.circles, (0, 1)).astype(int)
    columns = np.where(is_number[:, None], columns, columns.round(9))
    columns[circles] = columns[circles].round(14)
    runs = runs_for(network.encoding, columns, targets, shares * coverage.counts.sum() / shares.sum())
    if group.dipoles is None:
        return runs
    rows, along, used = np.array(posterior.sources), sites.directions[units:], group.input_map.positions
    directions = np.zeros((len(columns), len(rows)))
    directions[used] = along.T * group.input_map.stretch(columns[used][:, rows])
    weights = np.einsum("sa,sao->os", along, group.dipoles[rows]) / np.vecdot(along, along)
    linked = (group.gradient(columns)[:, :, rows] * directions).sum(axis=1) + noise[:, units:] * weights
    return replace(runs, slopes=Slopes(rows, directions, linked / np.exp(network.link.log_slope(targets[:, rows]))))


def resolved(network: RBFNetwork, new: Runs, fixed: Fixed, rng: np.random.Generator) -> RBFNetwork | None:
    """With a unit on each new row too; None if that cannot be solved.

    The genes stay as they are while the new rows are few, and no surprise.
    """
    old, posterior, group = runs_of(network), network.posterior, network.groups[0]
    assert posterior is not None and network.process is not None and network.errors is not None
    assert network.coverage is not None
    runs = old.joined(new).take(rng.permutation(len(old) + len(new)))
    if runs.slopes and (len(runs.sources) > limits.GRADIENT_SITES or not (fixed.basis or group.basis).takes_gradients):
        return None
    doubt = network.process.variance(new.columns)
    std = network.errors.std(network.coverage.distances(new.columns), doubt, network.loudness(new.columns))
    surprise = np.nanmean(np.square((network.link(new.targets) - network.sums(new.columns)) / std))
    is_alike = network.link.admits(new.targets) and runs.inputs.tolist() == list(group.input_map.inputs)
    has_grown = len({int(np.log(len(rows)) / np.log(GROWTH)) for rows in (old, runs)}) > 1
    is_alike &= bool(old.slopes) == bool(runs.slopes)
    nuggets = posterior.nuggets * old.weights[[*range(len(old)), *posterior.sources]] / runs.weights.mean()
    form: Form | None = Form(posterior.kernel(group), group.input_map, network.link, nuggets[0], nuggets[-1])
    try:
        if has_grown or not is_alike or not surprise < 4 + 12 / len(new) or len(runs.sources) <= DOUBTFUL_ROWS:
            entrant = (form := (race := Race(runs, fixed)).winner()) and race.solution(form)
        else:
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
