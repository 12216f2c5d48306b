"""A network as plain lists and numbers: what every export, and the live page, computes from."""

from typing import Any

from rbfga.core.bases import Basis
from rbfga.network.group import Group
from rbfga.network.model import RBFNetwork


def bases_of(*networks: RBFNetwork) -> list[Basis]:
    return list(dict.fromkeys(group.basis for network in networks for group in network.groups))


def describe(network: RBFNetwork, bases: list[Basis] | None = None) -> dict[str, Any]:
    """A group names its basis by its position among the `bases`, which are the network's own by default."""
    bases = bases or bases_of(network)
    columns = [
        {
            "name": column.name,
            "levels": None if column.levels is None else list(column.levels),
            "fill": [float(value) for value in column.fill],
            "scores": None if column.scores is None else [list(map(float, scores)) for scores in column.scores],
            "had_gaps": bool(column.had_gaps),
            "strict": column.is_strict,
            "period": float(column.period or 0),
        }
        for column in network.encoding.columns
    ]
    return {
        "columns": columns,
        "targets": list(network.targets),
        # Labels may be NumPy scalars, which neither JSON nor a Python literal can spell.
        "classes": None if network.classes is None else [_builtin(label) for label in network.classes],
        "flat": bool(network.flat),
        "intercept": network.intercept.tolist(),
        "link": network.link.name,
        "lift": [0.0] * len(network.intercept) if network.link.lift is None else network.link.lift.tolist(),
        "groups": [_group(group, bases) for group in network.groups],
    }


def has_long_labels(description: dict[str, Any]) -> bool:
    """Whether JavaScript's numbers would round a class label."""
    return any(type(label) is int and abs(label) >= 2**53 for label in description["classes"] or ())


def _builtin(label: Any) -> Any:
    value = label.item() if hasattr(label, "item") else label
    return value if type(value) in (int, float, bool) else str(value)


def _group(group: Group, bases: list[Basis]) -> dict[str, Any]:
    """Centres are mixed here, once, so that a prediction mixes only its own point. A tail has a row for each output.

    The keys are in the order of the struct in `templates/model.c.in`.
    """
    input_map = group.input_map
    return {
        "basis": bases.index(group.basis),
        "inputs": list(input_map.inputs),
        **{name: getattr(input_map, name).tolist() for name in ("knee", "width", "offset", "scale")},
        "mix": None if input_map.mix is None else input_map.mix.tolist(),
        "centers": input_map.mixed(group.centers.T).T.tolist(),
        "radii": group.radii.tolist(),
        "weights": group.weights.tolist(),
        "linear": None if group.linear is None else group.linear.T.tolist(),
        "quadratic": None if group.quadratic is None else group.quadratic.reshape(len(group.quadratic), -1).tolist(),
        "dipoles": None if group.dipoles is None else group.dipoles.transpose(0, 2, 1).tolist(),
    }
