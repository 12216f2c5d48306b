"""Going on from a network that an earlier fit left."""

from dataclasses import dataclass, replace

import numpy as np

from rbfga.errors import InputError
from rbfga.estimators.scaling import Scaling
from rbfga.network.encoding import Encoding
from rbfga.network.model import RBFNetwork, softmax
from rbfga.search.finish import front
from rbfga.search.finish.front import Outcome
from rbfga.search.operators.classic import plain_traits
from rbfga.search.operators.units import adopt, prune
from rbfga.search.state import plan
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.meter import Meter
from rbfga.search.state.task import Task

MEASURED_ROWS = 5000
CLASSIFIER_RIDGE = 0.1  # its weights are log-odds, which say nothing of the ridge that least squares needs


def check_matches(previous: RBFNetwork, encoding: Encoding, outputs: int, classes: tuple[object, ...] | None) -> None:
    if previous.features != tuple(name for column in encoding.columns for name in column.feature_names):
        raise InputError(
            f"A warm start needs the same inputs and categories as before: {', '.join(previous.features)}. "
            "Fit afresh instead."
        )
    if previous.classes != classes or len(previous.intercept) != outputs:
        raise InputError("A warm start needs the same targets or classes as before. Fit afresh instead.")


@dataclass(frozen=True, eq=False)
class WarmStart:
    previous: RBFNetwork
    task: Task
    scaling: Scaling
    columns: np.ndarray  # the task's rows, encoded but in the user's units

    def chromosome(self, rng: np.random.Generator) -> Chromosome:
        """The network as a member of the new search, at the size that the settings ask for."""
        spec, rows, group = self.task.spec, self.task.rows, self.previous.groups[0]
        traits = replace(plain_traits(spec), basis=spec.basis or group.basis)
        if spec.method == "ga" or spec.shape is not None:
            chromosome = self._as_seen(traits, 0)
        else:
            chromosome = self.scaling.chromosome(group, rows.points, replace(traits, shape="elliptical"))
            chromosome.add(self._as_seen(chromosome.traits, chromosome.units))
        error = float(self._judged(chromosome, np.arange(min(len(rows), MEASURED_ROWS))).error)
        chromosome.change(stiffness=float(spec.method != "ga" and (spec.classes or error >= plan.NOISE_FREE)))
        if spec.alpha is None and spec.method != "ga":
            typical = np.square(group.weights / self.task.target_scale.T).mean() + 1e-12
            chromosome.change(alpha=CLASSIFIER_RIDGE if spec.classes else float(min(error, 1) / typical + 1e-16))
        wanted = spec.units or min(chromosome.units, spec.most_units, len(rows))
        prune(chromosome, chromosome.units - wanted, rows, spec.bias, Meter(0))
        if chromosome.units < wanted:
            adopt(chromosome, wanted - chromosome.units, rows, spec.bias, Meter(0), rng)
        if spec.fixed_radii is not None:
            chromosome.log_radii[...] = spec.fixed_radii
        return chromosome

    def _as_seen(self, traits: Traits, first: int) -> Chromosome:
        """The units from `first` on, as nearly as these traits can hold them."""
        centers = traits.view(self.scaling.points(self.previous.centers[first:].T)).T
        log_radii = np.log(self.previous.radii[first:] / self.scaling.scale)[:, self.scaling.kept]
        if traits.shape == "spherical":
            log_radii = -np.log(np.exp(-2 * log_radii).mean(axis=1, keepdims=True)) / 2
        return Chromosome.of(centers, log_radii, traits)

    def _judged(self, chromosome: Chromosome, positions: np.ndarray) -> front.Point:
        task, scores = self.task, self.previous.outputs(self.columns[:, positions])
        predicted = softmax(scores, axis=0) if task.spec.classes else (scores - task.target_offset) / task.target_scale
        return front.judged(chromosome, predicted, task.rows.take(positions))

    def flattery(self, outcome: Outcome) -> float:
        """The earlier fit has seen the rows that are held out now. This is how far that lowers its error on them.

        For a regressor it is a factor on the RMSE; for a classifier, a share of rows, since either error may be 0.
        """
        seen = self._judged(outcome.chosen.chromosome, outcome.held_rows[:MEASURED_ROWS])
        expected = self.previous.held_out_error or 0.0
        if self.task.spec.classes:
            return max(expected - seen.mistakes, 0.0)
        return float(np.clip(expected / max(self.task.rmse(seen.errors), 1e-300), 1, 10))
