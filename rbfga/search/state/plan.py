"""Every choice of regime, made in one function from a profile of the data and the settings."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rbfga import limits
from rbfga.core.losses import LOGISTIC, OwnLoss
from rbfga.dense.pooled import TUNED_ROWS
from rbfga.dense.race import seconds_needed
from rbfga.dense.runs import Fixed, Runs
from rbfga.search.state import tuning
from rbfga.search.state.budget import Budget
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Breeding, Spec, Task

COMPACT_UNITS = 256  # the most that evolve, unless the user says otherwise
DENSE_ROWS = 600  # past this, only fields and grids gain from a unit on every row
ADVISED_ROWS = (600, 1200)  # of numbers and of labels: with more, the islands gain nothing from advice
HURRIED_ROWS = 100  # on which its genes are tuned where time is short
CAN_HURRY = range(HURRIED_ROWS + 1, COMPACT_UNITS + 1)
FIELD_INPUTS = 3


@dataclass(frozen=True)
class Profile:
    """What the plan knows of the data."""

    rows: int  # distinct ones, in the search's sample
    inputs: int
    varies: bool = True  # whether there is anything to explain, and anything to explain it with
    rough: bool = False  # whether nearest neighbours' targets differ much, as they do under noise
    noise_free: bool = False  # known only once a search has begun
    commonest: int = 0  # the rows of the largest class
    is_whole: bool = True  # whether the sample has all the rows
    outputs: int = 1

    @classmethod
    def of(cls, rows: Rows, spec: Spec) -> "Profile":
        unexplained = np.ptp(rows.targets, axis=1) if spec.bias or not spec.loss.is_squared else rows.targets
        varies = bool(np.ptp(rows.points, axis=1).any() and unexplained.any())
        asks = varies and spec.units is not None and spec.method.averaged_breeding is not None
        commonest = int(rows.targets.sum(axis=1).max()) if spec.loss is LOGISTIC else 0
        rough = asks and _is_rough(rows.head(800))
        return cls(len(rows), len(rows.points), varies, rough, commonest=commonest, outputs=len(rows.targets))


def _is_rough(rows: Rows) -> bool:
    distances = cdist(rows.points.T[:200], rows.points.T, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    differences = rows.targets[:, : len(distances)] - rows.targets[:, distances.argmin(axis=1)]
    return bool(np.square(differences).mean() > tuning.ROUGH * rows.targets.var(axis=1).mean())


@dataclass(frozen=True, repr=False)
class Plan:
    """The choices that a fit made before it searched. Printing it gives them in words."""

    units: int  # at the start
    reasons: tuple[str, ...]
    breeding: Breeding | None = None  # None: no search
    sized: bool = False  # whether the number of units evolves
    islands: int = 0
    averaged: bool = False  # whether each island holds out other rows; otherwise they share one split
    few_genes: bool = False  # a fixed size, too small to overfit much
    audited: bool = False  # whether half of the held-out rows are kept from the fitness, to measure the champions
    finishing: float = 0.0  # the share of the budget that is kept for after the evolution
    committee: int = 0  # the most units with which the champions may stand together, in place of a student

    def __str__(self) -> str:
        return "\n".join(self.reasons)

    __repr__ = __str__


class Entrants(NamedTuple):
    """What competes with the method's own networks."""

    reason: str = ""
    dense: bool = False  # a unit on every row
    plane: bool = False  # no units
    designs: bool = False  # whether to look for levels and lines to hold out
    dense_is_asked_for: bool = False
    must_be_rough: bool = False
    advisers: bool = False  # a plane, and a network with pooled radii, to join the islands' average


