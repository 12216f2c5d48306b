"""The options of `rbfga fit` that become an estimator's parameters."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from rbfga.cli.options import Jobs, Scheduler, Seed, workers
from rbfga.errors import InputError


def _option(*names: str, metavar: str | None = None, help: str, **more: Any) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Network and search", **more)


@dataclass(frozen=True)
class Settings:
    centers: Annotated[int | None, _option(metavar="K", min=1, help="The number of units.", show_default="evolved")] = (
        None
    )
    max_centers: Annotated[int, _option(metavar="K", min=1, help="The most units that may evolve.")] = 256
    method: Annotated[str, _option(metavar="NAME", help="memetic, ga, gradient, two-stage or exact.")] = "memetic"
    init: Annotated[str, _option(metavar="NAME", help="The start: kmeans, som, tree, subset or random.")] = "kmeans"
    basis: Annotated[str, _option(metavar="NAME", help="gaussian, inverse-multiquadric or multiquadric.")] = "auto"
    power: Annotated[float | None, _option(metavar="P", help="The inverse multiquadric's power.")] = None
    radii: Annotated[str, _option(metavar="SHAPE", help="spherical, elliptical, or fixed: 2 or 2,0.5.")] = "auto"
    alpha: Annotated[str, _option(metavar="RIDGE", help="The ridge: a number from 0 up.")] = "auto"
    bias: Annotated[bool, _option(help="Whether the network adds a constant.")] = True
    scale: Annotated[bool, _option(help="Whether inputs are standardised.")] = True
    max_time: Annotated[float | None, _option(metavar="SECONDS", help="Stop then, with the best so far.")] = None
    effort: Annotated[float, _option(metavar="FACTOR", help="Multiplies the search's work.")] = 1.0
    seed: Seed = 0
    jobs: Jobs = None
    scheduler: Scheduler = None

    def parameters(self) -> dict[str, Any]:
        """The estimator's parameters, which it checks itself; only the text of numbers is read here."""
        from rbfga.network.bases import Basis

        if self.power is not None and self.basis != "inverse-multiquadric":
            raise InputError("--power goes with --basis inverse-multiquadric. Add that, or leave --power out.")
        return {
            "n_centers": self.centers or "auto",
            "max_centers": self.max_centers,
            "method": self.method,
            "init": self.init,
            "basis": self.basis if self.power is None else Basis(self.basis, self.power),
            "radii": _numbers_or_word(self.radii),
            "alpha": _numbers_or_word(self.alpha),
            "bias": self.bias,
            "scale": self.scale,
            "max_time": self.max_time,
            "n_jobs": workers(self.jobs, self.scheduler),
            "random_state": self.seed,
        }


def _numbers_or_word(text: str) -> str | float | list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return text
    return numbers if len(numbers) > 1 else numbers[0]
