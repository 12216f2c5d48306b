import importlib
import json
import os
import platform
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info

from rbfga import Case, InputError, Log, RBFRegressor, Search, Trial, load_problem, run_trials
from rbfga.runner import provenance

SINC = Case.of(load_problem("sinc"))
X = np.random.default_rng(0).normal(size=(50, 2))
PLANE = Case("plane", X, X @ [1.0, 2.0])


class Scripted(BaseEstimator):
    """Notes each fit in a file, and then may fail or kill its process."""

    def __init__(self, diary, trouble=None, level=0.0, random_state=None):
        self.diary, self.trouble, self.level, self.random_state = diary, trouble, level, random_state

    def fit(self, X, y):
        with self.diary.open("a") as diary:
            print(self.random_state, file=diary)
        if self.trouble == "threads":
            raise ValueError(max(pool["num_threads"] for pool in threadpool_info()))
        if self.trouble == "raise" and self.random_state == 1:
            raise ValueError("out of\nluck")
        if self.trouble == "die" and self.diary.read_text().split() == ["0", "1", "2"]:
            os.kill(os.getpid(), signal.SIGKILL)
        return self

    def predict(self, X):
        return np.full(len(X), self.level)


@pytest.fixture
def diary(tmp_path):
    return tmp_path / "diary.txt"


def small_search(**settings):
    return RBFRegressor(5, search=Search(generations=6, islands=2), **settings)


def test_scores_are_those_of_a_plain_fit():
    problem = load_problem("sinc")
    log = run_trials([Trial(SINC, "ours", small_search(), seeds=2, first_seed=3)])
    model = small_search(random_state=4).fit(problem.X, problem.y)
    errors = [
        np.sqrt(np.mean((one.predict(problem.X_test) - problem.y_test) ** 2)) for one in model.history_["champion"]
    ]
    run, rows = log.runs.iloc[1], log.generations[log.generations["seed"] == 4]
    assert run["test_error"] == pytest.approx(errors[-1], rel=1e-5)
    assert (run["units"], run["evaluations"]) == (5, model.history_["evaluations"].iloc[-1])
    assert rows["test_error"].tolist() == pytest.approx(errors, rel=1e-5)
    assert rows["leader"].iloc[-1] and rows[rows["leader"]]["best_fitness"][:-1].is_monotonic_decreasing


def test_test_rows_do_not_choose_the_leaders():
    other = replace(SINC, y=np.where(np.arange(len(SINC.y)) < SINC.training_rows, SINC.y, 5.0))
    first, second = (run_trials([Trial(case, "ours", small_search(), 1)]).generations for case in (SINC, other))
    assert first[["leader", "best_fitness"]].equals(second[["leader", "best_fitness"]])
    assert (second["test_error"] > 4).all()


def test_five_seeds_test_every_row_once():
    case = Case("count", np.arange(23.0)[:, None], np.arange(23))
    splits = [case.split(seed) for seed in range(6)]
    assert sorted(np.concatenate([split.y_test for split in splits[:5]])) == list(range(23))
    assert all(sorted([*split.y, *split.y_test]) == list(range(23)) for split in splits)
    assert list(splits[5].y_test) != list(splits[0].y_test)


def test_classes_are_scored_by_the_share_misclassified():
    case = Case("pets", X[:10], np.array(["cat"] * 7 + ["dog", "cat", "dog"]), classes=True, test_rows=4)
    assert run_trials([Trial(case, "commonest", DummyClassifier(), 1)]).runs["test_error"].tolist() == [0.5]


def test_workers_give_the_same_results_on_one_thread_each(diary):
    trials = [Trial(SINC, "ours", small_search(), 2), Trial(SINC, "threads", Scripted(diary, "threads"), 1)]
    alone, together = (run_trials(trials, n_jobs=jobs).runs for jobs in (1, 2))
    assert alone["test_error"].equals(together["test_error"])
    assert (
        alone["failure"].tolist() == together["failure"].tolist() == ["", "", "ValueError: 1 (in test_runner.py, fit)"]
    )


