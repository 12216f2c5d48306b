"""The runs that would teach a model the most."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfga.design.belief import Belief, Map
from rbfga.design.choosing import Chooser

PROBES, CANDIDATES = 1000, 400
RIM = 0.1  # candidates are drawn this far beyond the bounds, so that faces and corners have their share
ROUGHER = 0.5  # the radii of a second belief: few runs make a function look smoother than it is
HEED = 0.7  # the power of the nearby runs' surprise, which is too noisy to take at its word


@dataclass(eq=False)
class Explorer:
    chooser: Chooser
    belief: Belief
    importance: Map  # weighs the variance at each point

    @cached_property
    def _beliefs(self) -> tuple[Belief, Belief]:
        kernel = self.belief.kernel
        return self.belief, replace(self.belief, kernel=kernel._replace(radii=ROUGHER * kernel.radii))

    def next(self) -> np.ndarray | None:
        """The run that takes the greatest share off each belief's variance, on average over the space."""
        chooser, space, rng = self.chooser, self.chooser.space, self.chooser.rng
        probes = space.random(PROBES, rng)
        weights = self.importance(probes) * np.exp(chooser.log_prospect(probes)) * self.belief.surprise(probes) ** HEED
        gains = [belief.awaiting(chooser.pending).learning(probes, weights) for belief in self._beliefs]
        points = space.random(CANDIDATES, rng)
        points = space.allowed(points + rng.uniform(-RIM, RIM, points.shape))

        def score(points: np.ndarray) -> np.ndarray:
            return np.log(np.sum([gain(points) for gain in gains], axis=0) + 1e-300)

        return chooser.best(score, points, 0.15 * np.eye(space.axes), 3)[0]
