"""A candidate network: centres and radii, never weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from deap import base

from rbfga.core.bases import Basis
from rbfga.search.state.views import PLAIN, View

LOG_RADII = (-7.0, 9.0)  # narrower units defeat the expanded square, and wider ones are flat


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
    shape: str = "spherical"  # or "elliptical"; "aligned": one shape in many sizes; "fixed"
    view: View = PLAIN
    inputs: tuple[int, ...] | None = None  # the axes in use; None is all
    tilt: np.ndarray | None = None  # a map of the axes in use, with ones on its diagonal
    stiffness: float = 0.0  # how firmly refinement holds genes near their anchors; 0 suits noise-free data
    logistic_ridge: float = 0.01  # for a classifier's final weights

    @cached_property
    def axes(self) -> Any:
        return slice(None) if self.inputs is None else list(self.inputs)


class Chromosome:
    """`genes` has a row for each unit: its centre, then its log radius (one, or one for each input).

    As a sequence it is the genes, flattened, so that DEAP's own operators work on it.
    `weights` and `error` (the training MSE) are left by the last evaluation, and are not inherited.
    """

    __slots__ = ("anchors", "dimensions", "error", "fitness", "genes", "traits", "weights")

    def __init__(self, genes: np.ndarray, dimensions: int, traits: Traits, anchors: np.ndarray | None = None) -> None:
        self.genes = genes
        self.dimensions = dimensions
        self.traits = traits
        self.anchors = genes if anchors is None else anchors  # where the units were born; never edited in place
        self.fitness = Fitness()
        self.weights = _UNSOLVED
        self.error = 1.0

    @classmethod
    def of(cls, centers: np.ndarray, log_radii: np.ndarray, traits: Traits) -> "Chromosome":
        width = 1 if traits.shape == "spherical" else centers.shape[1]
        log_radii = log_radii if traits.shape == "fixed" else log_radii.clip(*LOG_RADII)
        genes = np.hstack([centers, np.broadcast_to(log_radii, (len(centers), width))])
        return cls(genes, centers.shape[1], traits, genes.copy())

    @property
    def units(self) -> int:
        return len(self.genes)

    @property
    def centers(self) -> np.ndarray:
        return self.genes[:, : self.dimensions]

    @property
    def log_radii(self) -> np.ndarray:
        return self.genes[:, self.dimensions :]

    @property
    def radius_axes(self) -> Any:
        """Selects the columns of `log_radii` that are in use."""
        return slice(None) if self.traits.shape == "spherical" else self.traits.axes

    @property
    def axes_in_use(self) -> int:
        return self.dimensions if self.traits.inputs is None else len(self.traits.inputs)

    @property
    def free_genes(self) -> int:
        axes = self.axes_in_use
        radii = {"elliptical": axes, "fixed": 0}.get(self.traits.shape, 1)
        return self.units * (axes + radii) + (0 if self.traits.tilt is None else axes * axes)

    def clone(self) -> "Chromosome":
        """A child with the same genes, not yet evaluated."""
        child = Chromosome(self.genes.copy(), self.dimensions, self.traits, self.anchors)
        child.error = self.error
        return child

    def __deepcopy__(self, memo: Any) -> "Chromosome":
        twin = self.clone()
        twin.fitness.wvalues, twin.weights = self.fitness.wvalues, self.weights
        return twin

    def change(self, **traits: Any) -> None:
        self.traits = replace(self.traits, **traits)

    def keep(self, units: np.ndarray) -> None:
        self.genes, self.anchors = self.genes[units], self.anchors[units]

    def add(self, other: "Chromosome") -> None:
        self.genes, self.anchors = np.vstack([self.genes, other.genes]), np.vstack([self.anchors, other.anchors])

    def __len__(self) -> int:
        return self.genes.size

    def __getitem__(self, index: Any) -> Any:
        # `flat` copies a slice. A view would lose one parent's genes in DEAP's swapping crossovers.
        return self.genes.flat[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.genes.flat[index] = value


_UNSOLVED = np.empty((0, 0))


def same_fitness(first: Chromosome, second: Chromosome) -> bool:
    """DEAP's `similar`."""
    return first.fitness.wvalues == second.fitness.wvalues
