"""A user's own radial function. Its formula is kept as data, from which its slope follows by the chain rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rbfga.core.bases import Basis, Family
from rbfga.core.formula import trace
from rbfga.errors import InputError

NEAR_ZERO = 1e-12  # added to s for the slope, which for a function of sqrt(s) is 0 / 0 on a centre
# An operation's slope in each operand, from its result and its operands.
PARTIALS: dict[str, tuple[Callable[..., Any], ...]] = {
    "add": (lambda f, a, b: 1.0, lambda f, a, b: 1.0),
    "subtract": (lambda f, a, b: 1.0, lambda f, a, b: -1.0),
    "multiply": (lambda f, a, b: b, lambda f, a, b: a),
    "divide": (lambda f, a, b: 1 / b, lambda f, a, b: -f / b),
    "negative": (lambda f, a: -1.0,),
    "power": (lambda f, a, b: b * a ** (b - 1), lambda f, a, b: f * np.log(a)),
    "exp": (lambda f, a: f,),
    "log": (lambda f, a: 1 / a,),
    "sqrt": (lambda f, a: 0.5 / f,),
}
Tree = Any  # "s", a number, or (operation, *trees)


def _value(tree: Tree, s: Any) -> Any:
    if isinstance(tree, tuple):
        return getattr(np, tree[0])(*(_value(operand, s) for operand in tree[1:]))
    return s if tree == "s" else tree


def _slope(tree: Tree, s: Any) -> Any:
    if tree == "s":
        return 1.0
    values = [_value(part, s) for part in (tree, *tree[1:])]
    operands = zip(PARTIALS[tree[0]], tree[1:], strict=True)
    return sum(partial(*values) * _slope(operand, s) for partial, operand in operands if not isinstance(operand, float))


@dataclass(frozen=True)
class _Formula:
    tree: Tree
    has_power = False
    is_definite = False

    def value(self, s: Any, power: float) -> Any:
        return _value(self.tree, s)

    def slope(self, s: Any, phi: Any, power: float) -> Any:
        return 0 * s + _slope(self.tree, s + NEAR_ZERO)  # an array, even if the slope is constant


@dataclass(frozen=True, init=False)
class OwnBasis(Basis):
    """``formula(s)``, where s is the squared distance in radii, may use arithmetic, `np.exp`, `np.log` and `np.sqrt`.

    It is compiled into the search, as the built-in ones are. A model file cannot hold it.
    """

    formula: Any = field(default=None, repr=False)

    def __init__(self, formula: Callable[[Any], Any], name: str = "own") -> None:
        try:
            tree = trace(formula, lambda *step: step, "s")
        except TypeError as error:
            raise InputError(
                f"A basis is a function of s, built from arithmetic, np.exp, np.log and np.sqrt ({error})."
            ) from error
        for attribute, value in ("name", str(name)), ("formula", _Formula(tree)):
            object.__setattr__(self, attribute, value)
        with np.errstate(all="ignore"):
            if isinstance(tree, float) or not np.isfinite(self(np.array([0, 1e-6, 1, 100]))).all():
                raise InputError("A basis must vary with s, and be finite from 0 up. For log(s), use log(s + 1e-30).")

    @property
    def family(self) -> Family:
        return self.formula
