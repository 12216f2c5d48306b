"""A candidate network: centres and radii, never weights."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from deap import base

from rbfga.core.bases import Basis
from rbfga.core.input_map import InputMap
from rbfga.errors import InputError
from rbfga.search.state import tuning

_UNSOLVED = np.empty((0, 0))


class Fitness(base.Fitness):
    """(error, units), both minimised."""

    weights = (-1.0, -1.0)


class Start(NamedTuple):
    """Clusters of the standardised inputs, (units, inputs) each."""

    centers: np.ndarray
    spreads: np.ndarray

    def log_radii(self, shape: str) -> np.ndarray:
        """Radii that would just cover each cluster."""
        if shape == "spherical":
            return np.log(np.linalg.norm(self.spreads, axis=1, keepdims=True))
        return np.log(self.spreads * np.sqrt(self.spreads.shape[1]))


@dataclass(frozen=True, eq=False)
class Traits:
    """The genes that all of a chromosome's units share."""

    basis: Basis
    alpha: float
    shape: str  # "spherical", "elliptical", "aligned" (one shape in many sizes) or "fixed"
    view: InputMap  # of every input; `input_map` is the part in use
    input_map: InputMap  # its mix is the *tilt*
    tilt_anchor: np.ndarray | None = None  # where its prior holds it; None is the identity
    noisy: bool = False  # refined by first-order steps under priors, and in single precision if the ridge allows
    prior: float = 1.0  # how firmly those steps hold genes near their anchors
    readout_ridge: float = 0.1  # for weights under a loss other than the squared one


class Chromosome:
    """`genes` has a row for each unit: its centre, then its log radius (one, or one for each axis).

    As a sequence it is the genes, flattened, so that DEAP's own operators work on it.
    `weights` and `error` (the training MSE) are left by the last evaluation, and are not inherited.
    """

    __slots__ = ("anchors", "descended", "error", "fitness", "genes", "traits", "weights")

    def __init__(self, genes: np.ndarray, traits: Traits, anchors: np.ndarray) -> None:
        self.genes = genes
        self.traits = traits
        self.anchors = anchors  # the genes at birth; never edited in place
        self.fitness = Fitness()
        self.weights = _UNSOLVED
        self.descended: np.ndarray | None = None  # weights that a refiner fitted under the task's own loss
        self.error = 1.0

    @classmethod
    def of(cls, centers: np.ndarray, log_radii: np.ndarray, traits: Traits) -> "Chromosome":
        units, axes = centers.shape
        genes = np.empty((units, axes + (1 if traits.shape == "spherical" else axes)))
        genes[:, :axes] = centers
        genes[:, axes:] = log_radii if traits.shape == "fixed" else log_radii.clip(*tuning.LOG_RADII)
        return cls(genes, traits, genes.copy())

    @property
    def units(self) -> int:
        return len(self.genes)

    @property
    def axes(self) -> int:
        return len(self.traits.input_map.inputs)

    @property
    def centers(self) -> np.ndarray:
        return self.genes[:, : self.axes]

    @property
    def log_radii(self) -> np.ndarray:
        return self.genes[:, self.axes :]

    @property
    def tilt(self) -> np.ndarray | None:
        return self.traits.input_map.mix

    @property
    def own_radii(self) -> int:
        """How many a unit is free to choose."""
        return {"elliptical": self.axes, "fixed": 0}.get(self.traits.shape, 1)

    @property
    def free_genes(self) -> int:
        return self.units * (self.axes + self.own_radii) + (0 if self.tilt is None else self.tilt.size)

    def clone(self) -> "Chromosome":
        """A child with the same genes, not yet evaluated."""
        child = Chromosome(self.genes.copy(), self.traits, self.anchors)
        child.error = self.error
        return child

    def __deepcopy__(self, memo: Any) -> "Chromosome":
        twin = self.clone()
        twin.fitness.wvalues, twin.weights, twin.descended = self.fitness.wvalues, self.weights, self.descended
        return twin

    def change(self, **traits: Any) -> None:
        self.traits = replace(self.traits, **traits)

    def set_tilt(self, tilt: np.ndarray | None) -> None:
        self.change(input_map=replace(self.traits.input_map, mix=tilt))

    def use_inputs(self, wanted: np.ndarray) -> None:
        """Units start out flat along an input that they did not have."""
        old, count = self.traits.input_map, len(wanted)
        if old.inputs == tuple(wanted.tolist()):
            return
        _, here, there = np.intersect1d(old.positions, wanted, return_indices=True)
        tilt = None
        if old.mix is not None and 1 < count <= tuning.MANY_INPUTS:
            tilt = np.eye(count)
            tilt[np.ix_(there, there)] = old.mix[np.ix_(here, here)]
        both = np.tile(np.repeat([0, tuning.FLAT - 1], count), (2, self.units, 1))
        both[:, :, np.r_[there, count + there]] = np.array([self.genes, self.anchors])[
            ..., np.r_[here, self.axes + here]
        ]
        self.genes, self.anchors = both
        self.change(
            input_map=replace(self.traits.view.keeping(wanted), mix=tilt),
            tilt_anchor=None if self.traits.tilt_anchor is None else tilt,
        )

    def keep(self, units: np.ndarray) -> None:
        self.genes, self.anchors, self.descended = self.genes[units], self.anchors[units], None

    def add(self, other: "Chromosome") -> None:
        if other.traits.input_map.inputs != self.traits.input_map.inputs:
            (other := other.clone()).use_inputs(self.traits.input_map.positions)
        self.genes, self.anchors = np.vstack([self.genes, other.genes]), np.vstack([self.anchors, other.anchors])
        self.descended = None

    def __len__(self) -> int:
        return self.genes.size

    def __getitem__(self, index: Any) -> Any:
        # `flat` copies a slice. A view would lose one parent's genes in DEAP's swapping crossovers.
        return self.genes.flat[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(index, slice) or np.ndim(value) == 0 or np.size(value) == len(self[index]):
            self.genes.flat[index] = value
            return
        genes, width = self.genes.ravel().tolist(), self.genes.shape[1]
        genes[index] = np.ravel(value).tolist()  # as in a list, the length changes
        if len(genes) % width:
            raise InputError(f"An operator left {len(genes)} genes, but a unit has {width}. Keep units whole.")
        self.genes = np.reshape(genes, (-1, width))


def same_fitness(first: Chromosome, second: Chromosome) -> bool:
    """DEAP's `similar`."""
    return first.fitness.wvalues == second.fitness.wvalues