def entrants(runs: Runs, fixed: Fixed, spec: Spec, budget: Budget, most_units: int, scaled: bool) -> Entrants:
    """Nothing here costs more than a sort of a few thousand rows."""
    rows, inputs, search, basis = len(runs), len(runs.inputs), spec.search, spec.basis
    if runs.slopes is not None:
        return Entrants("No rivals: only a unit on every row takes gradients.", True, dense_is_asked_for=True)
    is_plain = scaled and spec.bias and rows > 3 and runs.spread > 0
    is_solvable = basis is None or basis.family.is_definite or (basis.is_spline and fixed.tail != "none")
    if fixed.interpolates and spec.loss.is_squared:
        is_asked = bool(fixed.tail or fixed.link or fixed.warps or (basis and basis.is_spline) or len(runs.blocks) > 1)
        suits = is_plain and is_solvable and not spec.alpha and spec.shape != "spherical" and rows <= most_units
        is_free = basis is None and spec.shape is None and inputs <= 4 * tuning.MANY_INPUTS
        is_timely = not budget.timed or seconds_needed(rows, inputs) < 0.6 * budget.total / budget.workers
        if suits and (is_asked or (is_free and is_timely)):
            return Entrants("Shared genes: by marginal likelihood.", True, dense_is_asked_for=is_asked)
        return Entrants()
    if spec.method.averaged_breeding is None or not spec.uses("dense") or isinstance(spec.loss, OwnLoss):
        return Entrants()
    # Without a clock, the compact search gives most of its work back if it loses.
    seconds = 0.6 * budget.total / budget.workers if budget.timed else 3.5 * budget.total
    designs = spec.loss.is_squared and rows <= most_units and rows < 2e4 * seconds
    if spec.units or search.is_own or not is_plain or spec.alpha is not None or spec.shape not in (None, "elliptical"):
        return Entrants(designs=designs)
    hurried = seconds_needed(HURRIED_ROWS, inputs) if budget.timed and rows in CAN_HURRY else math.inf
    objections = {
        "there are too many rows": lambda: rows > limits.DENSE_UNITS,
        "max_centers is below the number of rows": lambda: rows > most_units,
        "this basis does not suit it": lambda: not is_solvable,
        "it would take too long": lambda: (
            min(seconds_needed(rows, inputs), hurried) > seconds and (budget.timed or rows >= tuning.FEWEST_ROWS)
        ),
        "there are too many inputs": lambda: inputs > 4 * tuning.MANY_INPUTS,
        "so many rows suit a compact one": lambda: (
            rows > DENSE_ROWS and inputs > FIELD_INPUTS and not runs.pattern.is_grid
        ),
    }
    plane = 4e-3 + rows * (1e-6 * len(runs.targets) + 5e-9 * inputs * min(rows, inputs)) < 0.02 * seconds
    advised = tuning.FEWEST_ROWS <= rows <= ADVISED_ROWS[spec.loss is LOGISTIC] and inputs <= 4 * tuning.MANY_INPUTS
    spare = seconds / 2 if budget.timed else 5 * seconds
    advised = advised and spec.uses("averaging") and seconds_needed(min(rows, TUNED_ROWS), inputs) < spare
    if spec.loss is LOGISTIC:
        return Entrants("Rival: a linear classifier." * (plane or advised), False, plane or advised, advisers=advised)
    if why := next((why for why, holds in objections.items() if holds()), None):
        return Entrants(f"No network with a unit on every row, because {why}.", False, plane, designs, advisers=advised)
    reason = "Rivals: a network with a unit on every row, by marginal likelihood; and a tail alone."
    return Entrants(reason, True, True, designs, False, rows > DENSE_ROWS and inputs <= FIELD_INPUTS, advised)


def stated_work(rows: int, columns: int, labels: bool) -> float:
    """It grows with the root of the `columns`, inputs and outputs together, once there are many."""
    work = np.interp(math.log(rows), np.log(list(tuning.WORK)), np.log(list(tuning.WORK.values())))
    return math.exp(work) * min(math.sqrt(max(1, columns / tuning.MANY_INPUTS)), 3) * tuning.LABELS_WORK**labels


def default_work(rows: int, task: Task) -> float:
    columns, spec = len(task.rows.points) + len(task.rows.targets), task.spec
    return stated_work(rows, columns, spec.loss is LOGISTIC) * spec.search.effort * spec.method.effort


