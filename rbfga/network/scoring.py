"""How a network does on rows whose targets are known, as plain numbers. None is a figure that they cannot give."""

from typing import Any

import numpy as np

from rbfga.network.encoding import Column, level_text
from rbfga.network.model import RBFNetwork


def scores(network: RBFNetwork, X: Any, y: np.ndarray, level: float) -> dict[str, Any]:
    found = {"rows": len(y), "outside": None if network.coverage is None else int(network.outside(X).sum())}
    if network.classes is not None:
        return found | {"targets": {network.targets[0]: _of_classes(network, X, y)}}
    bounds = np.full((2, *y.shape), np.nan) if network.errors is None else network.predict_interval(X, level)
    parts = np.reshape([y, network.predict(X), *bounds], (4, len(y), -1)).astype(float).transpose(2, 0, 1)
    pairs = zip(network.error_by_target.items(), parts, strict=True)
    targets = {name: _of_numbers(*part[:, ~np.isnan(part[0])]) | {"stated_error": one} for (name, one), part in pairs}
    return found | {"level": level, "targets": targets}


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def _of_numbers(truth: np.ndarray, predicted: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict[str, Any]:
    if not len(truth):
        return {"rows": 0} | dict.fromkeys(("rmse", "largest_error", "r2", "coverage"))
    misses = np.abs(predicted - truth)
    error, spread = (float(np.hypot.reduce(part, initial=0.0)) for part in (misses, truth - truth.mean()))
    return {
        "rows": len(truth),
        "rmse": error / len(truth) ** 0.5,
        "largest_error": float(misses.max()),
        "r2": 1 - min(error / spread, 1e150) ** 2 if np.ptp(truth) else None,
        "coverage": _mean(((lower <= truth) & (truth <= upper))[~np.isnan(lower)]),
    }


def class_codes(network: RBFNetwork, labels: Any) -> np.ndarray:
    """Each label's position among the classes: NaN for a gap, and -1 for one that the network lacks."""
    return Column("y", (), tuple(map(level_text, network.classes or ()))).codes(labels)


def _of_classes(network: RBFNetwork, X: Any, y: np.ndarray) -> dict[str, Any]:
    from scipy.special import log_softmax

    truth, logs = class_codes(network, y).astype(int), log_softmax(network.scores(X), axis=1)
    is_right, known = logs.argmax(axis=1) == truth, truth >= 0
    members = {level_text(label): truth == code for code, label in enumerate(network.classes or ())}
    return {
        "rows": len(truth),
        "misclassified": _mean(~is_right),
        "stated_error": network.held_out_error,
        "log_loss": _mean(-logs[known, truth[known]]),
        "unknown": int((~known).sum()),
        "classes": {label: {"rows": int(own.sum()), "recall": _mean(is_right[own])} for label, own in members.items()},
    }