def test_a_killed_comparison_redoes_only_the_unfinished_run(diary, tmp_path):
    script = (
        "import sys; from pathlib import Path; from tests.test_runner import *; "
        "run_trials([Trial(PLANE, 'm', Scripted(Path(sys.argv[1]), 'die'), 4)], sys.argv[2])"
    )
    command, paths = (
        [sys.executable, "-c", script, diary, tmp_path / "state"],
        {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert [subprocess.run(command, env=os.environ | paths).returncode for _ in range(2)] == [-signal.SIGKILL, 0]
    assert diary.read_text().split() == ["0", "1", "2", "2", "3"]


def test_a_dead_worker_is_reported(diary):
    diary.write_text("0 1 ")
    with pytest.raises(InputError, match="worker process died"):
        run_trials([Trial(PLANE, "m", Scripted(diary, "die"), 1, first_seed=2)], n_jobs=2)


def test_only_the_same_run_is_reused(diary, tmp_path):
    def fits(case=PLANE, **settings):
        diary.write_text("")
        run_trials([Trial(case, "m", Scripted(diary, **settings), 2)], tmp_path / "state")
        return len(diary.read_text().split())

    assert [fits(), fits(), fits(level=1.0), fits(replace(PLANE, y=PLANE.y + 1e-9)), fits()] == [2, 0, 2, 2, 0]
    assert fits(replace(PLANE, test_rows=10)) == 2
    for file in (tmp_path / "state").iterdir():
        file.write_text('{"scores": {"test_')
    assert fits() == 2


def test_code_is_part_of_the_fingerprint(tmp_path, monkeypatch):
    def mark(model):
        return provenance.fingerprint(Trial(PLANE, "m", model))

    def shifted(by):
        return make_pipeline(FunctionTransformer(lambda X: X + by), Ridge())

    assert mark(shifted(1)) == mark(shifted(1)) != mark(shifted(2))

    (source := tmp_path / "own_method.py").write_text("def bend(X): return X")
    monkeypatch.syspath_prepend(tmp_path)
    own = make_pipeline(FunctionTransformer(importlib.import_module("own_method").bend), Ridge())
    before = mark(own), mark(RBFRegressor()), mark(Ridge())
    source.write_text("def bend(X): return X**2")
    monkeypatch.setattr(provenance, "FITTING_CODE", provenance.FITTING_CODE[1:])
    after = mark(own), mark(RBFRegressor()), mark(Ridge())
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, False, True]


def test_failures_are_reported_rank_last_and_are_tried_again(diary, tmp_path):
    trials = [
        Trial(PLANE, "flaky", Scripted(diary, "raise"), 3),
        Trial(PLANE, "wild", Scripted(tmp_path / "other.txt", level=np.nan), 3),
    ]
    run_trials(trials, tmp_path / "state")
    log = run_trials(trials, tmp_path / "state")
    assert diary.read_text().split() == ["0", "1", "2", "1"]
    assert log.failures["failure"].iloc[0] == "ValueError: out of luck (in test_runner.py, fit)"
    summary = log.summary("flaky")
    assert summary["failed"].tolist() == [1, 3]
    assert summary["test_error"].tolist() == [log.runs["test_error"][[0, 2]].max(), np.inf]


def test_a_saved_log_keeps_names_as_text_and_names_no_machine(tmp_path):
    trials = [Trial(replace(SINC, name="=1+1"), "NA", small_search(), 2, keep_network=True), Trial(PLANE, "7", Ridge())]
    log = run_trials(trials, tmp_path / "state")
    log.save(tmp_path / "log")
    loaded = Log.load(tmp_path / "log")
    pd.testing.assert_frame_equal(loaded.summary(), log.summary())
    assert loaded.runs["problem"][0] == "=1+1" and "'=1+1" in (tmp_path / "log/runs.csv").read_text()
    assert np.array_equal(loaded.networks[0].centers, log.networks[0].centers)
    text = (tmp_path / "log/settings.json").read_text()
    settings = json.loads(text)
    assert settings["trials"][0]["estimator"]["search"]["generations"] == 6
    assert settings["environments"][0]["versions"]["numpy"] == np.__version__
    assert sys.prefix not in text and f'"{platform.node()}"' not in text


def test_a_damaged_log_and_other_peoples_files_are_refused(tmp_path):
    log = run_trials([Trial(PLANE, "ridge", Ridge())])
    log.save(tmp_path / "log")
    runs = tmp_path / "log/runs.csv"
    runs.write_text("".join(runs.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="damaged"):
        Log.load(tmp_path / "log")
    (tmp_path / "settings.json").write_text("{}")
    with pytest.raises(InputError, match="not from a log"):
        log.save(tmp_path)


def test_curves_carry_leaders_forward_and_thinning_keeps_the_ends():
    log = run_trials([Trial(PLANE, "mean", DummyRegressor(), 1)])
    rows = pd.concat([log.generations] * 40, ignore_index=True)
    log = replace(
        log, generations=rows.assign(seconds=rows.index + 1, test_error=-rows.index, leader=rows.index % 2 == 1)
    )
    assert log.leading_errors(0, np.array([1, 2, 3, 4, 99])).tolist() == [[np.inf, -1, -1, -3, -39]]
    assert log.thinned(3).generations["seconds"].tolist() == [2, 8, 40]


def test_a_cluster_gives_the_local_results():
    distributed = pytest.importorskip("distributed")
    trials = [Trial(SINC, "ours", small_search(), 2), Trial(PLANE, "ridge", Ridge(), 2)]
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        log = run_trials(trials, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 4
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("rbfga")]
    assert log.runs["test_error"].equals(run_trials(trials).runs["test_error"])


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: run_trials([]), "nothing to run"),
        (lambda: run_trials([Trial(PLANE, "m", Ridge()), Trial(PLANE, "m", Ridge(2))]), "other names"),
        (
            lambda: run_trials([Trial(PLANE, "m", Ridge()), Trial(replace(SINC, name="plane"), "n", Ridge())]),
            "own name",
        ),
        (lambda: run_trials([Trial(PLANE, "m", Ridge(), 1)]).summary("n"), "No method"),
        (lambda: Trial(PLANE, "m", Ridge(), seeds=0), "seeds=0"),
        (lambda: Trial(PLANE, "m", print), "estimator"),
        (lambda: Trial(load_problem("sinc"), "m", Ridge()), "Case.of"),
        (lambda: Case("c", X, X[1:]), "one for each row"),
        (lambda: Case("c", X[:3], X[:3]), "needs 5"),
    ],
)
def test_bad_input_names_its_cause(attempt, words):
    with pytest.raises(InputError, match=words):
        attempt()
