"""The record of a search, and the snapshots taken from it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap import tools

from rbfga import RBFRegressor, Search

X = np.random.default_rng(0).uniform(-3, 3, (80, 1))
Y = np.sinc(X[:, 0]) + np.random.default_rng(1).normal(0, 0.1, 80)


def test_mean_fitness_is_that_of_the_population_that_breeds():
    means, records = [], []

    def select(population, count):
        means.append(np.mean([member.fitness.values[0] for member in population]))
        return tools.selBest(population, count)

    search = Search(generations=4, select=select, callback=records.append)
    history = RBFRegressor(4, method="ga", search=search, random_state=0).fit(X, Y).history_
    assert history["mean_fitness"][:4].tolist() == pytest.approx(means)
    assert [record.mean_fitness for record in records] == history["mean_fitness"].tolist()


def test_a_history_without_mean_fitness_goes_on_with_it():
    model = RBFRegressor.load(Path(__file__).with_name("models") / "version-1-front.json")
    earlier = len(model.history_)
    rows = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=model.network_.inputs)
    target = rows.sum(axis=1).rename(model.network_.targets[0])
    model.set_params(warm_start=True, search=Search(effort=0.02)).fit(rows, target)
    assert model.history_["mean_fitness"].notna().tolist()[earlier - 1 : earlier + 1] == [False, True]
