"""The record of a search, and the snapshots taken from it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap import tools

from rbfga import RBFClassifier, RBFRegressor, Search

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


def test_snapshots_follow_one_island_and_have_each_targets_error_on_all_rows():
    y = np.c_[Y, 1000 * np.cos(X[:, 0]) + 3000 * Y]
    model = RBFRegressor(search=Search(effort=0.2), random_state=0).fit(X, y)
    history, replay = model.history_, model.model_file().replay
    assert history["island"].nunique() > 1 and len(replay) > 2
    assert (np.diff([snapshot.generation for snapshot in replay]) > 0).all()
    lines = [{one.weights.tobytes() for one in island["champion"]} for _, island in history.groupby("island")]
    assert any({snapshot.network.weights.tobytes() for snapshot in replay[:-1]} <= line for line in lines)
    for snapshot in replay:
        assert snapshot.errors == pytest.approx(np.sqrt(np.mean((snapshot.network.predict(X) - y) ** 2, axis=0)))


def test_a_classifiers_snapshots_are_about_as_sure_as_they_are_right():
    labels = Y > 0.3
    replay = RBFClassifier(4, search=Search(effort=0.05), random_state=0).fit(X, labels).model_file().replay
    assert len(replay) > 1
    for snapshot in replay:
        wrong = np.mean(snapshot.network.predict(X) != labels)
        assert snapshot.errors == pytest.approx([wrong])
        assert snapshot.network.predict_proba(X).max(axis=1).mean() == pytest.approx(1 - wrong, abs=0.1)


def test_whole_inputs_are_remembered(tmp_path):
    RBFRegressor(3, method="two-stage").fit(np.c_[X, X.round()], Y).save(tmp_path / "m.json")
    assert [column.whole for column in RBFRegressor.load(tmp_path / "m.json").network_.encoding.columns] == [
        False,
        True,
    ]
