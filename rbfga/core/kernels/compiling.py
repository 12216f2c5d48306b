"""How kernels are compiled and cached, and a basis's formula with them."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import compiler, compiler_machinery, lowering, typed_passes
from numba.extending import register_jitable

from rbfga.core.bases import Basis
from rbfga.core.formula import as_text, trace
from rbfga.core.kernels.lanes import emit, intrinsic, load_widest, store, widest

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Numba notices a change to a kernel's own file only, and not to the files of what it calls.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


class _CompactLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(typed_passes.NativeLowering):
    _name, lowering_class = "rbfga_compact_lowering", _CompactLower


class _Compact(compiler.CompilerBase):
    """LLVM is told not to unroll. Loops of explicit vectors gain nothing from that, and it doubles the compiling."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        swap = {typed_passes.NativeLowering: _CompactLowering}
        pipeline.passes = [(swap.get(step, step), words) for step, words in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


inner = register_jitable(pipeline_class=_Compact, **_OPTIONS)


def _cached(jit: Callable[..., Any], function: Any, key: str = "") -> Any:
    function.__qualname__ = f"{function.__name__}_{zlib.crc32(key.encode() + _SOURCES):08x}"
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return jit()(function)


def kernel(function: Any) -> Any:
    """A function that Python or another kernel calls. It runs without the interpreter's lock."""
    return _cached(partial(numba.njit, nogil=True, pipeline_class=_Compact, **_OPTIONS), function)


def plain_kernel(function: Any) -> Any:
    """One whose loops are left for LLVM to vectorise."""
    return _cached(partial(numba.njit, nogil=True, **_OPTIONS), function)


def activation(basis: Basis, dtype: np.dtype) -> Any:
    """A C function that turns a row of s into phi, in place, and writes dphi/ds; both times each row's root weight.

    Kernels call it by its address, so that a new basis compiles none of them again.
    """

    @intrinsic
    def value_and_slope(_: Any, s: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            phi = trace(basis, partial(emit, builder), given[0])
            slope = trace(basis.slope, partial(emit, builder), given[0], phi)
            return context.make_tuple(builder, signature.return_type, [phi, slope])

        return numba.types.UniTuple(s, 2)(s), lower

    def activate(values: Any, slopes: Any, roots: Any, count: int) -> None:
        shape = (1, count)
        values, slopes, roots = numba.carray(values, shape), numba.carray(slopes, shape), numba.carray(roots, shape)
        for r in range(0, count, widest(values)):
            phi, slope = both(load_widest(values, 0, r))  # type: ignore[name-defined]  # noqa: F821
            root = load_widest(roots, 0, r)
            store(values, 0, r, phi * root)
            store(slopes, 0, r, slope * root)

    # As a global, since the cache would pickle a closure, which differs from one process to the next.
    bound = FunctionType(activate.__code__, globals() | {"both": value_and_slope})
    pointer = numba.types.CPointer(numba.from_dtype(dtype))
    signature = numba.void(pointer, pointer, pointer, numba.intp)
    key = as_text(basis, "s") + as_text(basis.slope, "s", "phi") + dtype.name
    return _cached(partial(numba.cfunc, signature, error_model="numpy"), bound, key)
