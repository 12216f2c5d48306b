"""The classifier's own loss, its claims, its class weights and its updates."""

import numpy as np
import pandas as pd
import pytest
from fits import METHODS, classifier, design, table
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import log_loss, recall_score

from rbfga import InputError, RBFClassifier, Search
from rbfga.estimators import intake
from tests.commands import rbfga_in_empty_folder  # noqa: F401

MOONS = make_moons(4000, noise=0.25, random_state=0)


@pytest.mark.parametrize(
    "settings", [*({"method": method} for method in METHODS), {"method": "two-stage", "init": "tree"}], ids=str
)
def test_no_method_claims_skill_on_coin_flips(settings):
    rngs = map(np.random.default_rng, range(3))
    fits = (classifier(**settings).fit(rng.normal(size=(60, 30)), rng.integers(2, size=60)) for rng in rngs)
    assert np.mean([model.held_out_error_ for model in fits]) > 0.38


def test_log_loss_and_recall_are_those_of_new_rows():
    X, y = MOONS
    # One fit holds out only 225 rows, whose log loss has a standard error of about a quarter.
    models = [classifier(search=Search(effort=0.3), random_state=seed).fit(X[:900], y[:900]) for seed in range(3)]
    true, model = np.mean([log_loss(y[900:], one.predict_proba(X[900:])) for one in models]), models[0]
    assert np.mean([one.held_out_log_loss_ for one in models]) == pytest.approx(true, rel=0.2)
    assert_allclose(
        list(model.held_out_recall_.values()), recall_score(y[900:], model.predict(X[900:]), average=None), atol=0.04
    )


def test_a_linear_classifier_wins_where_the_log_odds_are_linear(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 6))
    chances = expit(X @ [1.5, -1, 0.5, 0.5, 0, 1] - 0.5)
    model = RBFClassifier(random_state=0, search=Search(effort=0.3)).fit(X[:400], rng.random(400) < chances[:400])
    assert model.n_centers_ == 0 and np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.05
    model.save(tmp_path / "model.json")
    assert_array_equal(RBFClassifier.load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 12}])
def test_class_weights_find_a_rare_class_and_the_error_stays_plain(class_weight):
    X, y = make_blobs([5600, 400], centers=[[0, 0], [1.5, 0]], random_state=0)
    y = np.array(["usual", "rare"])[y]
    plain, weighted = (
        classifier(class_weight=one, search=Search(effort=0.1)).fit(X[:2000], y[:2000]) for one in (None, class_weight)
    )
    recalls = [recall_score(y[2000:], model.predict(X[2000:]), pos_label="rare") for model in (plain, weighted)]
    assert recalls[0] < 0.4 and recalls[1] > 0.65
    assert weighted.held_out_error_ == pytest.approx(1 - weighted.score(X[2000:], y[2000:]), abs=0.05)


@pytest.mark.parametrize("class_weight", ["even", {"typo": 2}, {0: -1}, {0: "much"}])
def test_senseless_class_weights_are_refused(class_weight):
    with pytest.raises(InputError, match="class_weight"):
        classifier(class_weight=class_weight).fit(*MOONS)


def test_the_command_line_takes_class_weights_and_reports_recall(rbfga, tmp_path):
    X, y = MOONS
    pd.DataFrame({"a": X[:200, 0], "b": X[:200, 1], "kind": y[:200]}).to_csv(tmp_path / "moons.csv", index=False)
    shown = rbfga(
        "fit", "moons.csv", "--task", "classification", "--class-weight", "1=3", "--effort", 0.02, "--no-plots"
    ).out
    assert "log loss" in shown and "Held-out recall" in shown
    assert RBFClassifier.load(tmp_path / "model.json").class_weight == {"1": "3"}


def test_a_sampled_classifier_is_solved_on_every_row(monkeypatch):
    monkeypatch.setattr(intake, "SEARCHED_VALUES", 1)
    monkeypatch.setattr(intake, "FEWEST_SEARCHED_ROWS", 300)
    X, y = table(20_000, noise=0.5)
    network = classifier(6, method="two-stage").fit(X, y > 0).network_
    H = np.c_[design(X, network.centers, network.radii), np.ones(len(X))]
    chances = network.predict_proba(X)[:, 1]
    pull, curvature = H.T @ (chances - (y > 0)), (H.T * chances * (1 - chances)) @ H
    assert pull @ np.linalg.solve(curvature, pull) < 20  # on the sample alone, Newton's decrement is about 450


def test_a_stream_of_labels_is_learned_and_a_change_is_followed():
    X, y = MOONS
    model = classifier().partial_fit(X[:20], y[:20], classes=[0, 1])
    for first in range(20, 720, 35):
        model.partial_fit(X[first : first + 35], y[first : first + 35])
    assert model.score(X[2000:], y[2000:]) > 0.91 and 0.02 < model.held_out_error_ < 0.12
    for first in range(1000, 1500, 50):
        model.partial_fit(X[first : first + 50], 1 - y[first : first + 50])
    assert model.score(X[2000:], 1 - y[2000:]) > 0.88


def test_new_classes_join_and_the_old_ones_stay():
    X, y = make_blobs(1200, 5, centers=4, random_state=1)
    y = np.array(list("dbca"))[y]
    old = np.isin(y, ["d", "b"]) & (np.arange(1200) < 600)
    model = classifier().partial_fit(X[old], y[old], classes=list("bcd"))
    assert model.classes_.tolist() == list("bcd") and "c" not in model.predict(X)
    for name in "ca":
        model.partial_fit(X[:600][y[:600] == name], y[:600][y[:600] == name])
    assert model.classes_.tolist() == list("abcd") and model.score(X[600:], y[600:]) > 0.93
    with pytest.raises(InputError, match="mixes"):
        model.partial_fit(X[:2], [1, 2])
