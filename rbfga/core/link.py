"""The scale on which a target is fitted, and the way back to its mean."""

from dataclasses import dataclass

import numpy as np

from rbfga.core.frozen import Frozen

LINKS = ("identity", "sqrt", "log")
LARGEST_LOG = 700.0  # its exponential is finite


@dataclass(frozen=True, eq=False)
class Link(Frozen):
    """A network's sum m stands for y, sqrt(y) or log(y). Arrays are (outputs, rows).

    Undoing a link gives the median of y. Its mean is ``max(m, 0)^2 + lift``, or ``exp(m + lift)``.
    """

    name: str = "identity"
    lift: np.ndarray | None = None  # (outputs,); None is 0

    @property
    def is_identity(self) -> bool:
        return self.name == "identity"

    def admits(self, y: np.ndarray) -> bool:
        return self.is_identity or not (y <= 0 if self.name == "log" else y < 0).any()

    def __call__(self, y: np.ndarray) -> np.ndarray:
        return y if self.is_identity else np.log(y) if self.name == "log" else np.sqrt(y)

    def log_slope(self, y: np.ndarray) -> np.ndarray:
        """log(dm/dy), which makes likelihoods under different links comparable."""
        if self.is_identity:
            return 0 * y
        logs = np.log(np.maximum(y, np.finfo(float).tiny))
        return -logs if self.name == "log" else -0.5 * logs - np.log(2)

    def inverse(self, m: np.ndarray) -> np.ndarray:
        if self.is_identity:
            return m
        return np.exp(np.minimum(m, LARGEST_LOG)) if self.name == "log" else np.square(np.maximum(m, 0))

    def mean(self, m: np.ndarray) -> np.ndarray:
        if self.lift is None or self.is_identity:
            return self.inverse(m)
        return self.inverse(m + self.lift[:, None]) if self.name == "log" else self.inverse(m) + self.lift[:, None]

    def mean_slope(self, m: np.ndarray) -> np.ndarray:
        return np.ones_like(m) if self.is_identity else self.mean(m) if self.name == "log" else 2 * np.maximum(m, 0)

    def lifted(self, noise: np.ndarray) -> "Link":
        """With the lift for noise like this sample of it, in which NaN is a gap: Duan's smearing estimate."""
        if self.is_identity:
            return self
        if self.name == "sqrt":
            return Link(self.name, np.nanmean(np.square(noise), axis=1))
        return Link(self.name, np.log(np.nanmean(self.inverse(noise), axis=1)))


IDENTITY = Link()
