import json
import pickle
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbfga import InputError, ModelFile, RBFNetwork, limits
from rbfga.network.document import VERSION
from rbfga.network.storage import Snapshot
from tests.networks import MIXED, NETWORKS, random_network, rows_for

SMALL = random_network(MIXED[:2], [{"units": 1}])
LARGE = random_network(MIXED[:2], [{"units": 2, "mixed": True}, {"units": 1, "warped": True}])
WHOLE = ModelFile(
    LARGE,
    front=(SMALL, LARGE),
    history={"phase": ["evolve", "polish"], "train_rmse": [0.5, None]},
    replay=(Snapshot("evolve", 0, 0.5, replace(SMALL, coverage=None, errors=None)),),
)
ROWS = rows_for(LARGE, 10)
fuzzing = settings(derandomize=True, deadline=None, max_examples=300)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("storage") / "whole.json"
    WHOLE.save(path)
    return path


def load(saved, content):
    path = saved.with_name("changed.json")
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return ModelFile.load(path)


def unsigned(saved):
    return {key: value for key, value in json.loads(saved.read_bytes()).items() if key != "checksum"}


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_a_loaded_network_is_identical(network, tmp_path):
    network.save(tmp_path / "model.json")
    loaded, frame = RBFNetwork.load(tmp_path / "model.json"), rows_for(network)
    for method in ("predict", "scores", "gradient", "outside", *["predict_interval"] * (not network.classes)):
        assert_array_equal(getattr(loaded, method)(frame), getattr(network, method)(frame), strict=True)
    assert (loaded.inputs, loaded.targets, loaded.relevance) == (network.inputs, network.targets, network.relevance)


def test_the_front_history_and_replay_come_back(saved):
    loaded = ModelFile.load(saved)
    assert loaded.history == WHOLE.history
    assert [loaded.with_centers(size).n_centers for size in (1, 2, 3, 9)] == [1, 1, 3, 3]
    assert_array_equal(loaded.replay[0].network.predict(ROWS), SMALL.predict(ROWS))
    with pytest.raises(InputError, match="sizes are: 1, 3"):
        loaded.with_centers(0)


def test_a_version_1_file_still_predicts_the_same():
    network = RBFNetwork.load(Path(__file__).with_name("models") / "version-1.json")
    expected = [-0.5769001134617617, -0.19365906596104718, -0.8820622305994995]
    assert_allclose(network.predict([[0.5, "red"], [None, "blue"], [-1.0, None]]), expected, atol=1e-12)


def test_a_newer_file_asks_for_an_upgrade(saved):
    with pytest.raises(InputError, match=r"newer format.*Upgrade"):
        load(saved, {"format": "rbfga", "version": VERSION + 1})


@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n", b"[]", b"{}", b"\xff\xfe\x00", b"[" * 100_000], ids=range(6))
def test_other_files_are_refused(saved, content):
    with pytest.raises(InputError, match=r"not an? (rbfga )?model file"):
        load(saved, content)


def test_a_pickle_is_refused(saved):
    with pytest.raises(InputError, match="not a model file"):
        load(saved, pickle.dumps(SMALL))


def test_the_size_limit_holds_both_ways_and_spares_the_old_file(saved, monkeypatch):
    before = saved.read_bytes()
    monkeypatch.setattr(limits, "MODEL_FILE_BYTES", 100)
    for action in (ModelFile.load, SMALL.save):
        with pytest.raises(InputError, match="over the limit"):
            action(saved)
    assert saved.read_bytes() == before


def test_a_changed_number_is_noticed_but_a_new_layout_is_fine(saved):
    document = json.loads(saved.read_bytes())
    laid_out = json.dumps(document, indent=2, sort_keys=True).encode()
    assert_array_equal(load(saved, laid_out).network.predict(ROWS), LARGE.predict(ROWS))
    document["network"]["intercept"][0] += 1e-9
    with pytest.raises(InputError, match=r"damaged.*checksum"):
        load(saved, document)


@fuzzing
@given(st.data())
def test_any_truncation_is_refused(saved, data):
    content = saved.read_bytes().strip()
    with pytest.raises(InputError, match="truncated"):
        load(saved, content[: data.draw(st.integers(0, len(content) - 1))])


@fuzzing
@given(st.data())
def test_a_changed_byte_is_refused_or_harmless(saved, data):
    content = bytearray(saved.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.sampled_from(b'0179e-.,"]} x\x00\xff'))
    with suppress(InputError):
        assert_array_equal(load(saved, bytes(content)).network.predict(ROWS), LARGE.predict(ROWS))


def places(node):
    """Every (container, key) of a document, with one item standing for each list."""
    for key in node if isinstance(node, dict) else range(len(node[:1])):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@fuzzing
@given(st.data(), st.sampled_from(["delete", None, True, -1, 0, 10**400, np.nan, np.inf, "x", [], [[]], [1], {}]))
def test_a_file_without_checksum_is_refused_or_works_whatever_is_changed(saved, data, value):
    document = unsigned(saved)
    options = list(places(document))
    container, key = options[data.draw(st.integers(0, len(options) - 1))]
    if value == "delete":
        del container[key]
    else:
        container[key] = value
    try:
        network = load(saved, document).network
    except InputError as error:
        assert "changed.json" in str(error)
    else:
        assert np.isfinite(network.gradient(rows_for(network, 5))).all()
        assert np.isfinite(network.predict(rows_for(network, 5))).all()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("radii", [[0] * 6], "radii must be positive"), ("weights", [[1, 2]], "weights has shape"), ("basis", {}, "name")],
)
def test_the_refusal_names_the_damaged_part(saved, name, value, message):
    document = unsigned(saved)
    document["network"]["groups"][1][name] = value
    with pytest.raises(InputError, match=f"damaged: .*{message}"):
        load(saved, document)
