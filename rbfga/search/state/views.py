"""Ways of looking at the standardised inputs: as they are, with skew taken out, or decorrelated."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

NEARLY_LINEAR = 1e3  # an asinh this wide leaves a standardised column as it is
COLLINEAR = 0.01  # an eigenvalue of the correlation matrix


@dataclass(frozen=True, eq=False)
class View:
    """``p = whitening' (asinh((x - knee) / width) - mean) / spread``, where either step may be absent."""

    name: str
    warp: np.ndarray | None = None  # (4, inputs, 1): knee, width, mean, spread
    whitening: np.ndarray | None = None  # (inputs, inputs)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if self.warp is not None:
            knee, width, mean, spread = self.warp
            points = (np.arcsinh((points - knee) / width) - mean) / spread
        return points if self.whitening is None else self.whitening.T @ points


PLAIN = View("plain")


def warp_through(points: np.ndarray, knee: np.ndarray, width: np.ndarray) -> np.ndarray:
    """The warp with that knee and width whose result is standardised."""
    warped = np.arcsinh((points - knee[:, None]) / width[:, None])
    return np.array([knee, width, warped.mean(axis=1), warped.std(axis=1) + 1e-12])[:, :, None]


def useful_views(points: np.ndarray) -> list[View]:
    """The plain view, and those others that would change something. `points` is (inputs, rows)."""
    views = [PLAIN]
    knee, width = np.array([_unskewing(column) for column in points]).T
    if (width != NEARLY_LINEAR).any():
        views.append(View("warped", warp_through(points, knee, width)))
    if 1 < len(points) < points.shape[1] / 10:
        variances, axes = np.linalg.eigh(np.cov(points))
        # Directions with no spread at all are left alone: stretching them would only magnify rounding.
        variances[variances < 1e-10] = 1
        if variances.min() < COLLINEAR:
            views.append(View("whitened", whitening=axes / np.sqrt(variances) @ axes.T))
    return views


_LEVELS = (np.arange(200) + 0.5) / 200
_NORMAL = np.array([NormalDist().inv_cdf(level) for level in _LEVELS])


def _unskewing(column: np.ndarray) -> tuple[float, float]:
    """The knee and width under which the column looks most nearly normal."""
    ordered = np.sort(column)
    values = ordered[np.linspace(0, len(ordered) - 1, len(_LEVELS)).round().astype(int)]
    if len(np.unique(values)) < 4:
        return 0.0, NEARLY_LINEAR
    options = [(0.0, NEARLY_LINEAR)]
    for knee in values[[0, len(values) // 2, -1]]:
        distances = np.sort(np.abs(values[values != knee] - knee))
        options += [(knee, max(distances[int(share * len(distances))], 1e-9)) for share in (0.1, 0.3, 0.6, 0.9)]
    knees, widths = np.array(options).T[:, :, None]
    misfit = 1 - np.corrcoef(_NORMAL, np.arcsinh((values - knees) / widths))[0, 1:]
    best = int(misfit.argmin())
    return options[best] if misfit[0] - misfit[best] > 0.015 else options[0]
