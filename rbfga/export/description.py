"""A network as plain lists and numbers: what every export, and the live page, computes from."""

from typing import Any

from rbfga.network.group import Group
from rbfga.network.model import RBFNetwork


def describe(network: RBFNetwork) -> dict[str, Any]:
    columns = [
        {
            "name": column.name,
            "levels": None if column.levels is None else list(column.levels),
            "fill": [float(value) for value in column.fill],
            "had_gaps": bool(column.had_gaps),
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
        "groups": [_group(group) for group in network.groups],
    }


def has_long_labels(description: dict[str, Any]) -> bool:
    """Whether JavaScript's numbers would round a class label."""
    return any(type(label) is int and abs(label) >= 2**53 for label in description["classes"] or ())


def _builtin(label: Any) -> Any:
    value = label.item() if hasattr(label, "item") else label
    return value if type(value) in (int, float, bool) else str(value)


def _group(group: Group) -> dict[str, Any]:
    """Centres are mixed here, once, so that a prediction mixes only its own point."""
    return {
        "basis": group.basis.name,
        "power": float(group.basis.power),
        "offset": group.offset.tolist(),
        "scale": group.scale.tolist(),
        "warped": bool(group.warped),
        "mix": None if group.mix is None else group.mix.tolist(),
        "centers": (group.centers if group.mix is None else group.centers @ group.mix).tolist(),
        "radii": group.radii.tolist(),
        "weights": group.weights.tolist(),
    }