def make_plan(profile: Profile, spec: Spec, budget: Budget) -> Plan:
    method, search, rows = spec.method, spec.search, profile.rows
    factor, most = method.size
    units = spec.units or max(1, min(round(factor * math.sqrt(rows)), most, spec.most_units, rows // 2))
    reasons = [f"Method: {method.name}, {method.summary}.", f"Loss: {spec.loss.name}."]
    breeding, flexible = method.breeding, method.averaged_breeding is not None
    if not profile.varies:
        return Plan(spec.units or 1, (*reasons, "No search: the inputs or the target do not vary."))
    if rows < tuning.FEWEST_ROWS and (breeding is None or breeding.refinements):
        why = f"No search: {rows} distinct rows are too few to hold any out."
        return Plan(spec.units or min(rows, spec.most_units), (*reasons, why))
    if breeding is None:
        return Plan(units, tuple(reasons))

    sized = flexible and spec.units is None
    few_genes = not sized and 2 * units * profile.inputs < tuning.GENES_PER_ROW[0] * rows
    adequate = tuning.ISLAND_WORK * rows * min(max(rows / 4000, 1), 12_000 / rows)
    adequate *= max(1, profile.outputs / tuning.MANY_INPUTS)
    affordable = 2 * int(budget.total * (1 - tuning.FINISHING[0]) / adequate / 2)  # an even number suits two workers
    islands = search.islands or min(affordable, tuning.MOST_ISLANDS)
    objections = {
        "this method does not average": not flexible,
        "averaging is switched off": not spec.uses("averaging"),
        "the first generations found no noise to average away": profile.noise_free,
        "so many rows leave little variance to average away": rows > tuning.AVERAGED_ROWS,
        "few genes cannot overfit a smooth target": few_genes and not profile.rough,
        "there is no time or place for islands that are worth averaging": islands < 2,
    }
    objection = next((why for why, holds in objections.items() if holds), None)
    if objection is None and method.averaged_breeding is not None:
        breeding, finishing = method.averaged_breeding, tuning.FINISHING[0]
        reasons.append(f"Islands: {islands}, each holding out other rows; their average is distilled into one network.")
    else:
        # Without a clock, the number must not depend on the workers, or neither could the model.
        islands = search.islands or (1 if not flexible else budget.workers if budget.timed else 2)
        finishing = tuning.FINISHING[1] * (sized + bool(breeding.refinements) + (not spec.loss.is_squared)) / 2
        rest = "on one split" if breeding.refinements else "judged on all the rows"
        reasons.append(f"Islands: {islands}, {rest}, because {objection}.")

    given = {name: getattr(search, name) for name in ("population", "crossover_rate", "mutation_rate", "patience")}
    if search.length and search.patience is None:
        given["patience"] = search.length[0] + 1
    if not spec.uses("epochs"):
        given["restart"] = math.inf
    if search.mate and search.crossover_rate is None:
        given["crossover_rate"] = breeding.crossover_rate or tuning.OWN_CROSSOVER
    if not spec.uses("crossover"):
        given["crossover_rate"] = 0.0
    breeding = breeding._replace(**{name: value for name, value in given.items() if value is not None})
    limit = f"{budget.total:.2g} core-seconds " + ("by the clock" if budget.timed else "of counted work")
    reasons += [
        f"Size: evolves from {units} units, up to {spec.most_units}." if sized else f"Size: {units} units.",
        f"Population: {breeding.population} an island, with {breeding.brood(search)} new a generation; "
        f"crossover {breeding.crossover_rate:g}, mutation {breeding.mutation_rate:g}.",
        f"Budget: {limit if not search.length or budget.timed else '{} {}'.format(*search.length)}; "
        f"an island stops after {breeding.patience} generations without a gain.",
    ]
    if breeding.refinements:
        first_order = "L-BFGS on the evidence" if rows <= tuning.WHOLE_PASS_ROWS else "Adam on minibatches"
        reasons.append(f"Refinement: {first_order} under noise; otherwise Levenberg-Marquardt.")
    labels = spec.loss is LOGISTIC
    audited = (
        bool(breeding.refinements)
        and max(rows - profile.commonest, rows / 3) < tuning.AUDITED_ROWS[labels]
        and (objection is None or labels)
    )
    if audited:
        reasons.append("Held out: a quarter of the rows; only half of those guide the search.")
    committee = spec.most_joined * (sized and profile.is_whole and spec.shape is None)
    return Plan(
        units,
        tuple(reasons),
        breeding,
        sized,
        islands,
        objection is None,
        few_genes,
        audited,
        finishing,
        committee,
    )
