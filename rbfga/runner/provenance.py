"""What a run depends on: settings, data, source code, libraries and hardware. Nothing here names a path or a host."""

import io
import os
import platform
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import joblib
from sklearn.base import clone

from rbfga.runner.trials import Trial

PACKAGE = Path(__file__).parents[1]
FITTING_CODE = (
    *(f"{part}/**/*.py" for part in ("core", "dense", "network", "search", "estimators")),
    "limits.py",
    "optimisers.py",
)
MEASURING_CODE = ("runner/trials.py", "runner/measuring.py")
LIBRARIES = ("rbfga", "numpy", "scipy", "scikit-learn", "deap", "minisom", "lightgbm", "erbf", "smt", "evorbf")


@cache
def source_digest(patterns: tuple[str, ...]) -> str:
    return joblib.hash([path.read_bytes() for pattern in patterns for path in sorted(PACKAGE.glob(pattern))])


@cache
def environment() -> dict[str, Any]:
    versions = {name: found.version for name in LIBRARIES for found in distributions(name=name)}
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "processor": models[0] if models else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version(), **versions},
        "rbfga_source": source_digest(FITTING_CODE),
    }


class _Tracing(cloudpickle.Pickler):
    """Pickles an estimator, lambdas and closures included, and notes the modules whose code it refers to."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.modules.add(value.__module__)
        return super().reducer_override(value)


def _module_digest(name: str) -> str | None:
    if name.partition(".")[0] == "rbfga":
        return source_digest(FITTING_CODE)
    # The main script's code is in the pickle itself.
    file = None if name == "__main__" else getattr(sys.modules.get(name), "__file__", None)
    return joblib.hash(Path(file).read_bytes()) if file and Path(file).is_file() else None


def fingerprint(trial: Trial) -> str:
    """Changes with anything that could change the trial's results. A rival's runs outlive changes to the search."""
    pickler = _Tracing(stream := io.BytesIO())
    pickler.dump(clone(trial.estimator))
    code = [_module_digest(name) for name in sorted(filter(None, pickler.modules))]
    machine = repr({name: value for name, value in environment().items() if name != "rbfga_source"})
    return joblib.hash(repr((stream.getvalue(), code, source_digest(MEASURING_CODE), trial.case.digest, machine)))


def described(value: Any) -> Any:
    """An estimator's settings, as JSON for people to read."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type | FunctionType):
        return value.__qualname__
    if hasattr(value, "get_params"):
        parameters = value.get_params(deep=False)
        if hasattr(start := parameters.get("init"), "__len__") and not isinstance(start, str):
            parameters["init"] = f"{len(start)} given centres"  # they are often rows
        return {"class": type(value).__name__} | described(parameters)
    if is_dataclass(value):
        return described({part.name: getattr(value, part.name) for part in fields(value)})
    if isinstance(value, Mapping):
        return {str(name): described(item) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [described(item) for item in value]
    return described(value.tolist()) if hasattr(value, "tolist") else repr(value)
