"""`python -m experiments NAME|all`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from joblib import effective_n_jobs
from typer import Argument, Option

from experiments import ablation, bases, few_runs, ga_vs_kmeans, gradients, initialisation, mlp, optimisers, peers, size
from experiments.launching import launch
from experiments.page import publish
from experiments.scope import Scope, load_tables
from rbfga import InputError, Log, run_trials
from rbfga.cli.console import note
from rbfga.cli.options import Jobs, Scheduler, workers
from rbfga.cli.progress import showing_progress

EXPERIMENTS: dict[str, Any] = {
    "ga-vs-kmeans": ga_vs_kmeans,
    "initialisation": initialisation,
    "optimisers": optimisers,
    "size": size,
    "mlp": mlp,
    "bases": bases,
    "ablation": ablation,
    "peers": peers,
    "few-runs": few_runs,
    "gradients": gradients,
}
ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "results"
KEPT_GENERATIONS = 6  # a run, unless the experiment draws convergence and asks for more


def run(
    name: Annotated[str, Argument(metavar="NAME", help=f"all, or one of: {', '.join(EXPERIMENTS)}.")],
    quick: Annotated[bool, Option("--quick", help="A tiny grid, to see that everything runs.")] = False,
    out: Annotated[Path | None, Option(metavar="FOLDER", show_default="results, or quick-results")] = None,
    data: Annotated[list[Path] | None, Option(metavar="PATH", help="A table, or a folder of them. Repeatable.")] = None,
    classes: Annotated[list[Path] | None, Option(metavar="PATH", help="As --data, with labels for targets.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    estimate: Annotated[bool, Option("--estimate", help="Only say how long the run would take.")] = False,
    redraw: Annotated[bool, Option("--redraw", help="Only remake tables and figures from the logs.")] = False,
) -> None:
    """Run experiments, and write their logs, tables and figures. A stopped run goes on where it was."""
    if name != "all" and name not in EXPERIMENTS:
        raise InputError(f"There is no experiment {name!r}. Use all, or one of: {', '.join(EXPERIMENTS)}.")
    chosen = EXPERIMENTS if name == "all" else {name: EXPERIMENTS[name]}
    out = out or (ROOT / "quick-results" if quick else RESULTS)
    published = out.resolve().is_relative_to(RESULTS)
    if quick and published:
        raise InputError("A quick run does not belong in results/. Choose another --out.")
    if redraw:
        for own in chosen:
            _publish(own, out)
        return

    scope, n_jobs = Scope(quick, load_tables(data or [], classes or [], quick)), workers(jobs, scheduler)
    plans = {own: experiment.trials(scope) for own, experiment in chosen.items()}
    costs = {own: sum(trial.seeds * trial.run_seconds for trial in trials) / 60 for own, trials in plans.items()}
    for own, trials in plans.items():
        note(f"{own:15} {sum(trial.seeds for trial in trials):6,} runs {costs[own]:6.1f} core-minutes")
    cores = 1 if scheduler else effective_n_jobs(n_jobs)
    note(f"About {sum(costs.values()) / cores:.1f} minutes on {cores} core(s), less what is reused.")
    if estimate:
        return

    files = [file for path in (data or []) + (classes or []) for file in (path.iterdir() if path.is_dir() else [path])]
    for own in plans:
        Log.prepare(out / own, *files)
    failed = 0
    for own, trials in plans.items():
        with showing_progress(own) as update:
            state = (ROOT if published else out) / ".runs"
            log = run_trials(trials, state, n_jobs=n_jobs, scheduler=scheduler, progress=update)
        groups = {
            group: used
            for group, cases in scope.tables.items()
            if (used := [case.name for case in cases if any(trial.case is case for trial in trials)])
        }
        notes = {"command": _command(own, quick, groups, data, classes), "groups": groups}
        log = replace(log, notes=notes).thinned(getattr(chosen[own], "KEPT_GENERATIONS", KEPT_GENERATIONS))
        log.save(out / own)
        _publish(own, out)
        failed += len(log.failures)
    if failed:
        raise InputError(f"{failed} run(s) failed. {out / 'README.md'} lists them; the same command tries them again.")


def _command(name: str, quick: bool, groups: dict[str, list[str]], *paths: list[Path] | None) -> str:
    """The command as a reader would type it, with the tables that it used under data/, as in docs/data.md."""
    words = ["python", "-m", "experiments", name, *["--quick"] * quick]
    for option, given in zip(("--data", "--classes"), paths, strict=True):
        for path in (path.absolute() for path in given or []):
            if path.is_dir() and path.name in groups:
                words += [option, f"data/{path.name}"]
            elif path.is_file() and path.stem in groups.get(path.parent.name, ()):
                words += [option, f"data/{path.parent.name}/{path.name}"]
    return " ".join(shlex.join(words).split())


def _publish(name: str, out: Path) -> None:
    experiment, log = EXPERIMENTS[name], Log.load(out / name)
    summary = log.summary(experiment.REFERENCE)
    publish(out, name, experiment.QUESTION, log, summary, experiment.report(log, summary))
    note(f"Wrote {out / name} and its section of {out / 'README.md'}")


def main(arguments: list[str] | None = None) -> None:
    launch(run, "experiments", arguments)


if __name__ == "__main__":
    main()
