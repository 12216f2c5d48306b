"""L-BFGS on the marginal likelihood of the weights, which also sets the ridge. For few rows, or little noise."""

from rbfga.core.kernels import descents
from rbfga.core.kernels.preparing import DOUBLE
from rbfga.search.refine import vector
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec


def refine(chromosome: Chromosome, rows: Rows, spec: Spec, allowance: float, steps: int) -> None:
    traits = chromosome.traits
    space = vector.space_of(chromosome, traits.prior * traits.noisy)
    values, alpha = descents.lbfgs(
        space,
        rows.table(traits.input_map, DOUBLE),
        spec.bias,
        alpha=traits.alpha,
        alphas=(1e-9, 1e5) if spec.alpha is None else (spec.alpha, spec.alpha),
        counted=spec.loss.independent(len(rows.targets)),
        occam=tuning.OCCAM * (spec.alpha != 0),
        evaluations=steps,
        allowance=allowance,
    )
    vector.write(chromosome, space, values)
    chromosome.change(alpha=alpha)
