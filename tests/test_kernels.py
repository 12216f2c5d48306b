"""The compiled kernels against NumPy, and the promises about compiling them."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from fits import regressor, table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rbfga
from rbfga.core.kernels import calls
from rbfga.core.kernels.arrays import Table
from rbfga.estimators import options
from tests.networks import BASES, phi

ROOT = Path(rbfga.__file__).parents[1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(1, 700),
    st.integers(1, 11),
    st.integers(1, 9),
    st.sampled_from(BASES),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
)
def test_design_gram_and_outputs(rows, units, axes, basis, dtype, is_mixed):
    rng, close = np.random.default_rng(rows), {"rtol": 1e-3, "atol": 1e-3} if dtype is np.float32 else {"atol": 1e-9}
    points, y, roots = rng.normal(size=(axes, rows)), rng.normal(size=(2, rows)), rng.uniform(0.5, 2, rows)
    centers, radii, weights = (
        rng.normal(size=(units, axes)),
        rng.uniform(1, 4, (units, axes)),
        rng.normal(size=(units, 2)),
    )
    mix = np.eye(axes) + 0.3 * rng.normal(size=(axes, axes)) if is_mixed else None
    steps = (points.T[:, None] - centers) @ (np.eye(axes) if mix is None else mix)
    H = phi(basis, np.square(steps / radii).sum(axis=2)).T
    compiled = calls.units_of(basis, centers, 1 / radii, mix, np.dtype(dtype))
    weighted, whole = Table.of(points, y, roots, dtype), np.vstack([H, np.ones(rows), y]) * roots
    assert_allclose(calls.design(weighted, compiled, 3)[:, :rows], whole, **close)
    assert_allclose(np.tril(calls.gram(weighted, compiled, True)) / rows, np.tril(whole @ whole[:-2].T) / rows, **close)
    assert_allclose(calls.outputs(Table.of(points, None, None, dtype), compiled, weights), weights.T @ H, **close)


@pytest.mark.parametrize(("dtype", "reach", "close"), [(np.float32, 4.5, 5e-7), (np.float64, 14, 1e-15)])
def test_the_exponential_is_right_to_its_last_digits(dtype, reach, close):
    x = np.arange(0, reach, 2.0**-8)[None]  # their squares are exact
    units = calls.units_of(rbfga.Basis("gaussian"), np.zeros((1, 1)), np.ones((1, 1)), None, np.dtype(dtype))
    values = calls.design(Table.of(x, None, None, dtype), units)[:, : x.size]
    assert_allclose(values, np.exp(-x * x), rtol=close)
    assert values[0, 0] == 1


def test_far_points_underflow_to_zero():
    far = Table.of(np.array([[0.0, 30, 1e4, 1e15]]), None, None, np.float32)
    units = calls.units_of(rbfga.Basis("gaussian"), np.zeros((1, 1)), np.ones((1, 1)), None, np.dtype(np.float32))
    assert_allclose(calls.design(far, units)[0, :4], [1, 0, 0, 0], atol=1e-12)


def python(code, cwd=ROOT, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


GRAM = """
import numpy as np
from rbfga import Basis
from rbfga.core.kernels import calls
from rbfga.core.kernels.arrays import Table
x, centers = np.linspace(-2, 2, 333)[None], np.linspace(-1, 1, 7)[:, None]
units = calls.units_of(Basis("gaussian"), centers, np.ones((7, 1)), None, np.dtype(float))
H = np.exp(-np.square(x - centers))
assert np.allclose(np.tril(calls.gram(Table.of(x, None, None, float), units, False)), np.tril(H @ H.T))
"""


def test_a_read_only_install_on_a_plain_processor_compiles_once_and_says_so(tmp_path):
    shutil.copytree(ROOT / "rbfga", tmp_path / "rbfga", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "rbfga/core/kernels/__pycache__").touch()  # so that not even the superuser can write there
    place = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    first, second = (python(GRAM, tmp_path, NUMBA_CPU_NAME="generic", **place).stderr for _ in range(2))
    assert first.count("compiling") == 1 and "compiling" not in second


def test_loading_predicting_and_help_do_without_numba(tmp_path):
    regressor().fit(*table()).save(tmp_path / "model.json")
    (tmp_path / "new.csv").write_text("x0,x1\n0.1,0.2\n0.3,0.4\n")
    code = f"""
import contextlib, sys
from rbfga import RBFNetwork, RBFRegressor
from rbfga.cli import main
model, rows = {str(tmp_path / "model.json")!r}, [[0.1, 0.2]] * 100
network = RBFNetwork.load(model)
network.predict_interval(rows), network.gradient(rows), RBFRegressor.load(model).predict(rows)
for sys.argv[1:] in ["--help"], ["predict", model, {str(tmp_path / "new.csv")!r}]:
    with contextlib.suppress(SystemExit):
        main()
assert "numba" not in sys.modules
"""
    assert "predicted_y" in python(code).stdout


def test_a_method_without_gradients_does_not_wait_for_their_kernels():
    python("""
import sys, rbfga
for method in "ga", "two-stage", "exact":
    rbfga.RBFRegressor(method=method, max_time=0.1).fit([[x, x * x % 7] for x in range(40)], range(40))
assert "rbfga.core.kernels.forward" in sys.modules and "rbfga.core.kernels.backward" not in sys.modules
""")


def test_compiling_does_not_count_against_max_time(monkeypatch):
    clock, late = time.perf_counter, []
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(late))
    monkeypatch.setattr(options, "prepare", lambda *_: late.append(1000))
    assert regressor(max_time=0.05).fit(*table()).history_["seconds"].max() < 1000 == sum(late)


@pytest.mark.parametrize("count", [1, 3])
def test_forward_selection_is_greedy_least_squares(count):
    rng = np.random.default_rng(count)
    H, y, chosen = rng.normal(size=(30, 8)) + rng.normal(size=(30, 1)), rng.normal(size=(30, 2)), []
    for _ in range(count):
        rest = sorted(set(range(8)) - set(chosen))
        chosen.append(min(rest, key=lambda one: np.linalg.lstsq(H[:, [*chosen, one]], y)[1].sum()))
    assert calls.forward_selection(H.T @ H, H.T @ y, np.full(8, 1e-9), count).tolist() == chosen
