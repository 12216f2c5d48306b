"""`minimize` against other optimisers of costly functions: the regret at equal evaluations, and its own time."""

import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.optimize
from deap.cma import Strategy
from scipy.stats import gmean

import rbfga
from experiments.benchmarks.figures import Figure, Figures, cost
from experiments.landscapes import FIXED, MOVED, Function, landscape
from experiments.scope import Scope
from rbfga.study.markup import number

TITLE = "Optimising"
SETUP = (
    "The regret is the least value found in 20 evaluations an input, counted as 0.001 at least: the geometric mean of "
    "five seeds. Other forms of Rosenbrock's, Rastrigin's and the ellipsoid "
    "guided development. All start in the middle, COBYQA with a radius of 0.1 and CMA-ES with a deviation of 0.2 "
    "of the range. Optuna's Gaussian-process sampler takes part, on the first two seeds, if `optuna` and `torch` are "
    "installed. Times are those of whole searches, with rbfga's final model."
)
SEEDS, OPTUNA_SEEDS, RUNS_AN_INPUT, FLOOR = 5, 2, 20, 1e-3
OURS, OPTUNA = "rbfga", "Optuna"


def ours(function: Function, inputs: int, budget: int, seed: int) -> object:
    return rbfga.minimize(function, [(0, 1)] * inputs, budget=budget, random_state=seed).model


def cobyqa(function: Function, inputs: int, budget: int, seed: int) -> None:
    options = {"maxfev": budget, "initial_tr_radius": 0.1}
    scipy.optimize.minimize(function, np.full(inputs, 0.5), bounds=[(0, 1)] * inputs, method="COBYQA", options=options)


class _Point(list[float]):
    fitness: float  # DEAP's strategy only sorts by it, the greatest first


def cma_es(function: Function, inputs: int, budget: int, seed: int) -> None:
    """DEAP's update, on samples from a generator of our own: its `generate` draws from NumPy's global one."""
    strategy, rng = Strategy(np.full(inputs, 0.5), 0.2), np.random.default_rng(seed)
    for _ in range(0, budget, strategy.lambda_):
        steps = rng.normal(size=(strategy.lambda_, inputs)) @ strategy.BD.T
        points = [_Point(point) for point in (strategy.centroid + strategy.sigma * steps).clip(0, 1)]
        for point in points:
            point.fitness = -function(np.array(point))
        strategy.update(points)


def optuna_gp(function: Function, inputs: int, budget: int, seed: int) -> None:
    import optuna

    def objective(trial: Any) -> float:
        return function(np.array([trial.suggest_float(f"x{axis}", 0, 1) for axis in range(inputs)]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # that the argument is experimental
        study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed, deterministic_objective=True))
    study.enqueue_trial({f"x{axis}": 0.5 for axis in range(inputs)})
    study.optimize(objective, budget)


def _search(optimiser: Callable[..., object], name: str, seed: int, runs_an_input: int) -> tuple[float, float]:
    """The regret, and the processor's seconds."""
    (function, inputs), values, began = landscape(name, seed), [], time.process_time()

    def watched(u: np.ndarray) -> float:
        values.append(function(u))
        return values[-1]

    optimiser(watched, inputs, budget := runs_an_input * inputs, seed)
    return max(min(values[:budget]), FLOOR), time.process_time() - began


def measure(scope: Scope) -> Figures:
    optimisers: dict[str, Callable[..., object]] = {OURS: ours, "COBYQA": cobyqa, "CMA-ES": cma_es}
    if not scope.quick and find_spec("optuna") and find_spec("torch"):
        optimisers[OPTUNA] = optuna_gp
    seeds, runs = (1, 6) if scope.quick else (SEEDS, RUNS_AN_INPUT)
    for optimiser in [] if scope.quick else optimisers.values():  # imports are paid for once, on every side
        _search(optimiser, "Branin", 0, 6)
    ratios, seconds = [], dict.fromkeys(optimisers, 0.0)
    for name in scope.some([*FIXED, *MOVED]):
        regrets = {}
        for label, optimiser in optimisers.items():
            own = range(OPTUNA_SEEDS if label == OPTUNA else seeds)
            least, taken = np.transpose([_search(optimiser, name, seed, runs) for seed in own])
            regrets[label], seconds[label] = gmean(least), seconds[label] + taken.mean()
        ratios.append(regrets[OURS] / min(regret for label, regret in regrets.items() if label != OURS))
        detail = ", ".join(f"{label} {number(regret)}" for label, regret in regrets.items())
        yield Figure(
            f"{name}, {landscape(name, 0)[1]} inputs: times the best rival's regret", ratios[-1], detail, most=3
        )
    yield Figure("Their geometric mean, each held within 0.1 and 10", gmean(np.clip(ratios, 0.1, 10)), most=0.7)
    if OPTUNA in seconds:
        yield cost("One search of each, against Optuna's sampler", seconds[OURS], seconds[OPTUNA], most=1)
