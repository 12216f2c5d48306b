"""The memetic GA's operators: on whole units, guided by the residuals, and on the genes that units share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbfga.core.bases import GAUSSIAN, Basis
from rbfga.search.operators.units import adopt, prune
from rbfga.search.state.chromosome import Chromosome, Start, Traits
from rbfga.search.state.evaluation import fit_weights, slope_energy
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec
from rbfga.search.state.views import View

INVERSE_QUADRATIC = Basis("inverse-multiquadric", 1.0)
BASES = (INVERSE_QUADRATIC, GAUSSIAN, Basis("inverse-multiquadric", 0.5), Basis("multiquadric"))
MOST_TILTED_AXES = 40
WIDTH = 1.8  # a founder's radius, in units of the data's own
GROWTH = (0.3, 0.9)  # as a share of the units
UNITS_PER_ROW = 0.4

# How often each mutation is tried before any has shown its worth.
MUTATIONS = {
    "grow": 3.0,
    "shrink": 0.7,
    "reseed": 2.0,
    "inputs": 1.0,
    "basis": 0.5,
    "tilt": 0.5,
    "shape": 0.3,
    "stiffness": 0.7,
    "rest": 0.7,
}
FIRST_HOPES = {"inputs": 4.0}  # dropping idle inputs early makes every later step cheaper


class Recipe(NamedTuple):
    basis: Basis
    view: int  # a position among the views that are on offer, or the last of them
    tilted: bool
    shape: str
    stiffness: float


RECIPES = (
    Recipe(INVERSE_QUADRATIC, 1, False, "elliptical", 1.0),
    Recipe(GAUSSIAN, 0, True, "elliptical", 1.0),
    Recipe(GAUSSIAN, 2, False, "aligned", 5.0),
    Recipe(INVERSE_QUADRATIC, 1, True, "aligned", 5.0),
    Recipe(GAUSSIAN, 0, False, "elliptical", 0.0),
    Recipe(GAUSSIAN, 2, True, "elliptical", 0.0),
)


def _may_tilt(spec: Spec, axes: int) -> bool:
    return spec.shape is None and spec.uses("tilt") and 1 < axes <= MOST_TILTED_AXES


@dataclass
class Operators:
    """`success` is the island's running record of each mutation; those that paid off are tried more."""

    rows: Rows
    spec: Spec
    views: list[View]
    meter: Meter
    rng: np.random.Generator
    success: dict[str, float]
    may_loosen: Callable[[Chromosome], bool]
    last: str | None = None

    def founders(self, starts: list[Start], count: int) -> list[Chromosome]:
        return [self._founder(starts[i % len(starts)], RECIPES[i % len(RECIPES)]) for i in range(count)]

    def stranger(self, start: Start, champion: Chromosome) -> Chromosome:
        """A founder with random traits. It goes without priors if the champion does, and sometimes anyway."""
        recipe = RECIPES[self.rng.integers(4)]
        if not champion.traits.stiffness or self.rng.random() < 0.3:
            basis = GAUSSIAN if self.rng.random() < 0.7 else champion.traits.basis
            tilted = (champion.traits.tilt is not None) == (self.rng.random() < 0.7)
            recipe = Recipe(basis, int(self.rng.integers(3)), tilted, "elliptical", 0.0)
        return self._founder(start, recipe)

    def _founder(self, start: Start, recipe: Recipe) -> Chromosome:
        """Wide units, which refinement can move far."""
        spec, dimensions = self.spec, start.centers.shape[1]
        traits = Traits(
            spec.basis or recipe.basis,
            0.1 if spec.alpha is None else spec.alpha,
            spec.shape or recipe.shape,
            self.views[min(recipe.view, len(self.views) - 1)],
            tilt=np.eye(dimensions) if recipe.tilted and _may_tilt(spec, dimensions) else None,
            stiffness=recipe.stiffness * spec.uses("priors"),
        )
        sizes = start.log_radii("spherical")
        crowding = max(0.0, np.log(len(sizes)) / dimensions - 0.3)
        log_radii = np.log(WIDTH * np.sqrt(dimensions)) - crowding + (sizes - sizes.mean()) / 2
        if traits.shape == "elliptical":
            log_radii = log_radii + self.rng.normal(0, 0.3, start.centers.shape)
        centers = traits.view(start.centers.T).T
        founder = Chromosome.of(centers, log_radii if spec.fixed_radii is None else spec.fixed_radii, traits)
        if not recipe.stiffness and spec.uses("priors") and not self.may_loosen(founder):
            founder.change(stiffness=1.0)
        return founder

    def mate(self, child: Chromosome, donor: Chromosome) -> tuple[Chromosome, Chromosome]:
        """The child takes the donor's units that help it most, and drops as many of its own."""
        if child.traits.view.name == donor.traits.view.name and child.fitness is not donor.fitness:
            self._exchange(child, min(self._few(child), donor.units), donor)
        return child, donor

    def mutate(self, child: Chromosome) -> tuple[Chromosome]:
        names = list(MUTATIONS)
        odds = np.array(
            [MUTATIONS[name] * (0.15 + self.success.get(name, FIRST_HOPES.get(name, 0.6))) for name in names]
        )
        if child.traits.stiffness and self.may_loosen(child):
            odds[names.index("stiffness")] *= 5
        for choice in np.argsort(self.rng.exponential(size=len(names)) / odds):
            mutation: Callable[[Chromosome], bool] = getattr(self, f"_{names[choice]}")
            if mutation(child):
                self.last = names[choice]
                break
        return (child,)

    def reward(self, gained: bool) -> None:
        if self.last is not None:
            self.success[self.last] = 0.6 * self.success.get(self.last, 0.6) + 0.4 * gained
        self.last = None

    def _few(self, child: Chromosome) -> int:
        return int(self.rng.integers(1, max(min(3, child.units), child.units // 4) + 1))

    def _exchange(self, child: Chromosome, count: int, donor: Chromosome | None = None) -> None:
        before = child.units
        adopt(child, count, self.rows, self.spec.bias, self.meter, self.rng, donor, seeded=donor is None)
        prune(child, child.units - before, self.rows, self.spec.bias, self.meter, spared=child.units - before)

    def _reseed(self, child: Chromosome) -> bool:
        if self.spec.uses("reseeding"):
            self._exchange(child, self._few(child))
        return self.spec.uses("reseeding")

    def _grow(self, child: Chromosome) -> bool:
        room = min(self.spec.most_units, max(2, int(UNITS_PER_ROW * len(self.rows)))) - child.units
        if self.spec.units is not None or room <= 0:
            return False
        boldness = 1.8 if len(self.rows) > 40 * child.units else 1.0
        count = min(room, 1 + int(child.units * boldness * self.rng.uniform(*GROWTH)))
        adopt(child, count, self.rows, self.spec.bias, self.meter, self.rng)
        return True

    def _shrink(self, child: Chromosome) -> bool:
        if self.spec.units is not None or child.units == 1:
            return False
        prune(child, max(1, int(child.units * self.rng.uniform(0.1, 0.5))), self.rows, self.spec.bias, self.meter)
        return True

    def _inputs(self, child: Chromosome) -> bool:
        """Drop the inputs that hardly move the output; or give a few dropped ones another chance."""
        if self.spec.shape is not None or not self.spec.uses("input-selection") or child.dimensions == 1:
            return False
        used = np.arange(child.dimensions)[child.traits.axes]
        fit_weights(child, self.rows.head(8000), self.spec.bias, self.meter)
        energy = slope_energy(child, self.rows.head(1000), self.meter)
        bar = min(child.error * 0.02 * 20 ** self.rng.random(), 0.02 * energy.max())
        wanted = used[energy >= bar]
        if len(wanted) == len(used) or not len(wanted):
            dropped = np.setdiff1d(np.arange(child.dimensions), used)
            if not len(dropped) or self.rng.random() < 0.5:
                return False
            revived = self.rng.permutation(dropped)[: max(1, len(dropped) // 3)]
            child.log_radii[:, revived] = 2.0
            child.anchors = child.anchors.copy()
            child.anchors[:, child.dimensions + revived] = 2.0
            wanted = np.union1d(used, revived)
        tilt = None
        if child.traits.tilt is not None and _may_tilt(self.spec, len(wanted)):
            whole = np.eye(child.dimensions)
            whole[np.ix_(used, used)] = child.traits.tilt
            tilt = whole[np.ix_(wanted, wanted)]
        child.change(inputs=tuple(wanted.tolist()), tilt=tilt)
        return True

    def _basis(self, child: Chromosome) -> bool:
        if self.spec.basis is None:
            others = [basis for basis in BASES if basis != child.traits.basis]
            child.change(basis=others[int(len(others) * self.rng.random() ** 2)])
        return self.spec.basis is None

    def _tilt(self, child: Chromosome) -> bool:
        if not _may_tilt(self.spec, child.axes_in_use):
            return False
        child.change(tilt=np.eye(child.axes_in_use) if child.traits.tilt is None else None)
        return True

    def _shape(self, child: Chromosome) -> bool:
        if self.spec.shape is not None or child.dimensions == 1:
            return False
        if child.traits.shape == "aligned":
            child.change(shape="elliptical")
            return True
        log_radii = child.log_radii[:, child.traits.axes]
        sizes = log_radii.mean(axis=1, keepdims=True)
        child.log_radii[:, child.traits.axes] = sizes + (log_radii - sizes).mean(axis=0)
        child.anchors = child.genes.copy()
        child.change(shape="aligned")
        return True

    def _stiffness(self, child: Chromosome) -> bool:
        if not self.spec.uses("priors"):
            return False
        if not child.traits.stiffness:
            child.anchors = child.genes.copy()
            child.change(stiffness=0.3, alpha=max(child.traits.alpha, child.error * (self.spec.alpha is None)))
        elif self.may_loosen(child) and self.rng.random() < 0.7:
            child.change(stiffness=0.0)
        else:
            child.change(stiffness=float(np.clip(child.traits.stiffness * self.rng.choice([0.3, 3.0]), 0.03, 30)))
        return True

    def _rest(self, child: Chromosome) -> bool:
        """Leave the child to its refinement."""
        return True
