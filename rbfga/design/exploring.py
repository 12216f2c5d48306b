"""The run that would teach a model the most."""

import numpy as np

from rbfga.design.belief import Belief, Map
from rbfga.design.choosing import Chooser

PROBES, CANDIDATES = 1000, 400
RIM = 0.1  # candidates are drawn this far beyond the bounds, so that faces and corners have their share


def most_telling(chooser: Chooser, belief: Belief, importance: Map) -> np.ndarray | None:
    """It lowers the variance most, on average over the space; `importance` weighs the variance at each point."""
    space, rng = chooser.space, chooser.rng
    probes = space.random(PROBES, rng)
    weights = importance(probes) * np.exp(chooser.log_prospect(probes))
    gain = belief.awaiting(chooser.pending).learning(probes, weights)
    points = space.random(CANDIDATES, rng)
    points = space.allowed(points + rng.uniform(-RIM, RIM, points.shape))
    return chooser.best(lambda points: np.log(gain(points) + 1e-300), points, 0.15 * np.eye(space.axes), 3)[0]
