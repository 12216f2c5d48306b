"""SIMD vectors as a Numba type, so that a kernel says what is vectorised, and compiles quickly.

`load` gives one register's worth of a row, and `load_wide` several, which hides the latency of a running sum.
Arithmetic works between two vectors, or a vector and a number. LLVM maps them onto whatever the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

intrinsic: Any = extending.intrinsic  # callers leave out the first parameter, which its annotations do not say
_CHOSEN = vars(config)["CPU_FEATURES"]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
# Bytes in a register and in a wide vector: four wide sums and their operands must fit in the registers.
REGISTER, WIDE = (64, 256) if "+avx512f" in _FEATURES else (32, 64) if "+avx" in _FEATURES else (16, 32)
_INT = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: types.Float, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _bits(vector: Any) -> int:
    return 32 if isinstance(vector.type.element, ir.FloatType) else 64


def _pick(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(places)), places))


def _spread(builder: Any, number: Any, kind: Any) -> Any:
    first = builder.insert_element(ir.Constant(kind, ir.Undefined), number, _INT(0))
    return _pick(builder, first, first, [0] * kind.count)


def emit(builder: Any, operation: str, *operands: Any) -> Any:
    """One of a formula's operations, on vectors and floats."""
    kind = next(operand.type for operand in operands if not isinstance(operand, float))
    vectors = [ir.Constant(kind, [one] * kind.count) if isinstance(one, float) else one for one in operands]
    instruction = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
    if operation in instruction:
        return getattr(builder, instruction[operation])(*vectors, flags=["contract"])
    if operation == "exp":
        return _exp(builder, *vectors)
    name = f"llvm.{'pow' if operation == 'power' else operation}.v{kind.count}f{_bits(vectors[0])}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * len(vectors)), name)
    return builder.call(function, vectors)


def _exp(builder: Any, x: Any) -> Any:
    """2^n exp(r), with a polynomial for exp(r). Tiny results are 0: underflow in later products is very slow."""
    is_single, whole = _bits(x) == 32, ir.VectorType(ir.IntType(_bits(x)), x.type.count)
    mantissa, degree, least, most = (23, 5, -21.0, 80.0) if is_single else (52, 11, -200.0, 700.0)
    # In double precision log 2 comes in two parts: the first has few digits, so that its multiples are exact.
    log_parts = [math.log(2)] if is_single else [0.693359375, -2.121944400546905827679e-4]
    taylor = Polynomial([1 / math.factorial(order) for order in range(degree + 3)])
    economised = taylor.convert(kind=Chebyshev, domain=[-math.log(2) / 2, math.log(2) / 2]).cutdeg(degree)

    def constant(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, [value] * kind.count)

    def times_plus(a: Any, b: Any, c: Any) -> Any:
        return emit(builder, "add", emit(builder, "multiply", a, b), c)

    r = builder.select(builder.fcmp_ordered("<", constant(most), x), constant(most), x)
    rounder = 1.5 * 2.0**mantissa
    shifted = times_plus(r, 1 / math.log(2), rounder)
    n = builder.fsub(shifted, constant(rounder))
    for part in log_parts:
        r = times_plus(n, -part, r)
    terms, square = [1.0, *economised.convert(kind=Polynomial).coef[1:].tolist()], emit(builder, "multiply", r, r)
    series, *lower = reversed([times_plus(r, odd, even) for even, odd in zip(terms[::2], terms[1::2], strict=True)])
    for pair in lower:  # in pairs, as Estrin does, since a long chain of products leaves the processor waiting
        series = times_plus(series, square, pair)
    exponent = builder.shl(builder.bitcast(shifted, whole), constant(mantissa, whole))
    result = builder.bitcast(builder.add(builder.bitcast(series, whole), exponent), x.type)
    return builder.select(builder.fcmp_ordered("<", x, constant(least)), constant(0.0), result)


def _define(operation: str, *functions: Callable[..., Any]) -> None:
    def typer(first: Any, second: Any) -> Any:
        return first if isinstance(first, Lanes) else second if isinstance(second, Lanes) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = signature.return_type
        operands = [
            value
            if isinstance(kind, Lanes)
            else _spread(builder, context.cast(builder, value, kind, result.dtype), context.get_value_type(result))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, operation, *operands)

    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
            lower_builtin(function, *kinds)(lower)


