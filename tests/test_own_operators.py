"""What a user's operators may do, and how a generation is made up."""

import random
from functools import partial

import numpy as np
import pytest
from deap import tools
from fits import regressor, table
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

from rbfga import InputError, RBFRegressor, Search, load_problem
from rbfga.search.evolve import island

X, Y = table(noise=0.05)


def fitted(units=4, method="ga", **search):
    return regressor(units, method=method, search=Search(**{"generations": 6, "effort": 0.01} | search)).fit(X, Y)


def evolved(model):
    return model.history_.query("phase == 'evolve'")


@pytest.mark.parametrize("select", [tools.selRoulette, partial(tools.selStochasticUniversalSampling)])
def test_a_wheel_gives_shares_in_inverse_proportion_to_the_error(select):
    parents = []
    model = fitted(
        select=select,
        mutate=lambda child: parents.append(child.error),  # a clone still holds its parent's
        **{"generations": 1, "population": 5, "children": 3000, "crossover_rate": 0, "mutation_rate": 1},
    )
    errors, counts = np.unique(parents, return_counts=True)
    assert len(errors) == 5 and errors[-1] > 1.5 * errors[0] and len(evolved(model)) == 2
    assert counts / 3000 == pytest.approx(1 / errors / (1 / errors).sum(), abs=0.03)


def test_a_selection_that_favours_the_worst_is_refused():
    with pytest.raises(InputError, match="favours the worst"):
        fitted(select=lambda population, k: tools.selWorst(population, 3), generations=30, effort=1)
    with pytest.raises(InputError, match="must return a list"):
        fitted(select=lambda population, k: None)


def test_numpys_global_generator_is_seeded_and_put_back():
    select = partial(tools.selNSGA3, ref_points=tools.uniform_reference_points(2, 4))

    def shake(child):
        child[0] += np.random.normal()  # noqa: NPY002

    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second = (fitted(select=select, children=6, mutate=shake).predict(X) for _ in range(2))
    assert_array_equal(first, second)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


def test_one_point_crossover_of_unequal_parents_loses_and_repeats_nothing():
    sizes = []

    def mate(a, b):
        before, units = sorted([*a, *b]), (a.units, b.units)
        tools.cxOnePoint(a, b)
        assert sorted([*a, *b]) == before and (b.units, a.units) == units
        sizes.append(units)

    fitted("auto", "memetic", mate=mate, crossover_rate=1, generations=25, islands=1)
    assert any(a != b for a, b in sizes)


def moved(child):
    return [gene + 0.01 for gene in child]


def in_place(child):
    child.genes += 0.01


@pytest.mark.parametrize(
    "mutate",
    [
        moved,
        lambda child: (moved(child),),
        lambda child: child.genes + 0.01,
        lambda child: in_place(child) or child,
        lambda child: in_place(child) or [child],
    ],
)
def test_a_mutation_may_return_genes_a_chromosome_or_nothing(mutate):
    assert_array_equal(fitted(mutate=mutate).predict(X), fitted(mutate=in_place).predict(X))
    assert not np.array_equal(fitted(mutate=mutate).predict(X), fitted(mutate=lambda child: None).predict(X))


@pytest.mark.parametrize(
    ("search", "words"),
    [
        ({"mutate": lambda child: list(child)[1:]}, "units whole"),
        ({"mutate": lambda child: child.genes[1:]}, "this search keeps 4"),
        ({"mutate": lambda child: "genes"}, "mutate must return"),
        ({"mate": lambda a, b: a}, "mate must return 2"),
        ({"mutations": [(lambda child, context: child.genes, 100)]}, "in place"),
        ({"mutations": [(print, 0)]}, "weight"),
        ({"mutations": print}, "list of functions"),
        ({"mutations": [print], "mutate": print}, "only one"),
    ],
)
def test_broken_operators_are_named(search, words):
    with pytest.raises(InputError, match=words):
        fitted(**search)


@pytest.mark.parametrize("method", ["ga", "memetic"])
def test_an_added_mutation_is_tried_by_its_weight_and_may_decline(method):
    def calls(weight):
        shapes = []

        def look(child, context):
            shapes.append(context.residuals(child).shape == context.rows.targets.shape)
            return False

        fitted(method=method, mutations=[(look, weight)], islands=1)
        return sum(shapes)

    assert calls(50) >= 5 and calls(1e-9) == 0


@pytest.mark.parametrize(("children", "each"), [(None, 40), (7, 7)])
def test_children_are_a_generations_evaluations(children, each):
    for select in None, tools.selBest:
        counts = evolved(fitted(population=20, children=children, select=select))["evaluations"]
        assert counts.tolist() == [20 + each * generation for generation in range(7)]


@pytest.mark.parametrize(("elites", "children", "kept"), [(0, 8, 0), (2, 6, 2), (2, 8, 2), (0, 3, 5), (None, 8, 8)])
def test_elites_are_the_parents_that_outlive_bad_children(monkeypatch, elites, children, kept):
    populations = []
    monkeypatch.setattr(island, "_diversity", lambda population: populations.append(population) or 0.0)

    def ruin(child):
        child.centers[...] += 1e3

    fitted(population=8, children=children, elites=elites, generations=1, mutation_rate=1, mutate=ruin)
    parents, after = populations
    assert len(after) == 8 and [member for member in after if member in parents] == parents[:kept]


@pytest.mark.parametrize("islands", [1, 2])
def test_a_budget_of_evaluations_is_kept(islands):
    model = fitted(generations=None, evaluations=500, islands=islands)
    assert evolved(model)["evaluations"].max() == 500 and "500 evaluations" in model.stop_reason_


def test_an_own_fitness_only_ranks_whatever_its_scale():
    def fit(factor):
        return fitted("auto", "memetic", generations=12, fitness=lambda y, guess: factor * np.abs(y - guess).mean())

    assert_array_equal(fit(2.0**-40).predict(X), fit(2.0**20).predict(X))


def test_a_grid_search_reaches_the_searchs_settings():
    search = Search(generations=2)
    model = RBFRegressor(3, method="ga", search=search)
    grid = GridSearchCV(model, {"search__population": [4, 6]}, cv=2, error_score="raise").fit(X, Y)
    best = grid.best_params_["search__population"]
    assert grid.best_estimator_.search == Search(generations=2, population=best) and search.population is None
    assert RBFRegressor().set_params(search__elites=1).search == Search(elites=1)
    with pytest.raises(InputError, match="no setting 'size'"):
        model.set_params(search__size=3)


def test_the_classic_ga_halves_the_error_of_k_means_with_many_units():
    problem = load_problem("mackey-glass")

    def error(**settings):
        model = RBFRegressor(75, random_state=0, **settings).fit(problem.X, problem.y)
        return np.linalg.norm(model.predict(problem.X_test) - problem.y_test)

    assert error(method="ga", search=Search(evaluations=10_000)) < 0.5 * error(method="two-stage")
