"""What is written into the page. test_explore_browser.py uses it."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rbfga import InputError, ModelFile
from rbfga.explore import content, page
from rbfga.network.storage import Snapshot
from tests.networks import NETWORKS, numbers, random_network, rows_for


def embedded(network, X=None, y=None, **parts):
    html = page(ModelFile(network, **parts), X, y)
    return json.loads(re.search(r'id="content">(.*?)</script>', html)[1])


def test_large_data_is_sampled_with_each_row_beside_its_target():
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    shown = embedded(NETWORKS["gaussian"], X, X.sum(axis=1))
    assert (len(shown["rows"]), shown["totalRows"]) == (content.MOST_ROWS, 100_000)
    assert_allclose(np.sum(shown["rows"], axis=1, keepdims=True), shown["targets"])


def test_rows_without_a_known_target_are_left_out():
    X = np.arange(12).reshape(4, 3)
    assert embedded(NETWORKS["gaussian"], X, [1, None, np.nan, 4])["rows"] == X[[0, 3]].tolist()
    assert embedded(NETWORKS["number classes"], X, pd.Series([7.0, 5, None, -1]))["targets"] == [[1], [0]]


def test_frames_are_matched_by_name():
    X = pd.DataFrame({"x2": [3], "other": ["z"], "x1": [2], "x0": [np.nan]})
    shown = embedded(NETWORKS["outputs"], X, pd.DataFrame({"c": [30], "a": [10], "b": [20]}))
    assert (shown["rows"], shown["targets"]) == ([[None, 2, 3]], [[10, 20, 30]])


def test_without_targets_the_models_own_surface_stands_in():
    network = random_network(numbers(2))
    surface = embedded(network, [[5, 0]])["surface"]
    assert_allclose(np.ravel(surface["targets"]), network.predict(surface["rows"]), atol=1e-12)
    assert np.max(surface["rows"], axis=0).tolist() == [5, 2]


def test_a_constant_input_still_gets_a_slider():
    network = NETWORKS["gaussian"]
    network = replace(network, coverage=replace(network.coverage, low=np.arange(3.0), high=np.arange(3.0)))
    assert all(low < middle < high for middle, (low, high) in enumerate(embedded(network)["ranges"]))


def test_a_long_replay_is_thinned_and_keeps_its_ends():
    network = random_network(numbers(1), [{"units": 1}])
    replay = embedded(network, replay=tuple(Snapshot("evolve", i, 1.0, network) for i in range(2000)))["replay"]
    assert (len(replay), replay[0]["generation"], replay[-1]["generation"]) == (content.MOST_SNAPSHOTS, 0, 1999)


def test_names_add_no_markup():
    network = NETWORKS["hostile classifier"]
    html = page(ModelFile(network), rows_for(network))
    assert html.isascii()
    assert html.count("<") == page(ModelFile(NETWORKS["gaussian"])).count("<")


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (None, [1], "without X"),
        (np.ones((2, 3)), [1], r"call for \(2, 1\)"),
        (np.ones((2, 2)), None, r"takes \(rows, 3\)"),
        (np.ones((1, 3)), ["a"], "must hold numbers"),
        (np.ones((1, 3)), [np.nan], "no row"),
        (np.ones((0, 3)), None, "no row"),
        (np.full((1, 3), np.inf), None, "infinity"),
    ],
)
def test_bad_data_is_refused(X, y, message):
    with pytest.raises(InputError, match=message):
        page(ModelFile(NETWORKS["gaussian"]), X, y)


def test_pages_and_exports_do_not_import_the_heavy_libraries():
    script = "import sys, rbfga.explore, rbfga.export; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "deap", "matplotlib", "onnx"} & set(loaded)
