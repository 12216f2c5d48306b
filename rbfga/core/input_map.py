"""From a row's features to the coordinates in which its distances are measured."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfga.core.frozen import Frozen

FARTHEST = 1e100  # squares of anything nearer stay finite


@dataclass(frozen=True, eq=False)
class InputMap(Frozen):
    """For each feature x in `inputs`, which becomes an *axis*::

        u = asinh((x - knee) / width), or x itself where the width is 0
        u = (u - offset) / scale

    Centres are points in u. Steps from a centre then pass through `mix`; None is the identity.
    Arrays of rows have one *column* for each row, so that every pass runs over contiguous memory.
    """

    inputs: tuple[int, ...]
    knee: np.ndarray  # (axes,)
    width: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    mix: np.ndarray | None = None  # (axes, axes)

    @classmethod
    def identity(cls, features: int) -> "InputMap":
        zeros = np.zeros(features)
        return cls(tuple(range(features)), zeros, zeros, zeros, zeros + 1)

    @classmethod
    def spanning(cls, columns: np.ndarray, inputs: np.ndarray, knee: np.ndarray, width: np.ndarray) -> "InputMap":
        """The map with these warps that takes the range of each of those inputs to [-1, 1]."""
        bare = replace(cls.identity(len(inputs)), inputs=tuple(inputs.tolist()), knee=knee, width=width)
        low, high = bare(np.c_[columns.min(axis=1), columns.max(axis=1)]).T / 2
        return replace(bare, offset=low + high, scale=np.where(high > low, high - low, 1.0))

    @classmethod
    def logging(cls, columns: np.ndarray, inputs: np.ndarray, logged: np.ndarray) -> "InputMap":
        """As `spanning`. Far above its width, asinh is the logarithm to within rounding."""
        return cls.spanning(columns, inputs, np.zeros(len(inputs)), 1e-8 * logged * columns[inputs].min(axis=1).clip(0))

    @cached_property
    def positions(self) -> np.ndarray:
        return np.array(self.inputs, np.intp)

    @cached_property
    def key(self) -> bytes:
        """Equal for maps that give the same u."""
        return np.concatenate([self.positions, self.knee, self.width, self.offset, self.scale]).tobytes()

    @cached_property
    def warped(self) -> np.ndarray:
        """The axes that are warped."""
        return np.flatnonzero(self.width)

    def _bent(self, values: np.ndarray) -> np.ndarray:
        at = self.warped
        return ((values[at] - self.knee[at, None]) / self.width[at, None]).clip(-FARTHEST, FARTHEST)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> u, (axes, rows)."""
        u = columns.take(self.positions, axis=0)
        if len(self.warped):
            u[self.warped] = np.arcsinh(self._bent(u))
        u -= self.offset[:, None]
        u /= self.scale[:, None]
        return u

    def inverse(self, u: np.ndarray) -> np.ndarray:
        """(axes, rows) -> the values of the features in use."""
        x, at = u * self.scale[:, None] + self.offset[:, None], self.warped
        x[at] = self.knee[at, None] + self.width[at, None] * np.sinh(x[at].clip(-200, 200))
        return x

    def stretch(self, values: np.ndarray) -> np.ndarray:
        """dx/du, at `values` of the features in use: (axes, rows)."""
        stretch, at = np.repeat(self.scale[:, None], values.shape[1], axis=1), self.warped
        stretch[at] *= self.width[at, None] * np.hypot(1, self._bent(values))
        return stretch

    def mixed(self, u: np.ndarray) -> np.ndarray:
        return u if self.mix is None else self.mix.T @ u

    def pulled_back(self, by_mixed: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Carry derivatives by the mixed coordinates, (..., axes, rows), back to all the features."""
        by_u = by_mixed if self.mix is None else self.mix @ by_mixed
        slopes = np.zeros((*by_u.shape[:-2], *columns.shape))
        stretch = self.stretch(columns[self.positions]) if len(self.warped) else self.scale[:, None]
        slopes[..., self.positions, :] = by_u / stretch
        return slopes

    def keeping(self, axes: np.ndarray) -> "InputMap":
        mix = None if self.mix is None else self.mix[np.ix_(axes, axes)]
        parts = (values[axes] for values in (self.knee, self.width, self.offset, self.scale))
        return InputMap(tuple(self.positions[axes].tolist()), *parts, mix)  # type: ignore[call-arg]

    def after(self, offset: np.ndarray, scale: np.ndarray) -> "InputMap":
        """One map that first takes (x - offset) / scale of every feature, and then applies this one."""
        offset, scale, plain = offset[self.positions], scale[self.positions], self.width == 0
        return replace(
            self,
            knee=np.where(plain, 0, offset + scale * self.knee),
            width=scale * self.width,
            offset=np.where(plain, offset + scale * self.offset, self.offset),
            scale=np.where(plain, scale * self.scale, self.scale),
        )
