"""The first chromosomes of a memetic search. They differ in their shared genes."""

from typing import NamedTuple

import numpy as np

from rbfga.core.bases import GAUSSIAN, INVERSE_QUADRATIC, Basis
from rbfga.search.operators.context import Context
from rbfga.search.operators.shared import promising_inputs, toggle_tilt
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome, Start, Traits
from rbfga.search.state.views import whitening


class Recipe(NamedTuple):
    basis: Basis
    unskewed: bool
    tilt: str  # "none", "free" from the identity, or free from a "whitening" where the inputs are collinear
    shape: str
    prior: float  # 0 where the data allows it
    radius: float  # in the data's own: wide units can move far, and narrow ones find local structure
    breadth: float  # the most inputs, as a multiple of `tuning.MANY_INPUTS`, where there are more than that


RECIPES = (
    Recipe(INVERSE_QUADRATIC, True, "none", "elliptical", 1.0, 0.8, 2),
    Recipe(GAUSSIAN, False, "free", "elliptical", 1.0, 1.8, 0.3),
    Recipe(GAUSSIAN, True, "whitening", "aligned", 5.0, 1.3, 5),
    Recipe(INVERSE_QUADRATIC, True, "free", "aligned", 5.0, 1.8, 1),
    Recipe(GAUSSIAN, False, "none", "elliptical", 0.0, 1.8, 1),
    Recipe(GAUSSIAN, True, "whitening", "elliptical", 0.0, 1.8, 1),
)


def founders(starts: list[Start], count: int, context: Context) -> list[Chromosome]:
    return [_founder(starts[i % len(starts)], RECIPES[i % len(RECIPES)], context) for i in range(count)]


def restart(start: Start, champion: Chromosome, context: Context) -> Chromosome:
    """A founder with random traits. It goes without priors if the champion does, and sometimes anyway."""
    recipe, (loose, own_basis, other_tilt, unskewed) = RECIPES[context.rng.integers(4)], context.rng.random(4) < 0.3
    if loose or not champion.traits.noisy:
        basis = champion.traits.basis if own_basis else GAUSSIAN
        recipe = Recipe(
            basis, unskewed, "free" if (champion.tilt is not None) != other_tilt else "none", "elliptical", 0.0, 1.8, 1
        )
    return _founder(start, recipe, context)


def _founder(start: Start, recipe: Recipe, context: Context) -> Chromosome:
    spec, view, used = context.spec, context.task.views[-int(recipe.unskewed)], np.arange(start.centers.shape[1])
    if len(used) > tuning.MANY_INPUTS and spec.shape is None and spec.uses("input-selection"):
        used = np.sort(promising_inputs(context.rows, context.rows.targets)[: int(recipe.breadth * tuning.MANY_INPUTS)])
    input_map, axes = view.keeping(used), len(used)
    alpha, shape = 0.1 if spec.alpha is None else spec.alpha, spec.shape or recipe.shape
    traits = Traits(
        spec.basis or recipe.basis,
        alpha,
        shape,
        view,
        input_map,
        prior=recipe.prior or 1.0,
        readout_ridge=(recipe.prior or 1) / recipe.radius**2 / 10,
    )
    sizes = start.log_radii("spherical")
    crowding = max(0.0, np.log(len(sizes)) / axes - 0.3)
    log_radii = np.log(recipe.radius * np.sqrt(axes)) - crowding + (sizes - sizes.mean()) / 2
    if shape == "elliptical":
        log_radii = log_radii + context.rng.normal(0, 0.3, (len(sizes), axes))
    founder = Chromosome.of(
        input_map(start.centers.T).T, log_radii if spec.fixed_radii is None else spec.fixed_radii, traits
    )
    mix = (
        whitening(input_map(context.rows.points[:, : tuning.SAMPLE_ROWS]))
        if recipe.tilt == "whitening" and axes <= tuning.MANY_INPUTS
        else None
    )
    if (recipe.tilt == "free" or mix is not None) and toggle_tilt(founder, context) and mix is not None:
        founder.set_tilt(mix)
        founder.change(tilt_anchor=mix)
    founder.change(
        noisy=spec.uses("priors")
        and bool(recipe.prior or not (spec.loss.is_squared and context.may_drop_priors(founder)))
    )
    return founder
