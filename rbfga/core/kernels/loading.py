"""Importing Numba, and loading the kernels from its cache or compiling them."""

import sys
import threading
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from rbfga.core.bases import Basis

_lock = threading.RLock()
_activations: dict[tuple[Basis, Any], Any] = {}  # kept for good: kernels hold only their addresses


@cache
def module(name: str) -> Any:
    with _lock:
        _announce_compiling()
        return import_module(f"rbfga.core.kernels.{name}")


def activation(basis: Basis, dtype: np.dtype) -> int:
    if (basis, dtype) not in _activations:
        with _lock:
            if (basis, dtype) not in _activations:
                _activations[basis, dtype] = module("compiling").activation(basis, dtype)
    return _activations[basis, dtype].address


@cache
def _announce_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, compiling: Any) -> None:
            if not self.has_spoken and compiling.data["dispatcher"].py_func.__module__.startswith("rbfga."):
                self.has_spoken = True
                print("rbfga: compiling for this processor, which takes some seconds, once.", file=sys.stderr)

        def on_end(self, compiling: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
