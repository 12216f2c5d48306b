"""The plan, the operators and pruning, each by itself; and that every switch is alive."""

from dataclasses import replace

import numpy as np
import pytest
from fits import design, regressor
from numpy.testing import assert_allclose, assert_array_equal

from rbfga import Basis, Search, load_problem
from rbfga.core.input_map import InputMap
from rbfga.core.losses import LOGISTIC, SQUARED
from rbfga.search.finish import front
from rbfga.search.methods import METHODS
from rbfga.search.operators import shared, units
from rbfga.search.operators.context import Context
from rbfga.search.state.budget import Budget
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import fit_weights
from rbfga.search.state.plan import Profile, make_plan
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec, Task

SPEC = Spec(METHODS["memetic"], None, 256, "kmeans", None, None, None, None, True, SQUARED, Search())
PLAIN = InputMap.identity(3)
POINTS = np.random.default_rng(0).uniform(-2, 2, (3, 300))
PEAKS = np.array([[1.0, 1, 0], [-1, -1, 0]])
FLAT = np.array([0.7, 0.7, 1e3])  # the third input is idle
ROWS = Rows(POINTS, (design(POINTS.T, PEAKS, FLAT) @ [2, -1.5])[None])


def chromosome(centers):
    return Chromosome.of(
        np.array(centers, float), np.log(FLAT)[None], Traits(Basis("gaussian"), 1e-8, "elliptical", PLAIN, PLAIN)
    )


def context(seed=0, **changes):
    task = Task(ROWS, replace(SPEC, **changes), (PLAIN,), np.zeros((1, 1)), np.ones((1, 1)))
    return Context(task, ROWS, np.random.default_rng(seed), lambda _: True, {}, None)


def error(one):
    return fit_weights(one, ROWS, True).squared_error


@pytest.mark.parametrize("seed", range(4))
def test_pruning_drops_the_units_that_refitting_misses_least(seed):
    centers = np.random.default_rng(seed).uniform(-2, 2, (7, 3))
    H, kept = np.c_[design(POINTS.T, centers, FLAT), np.ones(300)], list(range(7))
    for _ in range(4):
        kept.remove(
            min(kept, key=lambda out: np.linalg.lstsq(H[:, [*(k for k in kept if k != out), 7]], ROWS.targets[0])[1])
        )
    units.prune(pruned := chromosome(centers), 4, ROWS, True)
    assert_array_equal(pruned.centers, centers[kept])


def test_growing_puts_a_unit_on_what_is_missed_and_obeys_the_size():
    child = chromosome(PEAKS[:1])
    before = error(child)
    assert units.grow(child, context()) and child.units > 1 and error(child) < 0.3 * before
    assert not units.grow(child, context(most_units=child.units)) and not units.shrink(child, context(units=3))
    size = child.units
    assert units.shrink(child, context()) and child.units < size


def test_reseeding_trades_an_idle_unit():
    child = chromosome([PEAKS[0], [2, -2, 0], [-2, 2, 0], [2, 2, 0], [2, 0, 0], [0, 2, 0]])
    before = error(child)
    assert units.reseed(child, context()) and child.units == 6 and error(child) < 0.5 * before


def test_crossover_takes_the_mates_useful_unit():
    child, donor = chromosome([PEAKS[0], [2, -2, 0], [-2, 2, 0], [2, 2, 0]]), chromosome([[0, 2, 0], PEAKS[1]])
    units.cross(child, donor, context())
    assert child.units == 4 and donor.units == 2 and error(child) < 1e-6


def test_input_selection_drops_the_idle_input():
    child = chromosome(PEAKS + 0.1)
    assert shared.select_inputs(child, context()) and child.traits.input_map.inputs == (0, 1)


def test_a_new_tilt_changes_nothing_and_fixed_genes_stay():
    child = chromosome(PEAKS + 0.2)
    before = error(child)
    assert shared.toggle_tilt(child, context()) and child.tilt is not None
    assert_allclose(error(child), before)
    fixed = context(basis=Basis("gaussian"), shape="elliptical")
    for mutation in shared.toggle_tilt, shared.toggle_shape, shared.change_basis, shared.select_inputs:
        assert not mutation(child, fixed)
    assert shared.change_basis(child, context()) and child.traits.basis != Basis("gaussian")


def test_the_front_keeps_what_no_smaller_network_beats_and_ties_go_to_the_smaller():
    errors = {1: 0.5, 2: 0.6, 3: 0.2, 4: 0.1995, 5: 0.3}
    members = front.pareto([front.Member(chromosome(np.zeros((n, 3))), np.array([e])) for n, e in errors.items()])
    assert [one.units for one in members] == [1, 3, 4] and front.smallest_tied(members).units == 3


@pytest.mark.parametrize(
    ("profile", "changes", "work", "averaged", "words"),
    [
        (Profile(1000, 5), {}, 2, True, "average is distilled"),
        (Profile(1000, 5, noise_free=True), {}, 2, False, "no noise"),
        (Profile(1000, 5), {}, 0.05, False, "no time"),
        (Profile(5000, 10, outputs=500), {"loss": LOGISTIC}, 8, False, "no time"),
        (Profile(1000, 5), {}, 2, True, "crossover 0,"),
        (Profile(1000, 5), {"search": Search(mate=print)}, 2, True, "crossover 0.3,"),
        (Profile(1000, 5), {"search": Search(mate=print, crossover_rate=0)}, 2, True, "crossover 0,"),
        (Profile(100_000, 5), {}, 50, False, "so many rows"),
        (Profile(1000, 2), {"units": 4}, 2, False, "few genes"),
        (Profile(1000, 2, rough=True), {"units": 4}, 2, True, "Size: 4 units"),
        (Profile(1000, 5), {"method": METHODS["ga"]}, 2, False, "judged on all the rows"),
        (Profile(300, 5), {"loss": LOGISTIC}, 2, True, "only half of those guide"),
        (Profile(5, 2), {}, 2, False, "too few"),
        (Profile(1000, 2, varies=False), {}, 2, False, "do not vary"),
    ],
)
def test_the_plan_chooses_and_says_why(profile, changes, work, averaged, words):
    one, many = (make_plan(profile, replace(SPEC, **changes), Budget(work, workers)) for workers in (1, 8))
    assert one == many and one.averaged == averaged and words in str(one)


def noisy(rows=240):
    X = np.random.default_rng(0).lognormal(size=(rows, 4))
    return X, np.sin(np.log(X[:, 0] * X[:, 1]) * 2) + 0.2 * np.random.default_rng(1).normal(size=rows)


@pytest.mark.parametrize("part", Search.PARTS)
def test_a_part_that_is_switched_off_changes_the_search(part):
    (X, y), size, search = noisy(), "auto", Search(effort=0.1, islands=2, generations=10, crossover_rate=0.5)
    if part == "epochs":
        problem = load_problem("franke")
        X, y, size, search = problem.X, problem.y, 4, Search(effort=0.7)
    elif part == "dense":
        X, y, search = X[:30, :2], np.log(X[:30, 0]) * X[:30, 1], Search()
    whole, without = (regressor(size, search=replace(search, without=off)).fit(X, y) for off in ((), [part]))
    assert np.abs(whole.predict(X) - without.predict(X)).max() > 1e-6
    assert without.score(X, y) > 0.5
