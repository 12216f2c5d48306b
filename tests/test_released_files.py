"""What users stored with release 0.1.0 opens whole. That release wrote these files, and the expected answers."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rbfga import Log, ModelFile

MODELS = Path(__file__).with_name("models")
EXPECTED = json.loads((MODELS / "version-1-expected.json").read_text())


def assert_answers_as_released(saved, expected):
    network, rows = saved.network, expected["rows"]
    found = {
        "scores": network.scores(rows),
        "gradient": network.gradient(rows),
        "outside": network.outside(rows),
        "centers": network.centers,
        "radii": network.radii,
        "front": [member.scores(rows) for member in saved.front],
        "replay": [snapshot.network.scores(rows) for snapshot in saved.replay],
        "generations": len(saved.history["phase"]),
        "held_out_error": network.held_out_error,
        "parameters": network.n_parameters,
    }
    if network.classes is None:
        found["interval"] = network.predict_interval(rows)
    assert {*found, "rows"} == set(expected)
    for name, value in found.items():
        assert_allclose(np.array(value, float), np.array(expected[name], float), rtol=1e-7, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_version_1_file_answers_as_it_did_and_survives_saving(kind, tmp_path):
    saved = ModelFile.load(MODELS / f"version-1-{kind}.json")
    assert_answers_as_released(saved, EXPECTED[kind])
    saved.save(tmp_path / "again.json")
    assert_answers_as_released(ModelFile.load(tmp_path / "again.json"), EXPECTED[kind])


def test_a_released_comparison_log_opens():
    log = Log.load(MODELS / "log-1")
    assert (len(log.runs), len(log.networks), len(log.summary("k-means"))) == (8, 4, 4)
    assert len(log.generations) == len((MODELS / "log-1/generations.csv").read_text().splitlines()) - 1
    assert log.generations["best_fitness"].notna().all()
    assert log.generations["mean_fitness"].isna().all()
