"""One seed gives one model, wherever the work is done."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from distributed import Client
from fits import METHODS, classifier, regressor, table
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from rbfga import Search
from rbfga.core.work import Meter
from rbfga.parallel import sharing
from rbfga.parallel.cluster import active_client, on_cluster
from rbfga.parallel.workers import Workers, one_blas_thread
from rbfga.search.state import tuning

X, Y = table(noise=0.1)
POOLED, AVERAGED = Search(effort=0.03), Search(effort=0.06, islands=4)


def test_two_workers_give_the_same_model(monkeypatch):
    monkeypatch.setattr(tuning, "THREADED_ROWS", 0)
    cases = [
        (regressor(search=POOLED), Y),
        (regressor(search=AVERAGED), Y),
        (regressor(search=AVERAGED), table()[1]),  # noise-free, so the islands pool
        (regressor(method="ga", search=AVERAGED), Y),
        (classifier(search=AVERAGED), Y > 0),
    ]
    for model, y in cases:
        alone = model.fit(X, y).network_
        assert_array_equal(model.set_params(n_jobs=2).fit(X, y).network_.scores(X), alone.scores(X))


def test_fits_in_threads_do_not_disturb_each_other():
    def fitted(method):
        return regressor(method=method).fit(X, Y).predict(X)

    expected, pools = [fitted(method) for method in METHODS * 2], threadpool_info()
    with ThreadPoolExecutor(5) as threads:
        assert_array_equal(list(threads.map(fitted, METHODS * 2)), expected)
    assert threadpool_info() == pools


def test_any_thread_can_limit_blas_and_the_last_to_leave_lifts_it():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    before, first, second = counts(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as thread:
        first.__enter__()
        thread.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert thread.submit(counts).result() == {1}
        thread.submit(second.__exit__, None, None, None).result()
    assert counts() == before


def test_a_limit_that_another_thread_holds_is_overruled():
    def inside():
        with one_blas_thread():
            return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    inside()  # loads every BLAS
    with threadpool_limits(2), ThreadPoolExecutor(1) as thread:
        assert thread.submit(inside).result() == {1}


def test_a_callback_runs_in_the_callers_thread_and_may_hold_a_lock():
    lock, threads = threading.Lock(), set()
    search = Search(effort=0.05, callback=lambda _, lock=lock: threads.add(threading.current_thread()))
    regressor(search=search, n_jobs=2).fit(*table(500, noise=0.1))
    assert threads == {threading.current_thread()}


def test_an_error_in_one_worker_ends_the_others():
    meters = [Meter(), Meter()]

    def work(_, meter):
        if meter is meters[0]:
            raise ZeroDivisionError
        while not meter.late:
            time.sleep(0.001)

    with pytest.raises(ZeroDivisionError):
        Workers(None, 2).map(work, meters, meters)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("rbfga")]


INTERRUPTED_FIT = """
import os, signal, time
import numpy as np
from rbfga import RBFRegressor, Search

def interrupt(record):
    if record.generation == 3 and record.island == 0:
        os.killpg(0, signal.SIGINT)
        time.sleep(5)

X = np.random.default_rng(0).normal(size=(500, 2))
model = RBFRegressor(n_jobs=2, search=Search(generations=4, effort=0.02, callback=interrupt))
try:
    model.fit(X, np.sin(X[:, 0]))
except KeyboardInterrupt:
    print(model.stop_reason_)
"""


def test_ctrl_c_in_a_terminal_prints_no_traceback():
    def as_in_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", INTERRUPTED_FIT]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, preexec_fn=as_in_a_terminal)
    assert result.stdout == "Interrupted.\n"
    assert "Traceback" not in result.stderr


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and a function that starts a worker of one thread."""
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        Client(scheduler_file=str(file), set_as_default=False).close()
        yield json.loads(file.read_text())["address"], lambda: start("worker", "--nthreads", "1", "--no-nanny")


def test_a_dask_cluster_gives_the_same_model_even_if_a_worker_is_killed(cluster, monkeypatch):
    (address, start_worker), shipments, shelved = cluster, [], sharing.shelved
    monkeypatch.setattr(sharing, "shelved", lambda *arguments: shipments.append(1) or shelved(*arguments))
    expected = {method: regressor(method=method, search=AVERAGED).fit(X, Y).predict(X) for method in ("memetic", "ga")}
    first = start_worker()
    with on_cluster(address):
        client = active_client()
        for method, predictions in expected.items():
            before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
            assert_array_equal(regressor(method=method, search=AVERAGED).fit(X, Y).predict(X), predictions)
            assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= before + 4
        assert len(shipments) == 2

        def kill_the_first(truth, predicted, doomed=first.pid):
            if os.getpid() == doomed:
                os.kill(doomed, signal.SIGKILL)
            return abs(truth - predicted).mean()

        start_worker()
        client.wait_for_workers(2, timeout=60)
        model = regressor(search=Search(effort=0.06, islands=4, fitness=kill_the_first))
        survived = model.fit(X, Y).predict(X)
        assert first.wait(timeout=60) == -signal.SIGKILL
        plugins = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
        assert not [name for name in plugins if name.startswith("rbfga")]
    assert_array_equal(survived, model.fit(X, Y).predict(X))