_define("add", operator.add, operator.iadd)
_define("subtract", operator.sub, operator.isub)
_define("multiply", operator.mul, operator.imul)
_define("divide", operator.truediv)


def function_of(operation: str) -> Any:
    @intrinsic
    def function(_: Any, vector: Any) -> Any:
        return vector(vector), lambda context, builder, signature, given: emit(builder, operation, given[0])

    return function


exp, sqrt = function_of("exp"), function_of("sqrt")


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *given), *given)

    return first(first, second), lower


def _place(context: Any, builder: Any, signature: Any, given: Any) -> Any:
    """A pointer to array[row, column], from the first three arguments."""
    kind, array = signature.args[0], context.make_array(signature.args[0])(context, builder, given[0])
    indices = [context.cast(builder, given[at], signature.args[at], types.intp) for at in (1, 2)]
    return cgutils.get_item_pointer(context, builder, kind, array, indices)


def _sized(size: int) -> tuple[Any, Any, Any]:
    def kind(array: Any) -> Lanes:
        return Lanes(array.dtype, 8 * size // array.dtype.bitwidth)

    @intrinsic
    def lanes(_: Any, array: Any) -> Any:
        return types.intp(array), lambda context, *_: context.get_constant(types.intp, kind(array).count)

    @intrinsic
    def zero(_: Any, array: Any) -> Any:
        return kind(array)(array), lambda context, *_: context.get_constant_null(kind(array))

    @intrinsic
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            vector = context.get_value_type(kind(array))
            return builder.load(
                builder.bitcast(_place(context, builder, signature, given), vector.as_pointer()), align=4
            )

        return kind(array)(array, row, column), lower

    return lanes, zero, load


lanes, zero, load = _sized(REGISTER)
wide, zero_wide, load_wide = _sized(WIDE)
widest, zero_widest, load_widest = _sized(4 * REGISTER)  # for a loop with a single sum, or a long chain


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> None:
        place = builder.bitcast(_place(context, builder, signature, given), given[3].type.as_pointer())
        builder.store(given[3], place, align=4)

    return types.void(array, row, column, vector), lower


def _folded(builder: Any, vectors: list[Any]) -> Any:
    """A vector of the sums of 1 or 4 vectors. Shuffles are cheap within 128 bits, and between whole such parts."""
    wanted, part = len(vectors), 128 // _bits(vectors[0])

    def added(first: Any, second: Any, places: list[int], apart: int) -> Any:
        return builder.fadd(*(_pick(builder, first, second, [at + more for at in places]) for more in (0, apart)))

    while len(vectors) * part > wanted > 1:  # two vectors become one, with the sums of their neighbouring lanes
        count = vectors[0].type.count
        places = [at + own + pair for at in range(0, count, part) for own in (0, count) for pair in range(0, part, 2)]
        vectors = [added(*pair, places, 1) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
    while (half := vectors[0].type.count // 2) * len(vectors) >= wanted:
        vectors = [added(one, one, list(range(half)), half) for one in vectors]
    return _pick(builder, vectors[0], vectors[-1], list(range(wanted)))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.extract_element(_folded(builder, list(given)), _INT(0))

    return vector.dtype(vector), lower


@intrinsic
def add_totals(_: Any, array: Any, row: Any, column: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """array[row, column : column + 4] += the sums of four vectors, for an array of doubles."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> None:
        doubles, sums = ir.VectorType(ir.DoubleType(), 4), _folded(builder, list(given[3:]))
        place = builder.bitcast(_place(context, builder, signature, given), doubles.as_pointer())
        sums = sums if _bits(sums) == 64 else builder.fpext(sums, doubles)
        builder.store(builder.fadd(builder.load(place, align=8), sums), place, align=8)

    return types.void(array, row, column, a, b, c, d), lower


@intrinsic
def address(_: Any, array: Any, row: Any, column: Any) -> Any:
    return types.CPointer(array.dtype)(array, row, column), _place


@intrinsic
def call(_: Any, function: Any, *arguments: Any) -> Any:
    """Call the C function at an address."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> None:
        values = cgutils.unpack_tuple(builder, given[1])
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(given[0], kind.as_pointer()), values)

    return types.void(function, types.StarArgTuple.from_types(arguments)), lower
