"""The options of `rbfga fit` that become an estimator's parameters."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import Option

from rbfga.cli.options import Jobs, Scheduler, workers
from rbfga.errors import InputError

BASES = "gaussian, inverse-multiquadric, multiquadric, matern32, matern52, thin-plate or cubic"


def _option(default: str | bool, metavar: str | None, help: str, **more: Any) -> Any:
    return Option(metavar=metavar, help=help, show_default=default, rich_help_panel="Network and search", **more)


@dataclass(frozen=True)
class Settings:
    """None is an option that was not given: the estimator's default holds, or what a resumed model remembers."""

    centers: Annotated[int | None, _option("evolved", "K", "The number of units.", min=1)] = None
    max_centers: Annotated[int | None, _option("auto", "K", "The most units that may be chosen.", min=1)] = None
    method: Annotated[str | None, _option("memetic", "NAME", "memetic, ga, gradient, two-stage or exact.")] = None
    init: Annotated[str | None, _option("kmeans", "NAME", "The start: kmeans, som, tree, subset or random.")] = None
    basis: Annotated[str | None, _option("auto", "NAME", f"{BASES}.")] = None
    power: Annotated[float | None, _option(False, "P", "The inverse multiquadric's power.")] = None
    radii: Annotated[str | None, _option("auto", "SHAPE", "spherical, elliptical, or fixed: 2 or 2,0.5.")] = None
    alpha: Annotated[str | None, _option("auto", "RIDGE", "The ridge: a number from 0 up.")] = None
    bias: Annotated[bool | None, _option("bias", None, "Whether the network adds a constant.")] = None
    tail: Annotated[str | None, _option("auto", "NAME", "A trend: none, linear or quadratic.")] = None
    link: Annotated[str | None, _option("auto", "NAME", "The target's scale: identity, sqrt or log.")] = None
    warp: Annotated[str | None, _option("auto", "NAME", "The inputs' scale: none, log, or a=log,b=none.")] = None
    loss: Annotated[str | None, _option("auto", "NAME", "auto leaves out wild targets; squared keeps them.")] = None
    class_weight: Annotated[str | None, _option(False, "WEIGHTS", "balanced, or by class: ill=5,well=1.")] = None
    period: Annotated[list[str] | None, _option(False, "INPUT=P", "An input repeats: angle=360. Repeatable.")] = None
    scale: Annotated[bool | None, _option("scale", None, "Whether inputs are standardised.")] = None
    max_time: Annotated[float | None, _option(False, "SECONDS", "Stop then, with the best so far.")] = None
    effort: Annotated[float | None, _option("1", "FACTOR", "Multiplies the search's work.")] = None
    seed: Annotated[int | None, _option("0", "N", "Seed of the search.", min=0, max=2**32 - 1)] = None
    jobs: Jobs = None
    scheduler: Scheduler = None

    @property
    def warps(self) -> str | dict[str, str] | None:
        return self.warp and _pairs_or_word(self.warp)

    def parameters(self, held: dict[str, Any]) -> dict[str, Any]:
        """The estimator's `held` parameters, overruled. It checks them; only the text of numbers is read here."""
        from rbfga import Basis, Search

        if self.power is not None and self.basis != "inverse-multiquadric":
            raise InputError("--power goes with --basis inverse-multiquadric. Add that, or leave --power out.")
        given = {
            "n_centers": self.centers or (self.max_centers and "auto"),
            "max_centers": self.max_centers,
            "method": self.method,
            "init": self.init,
            "basis": self.basis if self.power is None else Basis("inverse-multiquadric", self.power),
            "radii": self.radii and _numbers_or_word(self.radii),
            "alpha": self.alpha and _numbers_or_word(self.alpha),
            "bias": self.bias,
            "tail": self.tail,
            "link": self.link,
            "warp": self.warps,
            "loss": self.loss,
            "class_weight": self.class_weight and _pairs_or_word(self.class_weight),
            "periods": self.period and dict(map(_period, self.period)),
            "scale": self.scale,
            "max_time": self.max_time,
            "n_jobs": workers(self.jobs, self.scheduler),
            "random_state": self.seed,
        }
        for name, task in ("loss", "regression"), ("class_weight", "classification"):
            if given[name] is not None and name not in held:
                raise InputError(f"--{name.replace('_', '-')} is for {task}. Leave it out, or give another --task.")
        held = held | {"search": held["search"] or Search(), "random_state": held["random_state"] or 0}
        if self.effort is not None:  # a remembered time or number of generations would leave it without effect
            held |= {"search": replace(held["search"], effort=self.effort, generations=None), "max_time": None}
        return held | {name: value for name, value in given.items() if value is not None}


def _period(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    if not name.strip() or not isinstance(period := _numbers_or_word(number), float):
        raise InputError(f"--period takes an input and its period, such as angle=360, not {text!r}.")
    return name.strip(), period


def _pairs_or_word(text: str) -> str | dict[str, str]:
    pairs = [part.rpartition("=") for part in text.split(",")]
    return {name.strip(): kind.strip() for name, _, kind in pairs} if "=" in text else text


def _numbers_or_word(text: str) -> str | float | list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return text
    return numbers if len(numbers) > 1 else numbers[0]
