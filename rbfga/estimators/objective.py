"""The hybrid's fitness as a plain function of a vector."""

from typing import Any

import numpy as np

from rbfga import limits
from rbfga.core.solve import FINAL_PIVOT
from rbfga.errors import InputError
from rbfga.estimators import options
from rbfga.estimators.fitting import Fitting
from rbfga.estimators.intake import describe_columns
from rbfga.estimators.regressor import RBFRegressor
from rbfga.network.encoding import as_numbers
from rbfga.network.model import RBFNetwork
from rbfga.search.operators import classic, starts
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights
from rbfga.search.state.settings import check_count

MARGIN = 0.5  # how far a centre may lie beyond the data, as a share of its range: the best often do
RADII = (0.01, 3.0)  # as shares of the data's diagonal


class Objective:
    """``objective(vector)`` is the training MSE, in y's squared units, of the best weights for those centres and radii.

    It is what ``RBFRegressor(method="ga")`` minimises, and the parameters are that estimator's. A vector holds, for
    each unit, its centre in standardised inputs and then its log radius: one, one an input, or none if radii are fixed.
    Inputs that never vary are left out. `bounds` has a (low, high) pair for each number; they are advice, not enforced.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        n_centers: int = 8,
        *,
        alpha: float | str = "auto",
        bias: bool = True,
        basis: Any = "gaussian",
        radii: Any = "spherical",
        scale: bool = True,
    ) -> None:
        check_count("n_centers", n_centers, 1, limits.UNITS)
        model = RBFRegressor(
            n_centers, method="ga", alpha=alpha, bias=bias, basis=basis, radii=radii, scale=scale, random_state=0
        )
        options.check(settings := model.get_params(deep=False))
        options.prepare_kernels(settings)
        X = model._table(X, reset=True)
        targets = model._targets_for(X, y)
        self._fitting = Fitting(settings, describe_columns(X, targets), X, targets, None)
        self._task, rows = self._fitting.task, self._fitting.task.rows
        if not self._fitting.sample.is_whole:
            raise InputError(f"An Objective holds at most {len(rows):,} rows of this width, not {len(X):,}. Use fewer.")
        if n_centers > len(rows):
            raise InputError(f"n_centers={n_centers} is more than the {len(rows)} distinct rows. Use fewer units.")

        fixed = self._task.spec.fixed_radii
        centers = np.zeros((n_centers, len(rows.points)))
        self._blank = Chromosome.of(centers, centers[:, :1] if fixed is None else fixed, self._task.plain_traits())
        self._width = self._blank.axes + self._blank.own_radii
        self._unit = self._task.rmse(1.0) ** 2
        low, extent = rows.points.min(axis=1), np.ptp(rows.points, axis=1)
        places = np.column_stack([low - MARGIN * extent, low + (1 + MARGIN) * extent])
        sizes = np.log(np.multiply(RADII, np.linalg.norm(extent) or 1.0)).clip(*tuning.LOG_RADII)
        self.bounds: list[tuple[float, float]] = [
            (low, high) for low, high in [*places.tolist(), *[sizes.tolist()] * self._blank.own_radii]
        ] * n_centers

    def __call__(self, vector: Any) -> float:
        chromosome = self._chromosome(vector)
        fit_weights(chromosome, self._task.rows, self._task.spec.bias)
        return chromosome.error * self._unit

    def network(self, vector: Any) -> RBFNetwork:
        """The network that the vector stands for, with its weights, in the user's units."""
        chromosome = self._chromosome(vector)
        fit_weights(chromosome, self._task.rows, self._task.spec.bias, FINAL_PIVOT)
        return self._fitting.bare_network(chromosome)

    def starts(self, count: int, init: str = "kmeans", random_state: Any = None) -> np.ndarray:
        """(count, numbers): vectors within the bounds, made as the classic GA makes its first population."""
        check_count("count", count, 1, 100_000)
        if not isinstance(init, str) or init not in starts.NAMES:
            raise InputError(f"init={init!r} is unknown. Use one of {', '.join(starts.NAMES)}.")
        rng, rows, units = options.generator(random_state), self._task.rows, self._blank.units
        sample = rows.head(max(tuning.SAMPLE_ROWS, 4 * units))
        placed = [starts.place(init, sample, units, rng) for _ in range(count if init in ("random", "subset") else 1)]
        vectors = [
            member.genes[:, : self._width].ravel() for member in classic.founders(placed, count, self._task, rng)
        ]
        return np.clip(vectors, *np.transpose(self.bounds))

    def _chromosome(self, vector: Any) -> Chromosome:
        vector = vector if isinstance(vector, np.ndarray) and vector.dtype == float else as_numbers(vector, "vector")
        if vector.shape != (len(self.bounds),) or not np.isfinite(vector).all():
            raise InputError(f"A vector is {len(self.bounds)} finite numbers, as `bounds` lists; got {vector.shape}.")
        chromosome = self._blank.clone()
        chromosome.genes[:, : self._width] = vector.reshape(-1, self._width)
        if self._blank.own_radii:
            chromosome.log_radii.clip(*tuning.LOG_RADII, out=chromosome.log_radii)
        return chromosome
