"""Going on from a network that an earlier fit left."""

from dataclasses import dataclass, replace

import numpy as np

from rbfga.core.input_map import InputMap
from rbfga.dense.runs import overall
from rbfga.errors import InputError
from rbfga.estimators.preparation import Preparation
from rbfga.estimators.scaling import Scaling
from rbfga.network.encoding import Encoding
from rbfga.network.group import Group
from rbfga.network.model import RBFNetwork
from rbfga.search.finish import front
from rbfga.search.finish.front import Outcome
from rbfga.search.operators.units import add_units, prune
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.task import Task
from rbfga.search.state.views import standardised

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
    preparation: Preparation

    def chromosome(self, rng: np.random.Generator) -> Chromosome:
        """The network as a member of the new search, at the size that the settings ask for."""
        spec, rows, group = self.task.spec, self.task.rows, self.previous.groups[0]
        traits = replace(self.task.plain_traits(), basis=spec.basis or group.basis)
        refines = spec.method.breeding is not None and spec.method.breeding.refinements > 0
        fits_its_map = self.scaling.logs is None and np.isin(group.input_map.positions, self.scaling.kept).all()
        if refines and spec.shape is None and fits_its_map:
            chromosome = self._with_its_map(group, replace(traits, shape="elliptical"))
            chromosome.add(self._as_seen(chromosome.traits, chromosome.units))
        else:
            chromosome = self._as_seen(replace(traits, shape=spec.shape or "elliptical") if refines else traits, 0)
        error = float(self._judged(chromosome, np.arange(min(len(rows), MEASURED_ROWS))).error)
        chromosome.change(noisy=refines and (not spec.loss.is_squared or error >= tuning.NOISE_FREE))
        if spec.alpha is None and refines:
            typical = np.square(group.weights / self.task.target_scale.T).mean() + 1e-12
            chromosome.change(alpha=CLASSIFIER_RIDGE if self.previous.classes else min(error, 1) / typical + 1e-16)
        wanted = spec.units or min(chromosome.units, spec.most_units, len(rows))
        prune(chromosome, chromosome.units - wanted, rows, spec.bias)
        if chromosome.units < wanted:
            add_units(chromosome, wanted - chromosome.units, rows, spec.bias, rng)
        if spec.fixed_radii is not None:
            chromosome.log_radii[...] = spec.fixed_radii
        return chromosome

    def _with_its_map(self, group: Group, traits: Traits) -> Chromosome:
        """The group's own input map becomes a view of the standardised rows."""
        scaling, plain = self.scaling, traits.view
        own, axes = group.input_map.after(-scaling.offset / scaling.scale, 1 / scaling.scale), len(plain.inputs)
        used = np.searchsorted(scaling.kept, own.positions)
        parts = np.array([plain.knee, plain.width, plain.offset, plain.scale])
        parts[:, used] = own.knee, own.width, own.offset, own.scale
        view = standardised(InputMap(tuple(range(axes)), *parts), self.task.rows.points)
        input_map, stretch = view.keeping(used), own.scale / view.scale[used]
        mix = None if own.mix is None else own.mix * stretch / stretch[:, None]
        centers = group.centers * stretch + (own.offset - input_map.offset) / input_map.scale
        traits = replace(traits, view=view, input_map=replace(input_map, mix=mix))
        return Chromosome.of(centers, np.log(group.radii * stretch), traits)

    def _as_seen(self, traits: Traits, first: int) -> Chromosome:
        """The units from `first` on, as nearly as these traits can hold them."""
        points, used = self.scaling.points(self.previous.centers[first:].T), traits.input_map.positions
        radii = (self.previous.radii[first:] / self.scaling.scale)[:, self.scaling.kept[used]]
        centers, log_radii = traits.input_map(points).T, np.log(radii / traits.input_map.stretch(points[used]).T)
        if traits.shape == "spherical":
            log_radii = -np.log(np.exp(-2 * log_radii).mean(axis=1, keepdims=True)) / 2
        return Chromosome.of(centers, log_radii, traits)

    def _judged(self, chromosome: Chromosome, positions: np.ndarray) -> front.Member:
        task, scores = self.task, self.previous.outputs(columns := self.columns[:, positions])
        scores = self.preparation.targets(columns, scores)
        predicted = task.spec.loss.mean((scores - task.target_offset) / task.target_scale)
        return front.judged(chromosome, predicted, task.rows.take(positions))

    def optimism(self, outcome: Outcome) -> float:
        """The earlier fit has seen the rows that are held out now. This is how far that lowers its error on them.

        For a regressor it is a factor on the RMSE; for a classifier, a share of rows, since either error may be 0.
        """
        seen = self._judged(outcome.chosen.chromosome, outcome.held_rows[:MEASURED_ROWS])
        expected = self.previous.held_out_error or 0.0
        if self.previous.classes is not None:
            return max(expected - seen.mistakes, 0.0)
        if not self.preparation.link.is_identity:  # as a share of the prediction's slope
            expected /= overall(self.previous.link.mean_slope(self.previous.sums(self.columns[:, :500])).ravel())
        return float(np.clip(expected / max(self.task.rmse(seen.errors), 1e-300), 1, 10))
