"""The ways to fit. To add one, write a module with a `Method` (see `state/task.py`) and list it here."""

from typing import Any

from rbfga.search.methods.exact import Exact
from rbfga.search.methods.ga import Classic
from rbfga.search.methods.gradient import Gradient
from rbfga.search.methods.memetic import Memetic
from rbfga.search.methods.two_stage import TwoStage

METHODS: dict[str, Any] = {method.name: method for method in (Memetic(), Classic(), Gradient(), TwoStage(), Exact())}
