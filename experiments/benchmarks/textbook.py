"""The hybrid as one would first write it: DEAP's stock operators, with `cdist` and `lstsq` for the fitness."""

import random
import time

import numpy as np
from deap import algorithms, base, tools
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

POPULATION = 50


class Fitness(base.Fitness):
    weights = (-1.0,)


class Individual(list[float]):
    """Each unit's centre and log radius in turn."""

    def __init__(self, genes: list[float]) -> None:
        super().__init__(genes)
        self.fitness = Fitness()

    def clone(self) -> "Individual":
        twin = Individual(self)
        twin.fitness.wvalues = self.fitness.wvalues
        return twin


def mean_squared_error(genes: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    activations = np.exp(-cdist(X, genes[:, :-1], "sqeuclidean") / np.exp(2 * genes[:, -1]))
    design = np.column_stack([activations, np.ones(len(X))])
    return float(np.mean((design @ np.linalg.lstsq(design, y)[0] - y) ** 2))


def evolve(X: np.ndarray, y: np.ndarray, units: int, seconds: float, seed: int) -> tuple[float, float]:
    """The best training RMSE, and the seconds taken. Starts around the k-means centres, and keeps its best."""
    began, X, rng = time.perf_counter(), scale(X), np.random.default_rng(seed)
    random.seed(seed)
    start = np.column_stack([KMeans(units, random_state=seed).fit(X).cluster_centers_, np.zeros(units)])
    toolbox = base.Toolbox()
    toolbox.register("clone", Individual.clone)  # far faster than the default, deepcopy
    toolbox.register("mate", tools.cxBlend, alpha=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.2, indpb=0.1)
    toolbox.register("evaluate", lambda genes: (mean_squared_error(np.reshape(genes, start.shape), X, y),))
    best: list[Individual] = []
    offspring = [Individual(rng.normal(start, 0.3).ravel().tolist()) for _ in range(POPULATION)]
    while True:
        for child in offspring:
            if not child.fitness.valid:
                child.fitness.values = toolbox.evaluate(child)
        population = best + offspring
        best = tools.selBest(population, 1)
        if (elapsed := time.perf_counter() - began) >= seconds:
            return best[0].fitness.values[0] ** 0.5, elapsed
        offspring = algorithms.varAnd(tools.selTournament(population, POPULATION, 3), toolbox, cxpb=0.7, mutpb=0.3)
