"""Built-in regression problems, each with fixed training and test rows.

The test targets of the synthetic problems are noise-free, so test error is the distance from the true function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

import numpy as np

from rbfga.errors import InputError

TEST_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Problem:
    """Inputs of shape (rows, inputs), targets of shape (rows,), and a number of `units` that suits them."""

    name: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    units: int
    input_names: tuple[str, ...]
    target_name: str
    description: str


def mackey_glass(horizon: int = 6, rows: int = 500, test_rows: int = 500) -> Problem:
    """Predict x(t + horizon) from x(t-18), x(t-12), x(t-6) and x(t), from t = 118 on; the test rows come last."""
    if min(horizon, rows, test_rows) < 1:
        raise InputError(f"horizon, rows and test_rows must be at least 1, not {horizon}, {rows} and {test_rows}.")
    times = 118 + np.arange(rows + test_rows)
    series = _mackey_glass_series(int(times[-1]) + horizon)
    X, y = series[times[:, None] - np.array([18, 12, 6, 0])], series[times + horizon]
    names = ("x(t-18)", "x(t-12)", "x(t-6)", "x(t)")
    description = f"A chaotic series with delay 17, {horizon} steps ahead (Mackey and Glass, 1977)"
    return Problem("mackey-glass", X[:rows], y[:rows], X[rows:], y[rows:], 12, names, f"x(t+{horizon})", description)


def _mackey_glass_series(end: int) -> np.ndarray:
    """x(0), ..., x(end) for x' = 0.2 x(t-17) / (1 + x(t-17)^10) - 0.1 x, with x(0) = 1.2 and x = 0 before."""
    steps_per_time = 10
    step, delay = 1 / steps_per_time, 17 * steps_per_time
    path = [1.2]
    for now in range(end * steps_per_time):
        before, after = path[now - delay : now - delay + 2] if now >= delay else (0.0, 0.0)
        # Classic Runge-Kutta; the delayed value at the half step is interpolated linearly.
        first, middle, last = (0.2 * past / (1 + past**10) for past in (before, (before + after) / 2, after))
        x, slopes = path[-1], [0.0]
        for production, advance in ((first, 0.0), (middle, 0.5), (middle, 0.5), (last, 1.0)):
            slopes.append(production - 0.1 * (x + step * advance * slopes[-1]))
        path.append(x + step / 6 * (slopes[1] + 2 * slopes[2] + 2 * slopes[3] + slopes[4]))
    return np.array(path[::steps_per_time])


def friedman1(rows: int = 1000, inputs: int = 10, noise: float = 1.0, seed: int = 0) -> Problem:
    """Five inputs that matter and `inputs - 5` that do not. Only the training targets get Gaussian `noise`."""
    if rows < 1 or inputs < 5 or not 0 <= noise < np.inf:
        raise InputError(f"Friedman 1 needs rows >= 1, inputs >= 5 and noise >= 0, not {rows}, {inputs} and {noise}.")

    def function(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, e: np.ndarray, *_: object) -> np.ndarray:
        return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e

    description = f"Five relevant inputs of {inputs}, noise {noise:g} on the training targets (Friedman, 1991)"
    return _sample("friedman1", function, description, units=16, rows=rows, inputs=inputs, noise=noise, seed=seed)


def _sample(
    name: str,
    function: Callable[..., np.ndarray],
    description: str,
    *,
    units: int,
    rows: int = 500,
    inputs: int = 2,
    box: tuple[float, float] = (0.0, 1.0),
    noise: float = 0.0,
    seed: int = 0,
) -> Problem:
    """Uniform samples of a function that takes one array an input."""
    rng = np.random.default_rng(seed)
    X, X_test = rng.uniform(*box, (rows, inputs)), rng.uniform(*box, (TEST_ROWS, inputs))
    y = function(*X.T) + rng.normal(0.0, noise, rows)
    names = ("x",) if inputs == 1 else tuple(f"x{axis + 1}" for axis in range(inputs))
    return Problem(name, X, y, X_test, function(*X_test.T), units, names, "y", description)


def _hermite(x: np.ndarray) -> np.ndarray:
    return 1.1 * (1 - x + 2 * x**2) * np.exp(-(x**2) / 2)


def _sinc(x: np.ndarray) -> np.ndarray:
    return np.sinc(x / np.pi)


