"""A formula is written once, with NumPy's functions, and traced into whatever else must compute it."""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.lib.mixins import NDArrayOperatorsMixin

from rbfga.errors import InputError

# How most languages spell each operation. Every target of `trace` provides all of these.
SPELLINGS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "negative": "(-{})",
    "power": "{prefix}pow({}, {})",
    "exp": "{prefix}exp({})",
    "log": "{prefix}log({})",
    "sqrt": "{prefix}sqrt({})",
}
Apply = Callable[..., Any]  # (the operation's name, *operands); an operand is a float or an earlier result


class _Traced(NDArrayOperatorsMixin):
    def __init__(self, value: Any, apply: Apply) -> None:
        self.value, self.apply = value, apply

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **_: Any) -> "_Traced":
        if ufunc.__name__ not in SPELLINGS:
            raise InputError(f"A formula cannot use {ufunc.__name__}. Build it from: {', '.join(SPELLINGS)}.")
        return _Traced(self.apply(ufunc.__name__, *map(_unwrapped, operands)), self.apply)


def _unwrapped(operand: Any) -> Any:
    return operand.value if isinstance(operand, _Traced) else float(operand)


def trace(formula: Callable[..., Any], apply: Apply, *arguments: Any) -> Any:
    """Run the formula on stand-ins for its arguments, calling `apply` for each operation."""
    return _unwrapped(formula(*(_Traced(argument, apply) for argument in arguments)))


def as_text(
    formula: Callable[..., Any], *names: str, prefix: str = "", spellings: Mapping[str, str] = SPELLINGS
) -> str:
    """The formula as an expression in C; or, with a `prefix` for its functions, in JavaScript or Python."""

    def spell(operation: str, *operands: Any) -> str:
        texts = (f"({operand!r})" if isinstance(operand, float) and operand < 0 else operand for operand in operands)
        return spellings[operation].format(*texts, prefix=prefix)

    return str(trace(formula, spell, *names))
