"""A researcher's own settings, operators and callback."""

import random
from functools import partial

import numpy as np
import pytest
from deap import tools
from fits import METHODS, SEARCHES, classifier, miss, regressor, table
from numpy.testing import assert_array_equal

from rbfga import InputError, Search

X, Y = table(noise=0.05)
STOCK = {
    "select": partial(tools.selTournament, tournsize=3),
    "mate": partial(tools.cxBlend, alpha=0.3),
    "mutate": partial(tools.mutGaussian, mu=0, sigma=0.2, indpb=0.2),
}


def evolved(model):
    return model.history_.query("phase == 'evolve'")


@pytest.mark.parametrize("method", ["ga", "memetic"])
@pytest.mark.parametrize("units", [6, "auto"])
@pytest.mark.parametrize("mate", [STOCK["mate"], tools.cxTwoPoint, tools.cxOnePoint], ids=["blend", "two", "one"])
def test_deap_operators_work_and_are_seeded(method, units, mate):
    search = Search(generations=8, population=6, crossover_rate=0.9, effort=0.01, **STOCK | {"mate": mate})
    first, second = (regressor(units, method=method, search=search).fit(X, Y) for _ in range(2))
    assert_array_equal(first.predict(X), second.predict(X))
    assert miss(first, X, Y) < 0.4


def test_own_operators_are_called_with_the_islands_generator():
    generators = []

    def mutate(child, rng):
        generators.append(rng)
        return (child,)

    regressor(4, method="ga", search=Search(generations=2, population=4, mutation_rate=1, mutate=mutate)).fit(X, Y)
    assert generators and all(isinstance(rng, np.random.Generator) for rng in generators)


def test_own_fitness_is_what_evolves():
    def worst(truth, predicted):
        return np.abs(truth - predicted).max()

    history = evolved(regressor(4, method="ga", search=Search(generations=5, fitness=worst)).fit(X, 50 * Y + 7))
    for row in history.itertuples():
        assert row.best_fitness == pytest.approx(worst(50 * Y + 7, row.champion.predict(X)))


@pytest.mark.parametrize("method", SEARCHES)
def test_generations_and_elitism(method):
    model = regressor(5, method=method, search=Search(generations=6, islands=2, effort=0.01)).fit(X, Y)
    assert "6 generations" in model.stop_reason_
    assert model.history_["evaluations"].is_monotonic_increasing
    for _, island in evolved(model).groupby("island"):
        assert island["generation"].tolist() == list(range(7))
        assert island["best_fitness"].is_monotonic_decreasing


def test_stagnation_stops_the_search_and_says_so():
    model = regressor(4, method="ga", search=Search(patience=3, mutation_rate=0, crossover_rate=0)).fit(X, Y)
    assert "No gain in 3 generations" in model.stop_reason_
    assert len(evolved(model)) == 4


@pytest.mark.parametrize("method", SEARCHES)
def test_a_callback_stops_the_search(method):
    search = Search(effort=0.1, callback=lambda record: record.generation == 1)
    model = regressor(method=method, search=search).fit(X, Y)
    assert "callback" in model.stop_reason_
    assert len(evolved(model)) == 2
    assert miss(model, X, Y) < 0.4


def test_a_stopped_classifier_is_judged_by_its_probabilities():
    model = classifier(search=Search(effort=0.05, callback=lambda record: True)).fit(X, Y > 0)
    assert model.held_out_error_ == pytest.approx(
        np.mean(model.held_out_predictions_ != (Y > 0)[model.held_out_rows_]), abs=2e-3
    )
    assert 0 <= model.history_["best_fitness"].iloc[-1] < 0.1


@pytest.mark.parametrize("method", SEARCHES)
@pytest.mark.parametrize("phase", ["evolve", "final"])
def test_ctrl_c_keeps_the_best_so_far(method, phase):
    def interrupt(record):
        if record.phase == phase and record.generation > 0:
            raise KeyboardInterrupt

    model = regressor(method=method, search=Search(effort=0.03, callback=interrupt))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert model.stop_reason_ == "Interrupted."
    assert miss(model, X, Y) < 0.4


@pytest.mark.parametrize("method", METHODS)
def test_any_time_budget_gives_a_model(method):
    assert miss(regressor(method=method, max_time=1e-4).fit(X, Y), X, Y) < 0.8


@pytest.mark.parametrize("settings", [{"init": "som"}, {"init": "tree"}, {"search": Search(effort=0.01, **STOCK)}])
@pytest.mark.parametrize("seed", [0, None])
def test_global_random_state_is_untouched(settings, seed):
    def states():
        _, keys, *rest = np.random.get_state()  # noqa: NPY002
        return random.getstate(), keys.tolist(), rest

    before = states()
    regressor(random_state=seed, **settings).fit(X, Y).partial_fit(X + 5, Y)
    assert states() == before


@pytest.mark.parametrize(
    "setting", [{"population": 0}, {"generations": 1.5}, {"mutation_rate": 2}, {"effort": 0}, {"mate": "blend"}]
)
def test_senseless_search_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Search(**setting)