def _bump(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.exp(-(u**2) - v**2)


def _franke(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    u, v = 9 * x1, 9 * x2
    hills = 0.75 * _bump((u - 2) / 2, (v - 2) / 2) + 0.5 * _bump((u - 7) / 2, (v - 3) / 2)
    return hills + 0.75 * np.exp(-(((u + 1) / 7) ** 2) - (v + 1) / 10) - 0.2 * _bump(u - 4, v - 7)


def _peaks(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    u, v = 6 * x1 - 3, 6 * x2 - 3
    return 3 * (1 - u) ** 2 * _bump(u, v + 1) + (10 * u**3 + 10 * v**5 - 2 * u) * _bump(u, v) - _bump(u + 1, v) / 3


def _interaction(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    return 10.391 * ((x1 - 0.4) * (x2 - 0.6) + 0.36)


def _radial(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    square = (x1 - 0.5) ** 2 + (x2 - 0.5) ** 2
    return 24.234 * square * (0.75 - square)


def _harmonic(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    u, v = x1 - 0.5, x2 - 0.5
    return 42.659 * (0.1 + u * (0.05 + u**4 - 10 * u**2 * v**2 + 5 * v**4))


def _additive(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    first = 1.5 * (1 - x1) + np.exp(2 * x1 - 1) * np.sin(3 * np.pi * (x1 - 0.6) ** 2)
    return 1.3356 * (first + np.exp(3 * (x2 - 0.5)) * np.sin(4 * np.pi * (x2 - 0.9) ** 2))


def _complicated(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    return 1.9 * (1.35 + np.exp(x1 - x2) * np.sin(13 * (x1 - 0.6) ** 2) * np.sin(7 * x2))


def _diabetes() -> Problem:
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    train, test = np.split(np.random.default_rng(0).permutation(len(data.target)), [342])
    X, y, names = data.data, data.target, tuple(data.feature_names)
    description = "Disease progression after a year (Efron, Hastie, Johnstone and Tibshirani, 2004; from scikit-learn)"
    return Problem("diabetes", X[train], y[train], X[test], y[test], 4, names, "progression", description)


def _terrain() -> Problem:
    from matplotlib.cbook import get_sample_data

    with np.load(str(get_sample_data("jacksboro_fault_dem.npz", asfileobj=False))) as grid:
        elevation = grid["elevation"]
        row, column = np.indices(elevation.shape).reshape(2, -1)
        # In this file "ymin" is the northern edge, where the first row lies.
        X = np.column_stack([grid["xmin"] + column * grid["dx"], grid["ymin"] - row * grid["dy"]])
    y, names = elevation.ravel().astype(float), ("longitude", "latitude")
    train, test = np.split(np.random.default_rng(0).choice(len(y), 2000 + TEST_ROWS, replace=False), [2000])
    description = "Elevation in metres around the Jacksboro fault, Tennessee (from matplotlib's sample data)"
    return Problem("terrain", X[train], y[train], X[test], y[test], 32, names, "elevation", description)


_HWANG = "(Hwang, Lay, Maechler, Martin and Schimert, 1994)"
_SAMPLED = [
    partial(
        _sample, "hermite", _hermite, "A Hermite function (MacKay, 1992)", units=5, rows=100, inputs=1, box=(-4, 4)
    ),
    partial(_sample, "sinc", _sinc, "sin(x) / x on [-10, 10]", units=7, rows=200, inputs=1, box=(-10, 10)),
    partial(_sample, "franke", _franke, "Two hills and a dip on a slope (Franke, 1979)", units=12),
    partial(_sample, "peaks", _peaks, "MATLAB's peaks surface, moved to the unit square", units=12, rows=600),
    partial(_sample, "hwang1", _interaction, f"Simple interaction {_HWANG}", units=6),
    partial(_sample, "hwang2", _radial, f"Radial function {_HWANG}", units=6),
    partial(_sample, "hwang3", _harmonic, f"Harmonic function {_HWANG}", units=16),
    partial(_sample, "hwang4", _additive, f"Additive function {_HWANG}", units=16),
    partial(_sample, "hwang5", _complicated, f"Complicated interaction {_HWANG}", units=16),
]

PROBLEMS: dict[str, Callable[[], Problem]] = {
    "mackey-glass": mackey_glass,
    **{factory.args[0]: factory for factory in _SAMPLED},
    "friedman1": friedman1,
    "diabetes": _diabetes,
    "terrain": _terrain,
}


def load_problem(name: str) -> Problem:
    """Build the problem that `PROBLEMS` lists under `name`."""
    if name not in PROBLEMS:
        hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name.lower(), PROBLEMS, n=1))
        raise InputError(f"There is no built-in problem {name!r}.{hint} The problems are: {', '.join(PROBLEMS)}.")
    return PROBLEMS[name]()
