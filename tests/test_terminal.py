"""The command line on a real terminal."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from rbfga import ModelFile

pty = pytest.importorskip("pty")


@pytest.fixture(autouse=True)
def this_checkout(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)


def typed(*arguments, cwd):
    """Run rbfga on a pseudo-terminal. Returns its status and all that the terminal showed."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "rbfga", *map(str, arguments)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, cwd=cwd, env=os.environ | {"TERM": "xterm"}, **streams) as process:
        os.close(terminal)
        shown = b""
        try:
            while more := os.read(screen, 4096):
                shown += more
        except OSError:  # how Linux reports that the other side has closed
            pass
    os.close(screen)
    return process.returncode, shown.decode(errors="replace")


def test_the_readmes_commands_run_on_a_users_workbook_with_two_workers(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (800, 4)), columns=["cement", "water", "age", "sand"])
    rows.assign(strength=rows["cement"] / rows["water"]).to_excel(tmp_path / "measurements.xlsx", index=False)
    rows[:3].to_csv(tmp_path / "new.csv", index=False)
    rows[:20].assign(cost=rows["cement"] ** 2 + rows["sand"]).to_csv(tmp_path / "runs.csv", index=False)
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    quick = {"fit": "--jobs 2 --effort 0.4", "compare": "--jobs 2 --seeds 1 --max-time 0.1"}
    (tmp_path / "studies").mkdir()
    study = (Path(__file__).parents[1] / "studies/population.toml").read_text("utf-8")
    study = study.replace("seeds = 10", "seeds = 1").replace("evaluations = 4000", "evaluations = 100")
    (tmp_path / "studies/population.toml").write_text(study, "utf-8")
    screens = {}
    for line in re.findall(r"^    (?:.* && )?rbfga (.*)", readme, re.MULTILINE):
        words = shlex.split(line, comments=True)
        status, screens[words[0]] = typed(*words, *quick.get(words[0], "").split(), cwd=tmp_path)
        assert status == 0, screens[words[0]]
    assert "━" in screens["fit"] and "Memetic GA" in screens["compare"] and "lower_strength" in screens["predict"]
    assert {"model.json", "model-plots", "model.c", "page.html"} <= {path.name for path in tmp_path.iterdir()}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_a_fit_whose_terminal_has_closed_survives_a_signal(tmp_path, ending):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "rbfga", "fit", "sinc", "--max-time", "100", "--jobs", "1", "--no-bias"]
    checkpoint, model = tmp_path / "model.checkpoint.json", tmp_path / "model.json"
    usual = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may be running under nohup
    with subprocess.Popen(command, cwd=tmp_path, stdout=terminal, stderr=terminal) as process:
        signal.signal(signal.SIGHUP, usual)
        os.close(terminal)
        os.read(screen, 1)
        os.close(screen)
        wait_for(checkpoint.exists)
        process.send_signal(ending)
    killed = ending == signal.SIGKILL
    assert process.returncode == (-ending if killed else 130)
    assert (checkpoint.exists(), model.exists()) == (killed, not killed)
    left = checkpoint if killed else model
    assert (ModelFile.load(left).network.held_out_error is None) == killed
    status, shown = typed("fit", "sinc", "--resume", left, "--effort", 0.02, "--no-plots", cwd=tmp_path)
    assert status == 0, shown
    assert ModelFile.load(next(tmp_path.glob("*-resumed.json"))).settings["bias"] is False


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_no_worker_outlives_a_comparison(tmp_path, ending):
    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    command = [sys.executable, "-m", "rbfga", "compare", "sinc", "--jobs", "2", "--max-time", "100"]
    with psutil.Popen(command, cwd=tmp_path) as process:
        wait_for(lambda: any(tmp_path.glob("*/.runs/[!.]*.json")))
        children = process.children(recursive=True)
        process.send_signal(ending)
        assert process.wait() == (130 if ending == signal.SIGTERM else -ending)
    assert len(children) >= 2
    wait_for(lambda: all(map(is_gone, children)))
