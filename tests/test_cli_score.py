"""`rbfga score`, and options that name many columns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from rbfga import InputError, RBFNetwork
from rbfga.tables import read_table
from tests.commands import rbfga_in_empty_folder  # noqa: F401
from tests.fits import table
from tests.networks import NETWORKS, rows_for


def test_a_curve_with_gaps_is_fitted_and_scored(rbfga):
    X, y = table(90, noise=0.05)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1]} | {f"y{k}": (k + 1) * y for k in range(3)})
    frame.loc[::4, "y1"] = frame.loc[1::5, "y2"] = np.nan
    frame[:40].to_csv("train.csv", index=False)
    frame[40:].to_csv("test.csv", index=False)
    fitted = rbfga("fit", "train.csv", "--target", "y*", "--effort", 0.05, "--no-plots", "--jobs", 1)
    assert "40 rows" in fitted.err and "nan" not in fitted.out
    found = json.loads(rbfga("score", "model.json", "test.csv", "--json", "--interval", 0.5).out)["targets"]["y1"]
    network, rows = RBFNetwork.load("model.json"), frame[40:].dropna(subset="y1")
    lower, upper = (side[:, 1] for side in network.predict_interval(rows, 0.5))
    assert found["rows"] == len(rows) and found["coverage"] == rows.y1.between(lower, upper).mean()
    assert found["rmse"] == pytest.approx(metrics.mean_squared_error(rows.y1, network.predict(rows)[:, 1]) ** 0.5)
    assert found["r2"] == pytest.approx(metrics.r2_score(rows.y1, network.predict(rows)[:, 1]))
    assert "In 90% interval" in rbfga("score", "model.json", "test.csv").out
    frame[40:].drop(columns="y0").to_csv("short.csv", index=False)
    short = rbfga("score", "model.json", "short.csv", "--json", "--interval", 0.5)
    scored = json.loads(short.out)["targets"]
    assert list(scored) == ["y1", "y2"] and scored["y1"] == pytest.approx(found) and "'y0'" in short.err
    frame[["a", "b"]].to_csv("bare.csv", index=False)
    assert rbfga("score", "model.json", "bare.csv").refused("'y0'")


def test_a_classifier_is_scored(rbfga):
    network = NETWORKS["text classes"]
    network.save("m.json")
    X, y = rows_for(network, gaps=False), np.resize(["ant", "bee", "cat", "ant", "dog"], 60)
    X.assign(y=y).to_csv("test.csv", index=False)
    found, known = json.loads(rbfga("score", "m.json", "test.csv", "--json").out)["targets"]["y"], y != "dog"
    assert found["misclassified"] == pytest.approx(1 - metrics.accuracy_score(y, network.predict(X)))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y[known], network.predict_proba(X[known])))
    recalls = metrics.recall_score(y, network.predict(X), labels=network.classes, average=None)
    assert [one["recall"] for one in found["classes"].values()] == pytest.approx(recalls)
    assert "12 row(s) have a class" in rbfga("score", "m.json", "test.csv").err


def test_ranges_and_patterns_give_way_to_names(tmp_path):
    Path(path := tmp_path / "t.csv").write_text("a:b,a,c,b,y*,y1 [K],y2 [K],2:3\n" + "1,2,3,4,5,6,7,8\n" * 3)
    columns = read_table(path)
    expected = {"a:b": [1], "a..b": [2, 3, 4], "2:3": [8], "2-4": [2, 3, 4], "b:3": [3, 4], "y*": [5], "Y? [K]": [6, 7]}
    for reference, positions in (expected | {"a:b:c": [1, 2, 3]}).items():
        assert [column.position for column in columns.find_all([reference])] == positions
    for reference, message in {"z*": "No column matches", "a:z": "no column 'z'", "3:9": "1 to 8"}.items():
        with pytest.raises(InputError, match=message):
            columns.find_all([reference])
