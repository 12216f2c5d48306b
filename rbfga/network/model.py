"""The fitted network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.core.design import row_blocks
from rbfga.core.frozen import Frozen, read_only
from rbfga.core.input_map import FARTHEST
from rbfga.core.link import IDENTITY, Link
from rbfga.core.losses import softmax
from rbfga.errors import InputError
from rbfga.files import PathLike
from rbfga.network import document
from rbfga.network.coverage import Coverage, Errors, loudness
from rbfga.network.encoding import Encoding
from rbfga.network.group import Group
from rbfga.network.posterior import Posterior
from rbfga.network.process import Process

COMPILED_VALUES = 2**21  # rows x units, from which the kernels are used; fewer never import Numba
FAR_OUTSIDE = 0.5  # in `Coverage.remoteness`


@dataclass(frozen=True, eq=False, repr=False)
class RBFNetwork(Frozen):
    """``link(f(x)) = bias + tail(x) + sum_j weights[j] * phi(s_j(x))``. Frozen; needs no training data.

    Methods take an array (rows, inputs), a DataFrame (matched by column name), or one point as a flat
    sequence. For one point the result has no row axis, which is what `scipy.optimize` expects.
    A classifier has one output a class, and their softmax gives the probabilities.
    """

    encoding: Encoding
    groups: tuple[Group, ...]
    intercept: np.ndarray  # (outputs,)
    targets: tuple[str, ...]
    flat: bool = True  # whether y was one-dimensional, so that results have no output axis
    classes: tuple[Any, ...] | None = None
    coverage: Coverage | None = None
    errors: Errors | None = None
    held_out_error: float | None = None  # the RMSE, or the share misclassified, expected on new rows
    input_relevance: np.ndarray | None = None  # (inputs,), summing to 1
    centers_on_rows: int | None = None  # how many centres are the inputs of training rows; None if not known
    target_errors: np.ndarray | None = None  # (outputs,): for several targets, each one's held-out RMSE
    target_relevance: np.ndarray | None = None  # (outputs, inputs): and each one's `input_relevance`
    link: Link = IDENTITY
    posterior: Posterior | None = None  # where the first group has a unit on every row

    def __repr__(self) -> str:
        bases = " + ".join(dict.fromkeys(str(group.basis) for group in self.groups if len(group.centers)))
        parts = [f"{self.n_centers} units", bases, f"{self.tail} tail" * (self.tail != "none")]
        parts += [f"{self.link.name} link" * (not self.link.is_identity), f"{len(self.inputs)} inputs"]
        return f"<RBFNetwork: {', '.join(filter(None, parts))}>"

    @property
    def tail(self) -> str:
        """The highest degree among the groups' tails: "none", "linear" or "quadratic"."""
        if any(group.quadratic is not None for group in self.groups):
            return "quadratic"
        return "linear" if any(group.linear is not None for group in self.groups) else "none"

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.encoding.columns)

    @property
    def features(self) -> tuple[str, ...]:
        """The columns of `centers` and `radii`: the inputs, with categories and gaps as indicators."""
        return tuple(name for column in self.encoding.columns for name in column.feature_names)

    @cached_property
    def n_centers(self) -> int:
        return sum(len(group.centers) for group in self.groups)

    @property
    def centers(self) -> np.ndarray:
        """(units, features)."""
        return self._in_user_units[0]

    @property
    def radii(self) -> np.ndarray:
        """(units, features)."""
        return self._in_user_units[1]

    @cached_property
    def _in_user_units(self) -> list[np.ndarray]:
        middle = np.concatenate([(*column.fill, *[0.0] * column.had_gaps) for column in self.encoding.columns])
        usual = (middle, np.ones(len(middle))) if self.coverage is None else (self.coverage.offset, self.coverage.scale)
        parts = zip(*(group.in_user_units(*usual) for group in self.groups), strict=True)
        return [read_only(np.vstack(part)) for part in parts]

    @property
    def weights(self) -> np.ndarray:
        """(units,) for a one-dimensional target, otherwise (units, outputs)."""
        weights = np.vstack([group.weights for group in self.groups])
        return read_only(weights[:, 0] if self.flat else weights)

    @property
    def bias(self) -> Any:
        return self.intercept[0] if self.flat else self.intercept

    @property
    def relevance(self) -> dict[str, float]:
        """Each input's share of the change in the output when inputs are shuffled one at a time."""
        shares = [] if self.input_relevance is None else self.input_relevance.tolist()
        return dict(zip(self.inputs, shares, strict=False))

    @property
    def error_by_target(self) -> dict[str, float | None]:
        """`held_out_error` for each target, in its own units; None where that is not known."""
        if self.target_errors is None:
            return dict.fromkeys(self.targets, self.held_out_error if len(self.targets) == 1 else None)
        return dict(zip(self.targets, self.target_errors.tolist(), strict=True))

    @property
    def relevance_by_target(self) -> dict[str, dict[str, float]]:
        if self.target_relevance is None:
            return {target: self.relevance if len(self.targets) == 1 else {} for target in self.targets}
        shares = (dict(zip(self.inputs, one, strict=True)) for one in self.target_relevance.tolist())
        return dict(zip(self.targets, shares, strict=True))

    @property
    def n_parameters(self) -> int:
        """How many numbers were fitted. A sphere's radius counts once, and so does a radius that all share."""
        return int(np.count_nonzero(self.intercept)) + sum(group.n_parameters for group in self.groups)

    def outputs(self, columns: np.ndarray, compiled: bool = False) -> np.ndarray:
        """Encoded features (features, rows) -> (outputs, rows), in one piece."""
        return self.link.mean(self.sums(columns, compiled))

    def sums(self, columns: np.ndarray, compiled: bool = False) -> np.ndarray:
        """As `outputs`, but on the link's scale."""
        total = self.intercept[:, None]
        for group in self.groups:
            total = total + group.outputs(columns, compiled)
        return total

    def _map(self, X: Any, compute: Callable[[np.ndarray, bool], np.ndarray], per_unit: bool = True) -> np.ndarray:
        """Apply `compute` to blocks of rows, so that memory stays bounded; its last axis becomes the first.

        It is told whether to use the kernels. Those need no room for each unit, unless it says so with `per_unit`.
        """
        matrix, result = self.encoding.matrix(X), None
        compiled = len(matrix) * self.n_centers >= COMPILED_VALUES
        width = len(self.encoding.owners) + len(self.intercept) + self.n_centers * (per_unit or not compiled) // 2
        for rows in row_blocks(max(len(matrix), 1), width, 64):
            part = np.moveaxis(compute(matrix[rows], compiled), -1, 0)
            if result is None:
                result = np.empty((len(matrix), *part.shape[1:]), part.dtype)
            result[rows] = part
        assert result is not None
        is_point = len(matrix) == 1 and not hasattr(X, "columns") and np.ndim(np.asarray(X, dtype=object)) < 2
        return result[0] if is_point else result

    def _per_output(self, values: np.ndarray) -> np.ndarray:
        return values[0] if self.flat else values

    def scores(self, X: Any) -> Any:
        """The network's raw outputs: a regressor's predictions, a classifier's log-odds."""
        if type(X) is np.ndarray and X.shape in self._point_shapes and X.dtype.kind == "f":
            x = X.astype(float, copy=False).ravel()
            if np.vdot(x, x) < FARTHEST:  # false for gaps too
                total = self.intercept
                for group in self.groups:
                    total = total + group.at_point(x)
                if not self.link.is_identity:
                    total = self.link.mean(total[:, None])[:, 0]
                if X.ndim == 1:
                    return self._per_output(total)
                return total if self.flat else total[None]
        return self._map(
            X, lambda rows, compiled: self._per_output(self.outputs(self.encoding.features(rows), compiled)), False
        )

    @cached_property
    def _point_shapes(self) -> tuple[tuple[int, ...], ...]:
        return ((1, len(self.inputs)), (len(self.inputs),)) if self.encoding.is_plain else ()

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predictions, or a classifier's labels. With `return_std`, also the expected size of their errors."""
        if return_std:
            if self.link.is_identity:
                return self.scores(X), self._linked_std(X)
            lower, upper = self._bounds(X, 1.0)
            return self.scores(X), upper / 2 - lower / 2
        if self.classes is None:
            return self.scores(X)
        return np.array(self.classes)[self.scores(X).argmax(axis=-1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes`."""
        if self.classes is None:
            raise InputError("This network is a regressor and has no class probabilities. Use predict.")
        return softmax(self.scores(X), axis=-1)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """(lower, upper) bounds that hold the share `level` of new rows, and widen away from the data."""
        if not 0 < level < 1:
            raise InputError(f"level={level!r} must lie between 0 and 1; 0.9 gives a 90% interval.")
        return self._bounds(X, self._per_output(self._known_errors().multiplier(level)))

    def predict_linked(self, X: Any, noise: bool = True) -> tuple[Any, Any]:
        """The mean and the standard deviation on the link's scale, where errors are about normal.

        Without `noise`, the deviation is that of the function itself. Only a network with a `posterior` can tell
        the two apart.
        """
        sums = self._map(X, lambda rows, fast: self._per_output(self.sums(self.encoding.features(rows), fast)), False)
        return sums, self._linked_std(X, noise)

    def _linked_std(self, X: Any, noise: bool = True) -> Any:
        return self._map(X, lambda rows, _: self._per_output(self._std(rows, noise)))

    def _bounds(self, X: Any, deviations: Any) -> tuple[np.ndarray, np.ndarray]:
        middle, std = self.predict_linked(X)
        return self.link.inverse(middle - deviations * std), self.link.inverse(middle + deviations * std)

    @cached_property
    def process(self) -> Process | None:
        return None if self.posterior is None else Process(self.posterior, self.groups[0])

    def _known_errors(self) -> Errors:
        if self.classes is not None:
            raise InputError("A classifier has no intervals. Use predict_proba.")
        if self.errors is None:
            raise InputError("This network is a snapshot of the search and has no error estimate. Use the final one.")
        return self.errors

    def _locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.coverage is None:
            raise InputError("This network is a snapshot of the search and has no record of the data's extent.")
        columns = self.encoding.features(rows)
        distances = self.coverage.distances(columns)
        return distances, self.coverage.remoteness(columns, distances)

    def _std(self, rows: np.ndarray, noise: bool) -> np.ndarray:
        errors = self._known_errors()
        distances, remoteness = self._locate(rows)
        doubt = remoteness**2 if self.process is None else self.process.variance(self.encoding.features(rows))
        if self.input_relevance is not None and (self.encoding.has_categories or np.isnan(rows).any()):
            doubt += self.encoding.unfamiliar(rows) @ self.input_relevance
        if noise or self.process is None:
            return errors.std(distances, doubt, self.loudness(self.encoding.features(rows)) if errors.curves else 1.0)
        return errors.spread[:, None] * doubt**0.5

    def loudness(self, columns: np.ndarray) -> np.ndarray:
        """Encoded features -> (outputs, rows): the factor by which the noise there differs from its ball's."""
        return loudness(self._known_errors().curves, columns, self.sums(columns))

    def outside(self, X: Any) -> np.ndarray:
        """True for rows far from the training data or in a hole, or with a category or a gap that it never had."""
        return self._map(
            X, lambda rows, _: (self._locate(rows)[1] > FAR_OUTSIDE) | self.encoding.unfamiliar(rows).any(axis=1)
        )

    def gradient(self, X: Any) -> np.ndarray:
        """Exact derivatives in the user's units: (rows, inputs), or (rows, outputs, inputs) for several outputs.

        A classifier's are those of its probabilities. Categories and gaps get 0.
        """
        return self._map(X, lambda rows, compiled: self._per_output(self._gradient(rows, compiled)))

    def _gradient(self, rows: np.ndarray, compiled: bool) -> np.ndarray:
        columns = self.encoding.features(rows)
        slopes = self.groups[0].gradient(columns, compiled)
        for group in self.groups[1:]:
            slopes += group.gradient(columns, compiled)
        if not self.encoding.is_plain or np.isnan(rows).any():
            slopes = np.add.reduceat(slopes * self.encoding.tangents(rows), self.encoding.firsts, axis=1)
        if not self.link.is_identity:
            return slopes * self.link.mean_slope(self.sums(columns, compiled))[:, None]
        if self.classes is None:
            return slopes
        shares = softmax(self.outputs(columns, compiled), axis=0)[:, None]
        return shares * (slopes - (shares * slopes).sum(axis=0))

    def save(self, path: PathLike) -> None:
        """Write one JSON file, atomically."""
        document.write(path, self)

    @staticmethod
    def load(path: PathLike) -> "RBFNetwork":
        """Read a model file. This runs no code from it."""
        return document.read(path, lambda whole: RBFNetwork(*document.network_fields(whole["network"])))
