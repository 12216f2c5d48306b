"""Ways of looking at the standardised inputs: as they are, or with their skew taken out."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from rbfga.core.input_map import InputMap
from rbfga.search.state import tuning


def standardised(input_map: InputMap, points: np.ndarray) -> InputMap:
    """The same warps, with a result of mean 0 and spread 1 on those points."""
    u = input_map(points)
    offset, spread = input_map.offset + input_map.scale * u.mean(axis=1), u.std(axis=1)
    return replace(input_map, offset=offset, scale=input_map.scale * np.where(spread > 0, spread, 1))


def unskewed(points: np.ndarray) -> InputMap | None:
    """For each input, the knee and width under which it looks most nearly normal. None if that changes nothing."""
    levels, count = (np.arange(200) + 0.5) / 200, len(points)
    values = np.sort(points)[:, np.linspace(0, points.shape[1] - 1, len(levels)).round().astype(int)]
    normal = ndtri(levels) / np.linalg.norm(ndtri(levels))

    def correlation(warped: np.ndarray) -> np.ndarray:
        return warped @ normal / (warped.std(axis=1) * len(levels) ** 0.5 + 1e-300)

    best, (knee, width) = correlation(values) + tuning.SKEW, np.zeros((2, count))
    best[np.count_nonzero(np.diff(values), axis=1) < 3] = np.inf
    for place in values[:, [0, len(levels) // 2, -1]].T:
        distances = np.sort(np.abs(values - place[:, None]))
        equal = (distances == 0).sum(axis=1)
        for share in 0.1, 0.3, 0.6, 0.9:
            reach = distances[range(count), (equal + share * (len(levels) - equal) - 1e-9).astype(int)].clip(1e-9)
            fit = correlation(np.arcsinh((values - place[:, None]) / reach[:, None]))
            better = fit > best
            best[better], knee[better], width[better] = fit[better], place[better], reach[better]
    if not width.any():
        return None
    view = standardised(replace(InputMap.identity(count), knee=knee, width=width), points)
    return replace(view, offset=view.offset * (width > 0), scale=np.where(width > 0, view.scale, 1))


def whitening(u: np.ndarray, floor: float = 1e-4) -> np.ndarray | None:
    """The symmetric map that decorrelates the axes, if some are nearly collinear."""
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(u)))
    variances[variances < 1e-10] = 1  # stretching a direction without spread would only magnify rounding
    if variances.min() > 0.05 or u.shape[1] < 10 * len(u):
        return None
    return directions / np.sqrt(variances + floor) @ directions.T
