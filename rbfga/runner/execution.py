"""Running trials through joblib."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from rbfga.errors import InputError
from rbfga.files import PathLike, check_writable
from rbfga.parallel.cluster import active_client, on_cluster
from rbfga.parallel.orphans import end_with_parent
from rbfga.runner.log import Log
from rbfga.runner.measuring import Outcome, measure
from rbfga.runner.provenance import environment, fingerprint
from rbfga.runner.state import State
from rbfga.runner.trials import Case, Trial


class _Job(NamedTuple):
    key: str
    case: Case | tuple[str, str]  # on a cluster, its place on the workers' shelf
    estimator: Any
    seed: int
    keep_network: bool


def run_trials(
    trials: Iterable[Trial],
    state: PathLike | None = None,
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> Log:
    """Run every trial with each of its seeds, on one core a run.

    Each run is kept in the folder `state` as it ends, and is reused only with the same settings, data, source code,
    libraries and hardware. `scheduler` is a Dask scheduler's address. `progress` is told the share done, and a status.
    """
    trials = list(trials)
    _check(trials)
    kept = State(None if state is None else Path(state))
    if kept.folder is not None:
        kept.folder.mkdir(parents=True, exist_ok=True)
        check_writable(kept.folder / "run.json")
    keys = [
        [f"{digest}-{seed}" + "-kept" * _keeps(trial, seed) for seed in trial.seed_range]
        for trial, digest in zip(trials, map(fingerprint, trials), strict=True)
    ]
    runs = {
        key: (trial, seed)
        for trial, own in zip(trials, keys, strict=True)
        for seed, key in enumerate(own, trial.first_seed)
    }
    outcomes = {key: found for key, run in runs.items() if (found := kept.recall(key, _keeps(*run)))}
    # Seed by seed, so that a passing load on the machine falls on all methods alike.
    pending = {key: runs[key] for key in sorted(runs, key=lambda key: runs[key][1]) if key not in outcomes}
    reused, total, done = len(outcomes), sum(trial.run_seconds for trial, _ in pending.values()), 0.0
    if pending:
        with on_cluster(scheduler), closing(_perform_all(pending, n_jobs)) as finished:
            for key, outcome in finished:
                if outcome.environment["rbfga_source"] == environment()["rbfga_source"]:  # a worker's may differ
                    kept.keep(key, outcome)
                outcomes[key], done = outcome, done + pending[key][0].run_seconds
                if progress is not None:
                    progress(
                        done / total, f"{len(outcomes):,} of {len(runs):,} runs" + f", {reused:,} reused" * bool(reused)
                    )
    return Log.of(trials, [[outcomes[key] for key in own] for own in keys])


def _keeps(trial: Trial, seed: int) -> bool:
    return trial.keep_network and seed == trial.first_seed


def _check(trials: list[Trial]) -> None:
    if not trials:
        raise InputError("There is nothing to run. Give at least one Trial.")
    (problem, _, method), count = Counter((one.case.name, one.size, one.method) for one in trials).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} trials are called {method!r} on {problem!r}. Give them other names or sizes.")
    problem, count = Counter(name for name, _ in {(one.case.name, one.case.digest) for one in trials}).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} different cases are called {problem!r}. Give each its own name.")


def _perform_all(runs: dict[str, tuple[Trial, int]], n_jobs: int | None) -> Generator[tuple[str, Outcome], None, None]:
    cases = {trial.case.digest: trial.case for trial, _ in runs.values()}
    places: dict[str, Any] = cases
    backend: dict[str, Any] = {"initializer": end_with_parent, "initargs": (os.getpid(),)}
    with ExitStack() as stack:
        if (client := active_client()) is not None:
            from rbfga.parallel.sharing import RemoteBackend, shelved

            shelf = stack.enter_context(shelved(client, cases))
            places = {digest: (shelf, digest) for digest in cases}
            backend = {"backend": RemoteBackend(client=client), "pre_dispatch": "all"}  # late workers get work too
        jobs = (
            _Job(key, places[trial.case.digest], trial.estimator, seed, _keeps(trial, seed))
            for key, (trial, seed) in runs.items()
        )
        try:
            # Bound by `partial`, since Dask would scatter a large argument.
            yield from Parallel(n_jobs, batch_size=1, return_as="generator_unordered", **backend)(
                delayed(partial(_perform, job))() for job in jobs
            )
        except BrokenProcessPool as error:
            raise InputError(
                "A worker process died, most likely for lack of memory. Run again with fewer jobs or rows."
            ) from error


def _perform(job: _Job) -> tuple[str, Outcome]:
    case = job.case
    if not isinstance(case, Case):
        from rbfga.parallel.sharing import from_shelf

        case = from_shelf(*case)
    outcome = measure(case, job.estimator, job.seed, job.keep_network)
    outcome.environment = environment()
    return job.key, outcome
