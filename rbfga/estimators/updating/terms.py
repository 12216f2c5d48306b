"""A network as a linear model: its units' activations, its tails' axes, and a constant."""

from dataclasses import replace

import numpy as np

from rbfga import limits
from rbfga.errors import InputError
from rbfga.estimators.privacy import RowFinder
from rbfga.estimators.updating.past import coverage_of
from rbfga.network.group import Group
from rbfga.network.model import RBFNetwork


def terms(network: RBFNetwork, columns: np.ndarray) -> np.ndarray:
    """(terms, rows). A network without a bias is given none."""
    parts = []
    for group in network.groups:
        parts += [group.activations(columns), *([] if group.linear is None else [group.input_map(columns)])]
    has_bias = network.intercept.any() or not network.n_centers
    return np.vstack([*parts, np.full(columns.shape[1], float(has_bias))])


def changed(network: RBFNetwork, change: np.ndarray) -> RBFNetwork:
    """With `change`, (terms, outputs), added to the coefficients."""
    groups = []
    for group in network.groups:
        weights, change = np.split(change, [len(group.centers)])
        group = replace(group, weights=group.weights + weights)
        if group.linear is not None:
            slopes, change = np.split(change, [len(group.linear)])
            group = replace(group, linear=group.linear + slopes)
        groups.append(group)
    return replace(network, groups=tuple(groups), intercept=network.intercept + change[0])


def with_units(network: RBFNetwork, new: Group, columns: np.ndarray) -> RBFNetwork:
    """They join the last group if that is of their kind, as an earlier update's is. `columns` placed them."""
    if network.n_centers + len(new.centers) > limits.EXACT_ROWS:
        raise InputError(f"Updates would take the network past {limits.EXACT_ROWS:,} units. Fit it afresh.")
    *groups, last = network.groups
    is_plain = last.linear is None and last.input_map.mix is None
    if groups and is_plain and (last.basis, last.input_map.key) == (new.basis, new.input_map.key):
        names = "centers", "radii", "weights"
        groups.append(replace(last, **{name: np.vstack([getattr(last, name), getattr(new, name)]) for name in names}))  # type: ignore[arg-type]
    else:
        groups += [last, new]
    network = replace(network, groups=tuple(groups))
    found = int(RowFinder(columns, coverage_of(network).scale).on_rows(network)[-len(new.centers) :].sum())
    return replace(network, centers_on_rows=(network.centers_on_rows or 0) + found) if found else network
