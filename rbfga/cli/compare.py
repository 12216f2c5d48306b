"""`rbfga compare`."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rbfga import limits
from rbfga.cli.console import note, say, show_table
from rbfga.cli.figures import ImageFormat, NamedFigures, PlotFolder, announce, identity
from rbfga.cli.interrupts import one_interrupt
from rbfga.cli.options import Columns, DataSource, Jobs, Reading, Scheduler, Seed, workers
from rbfga.cli.outputs import check_ours
from rbfga.cli.privacy import warn_of_rows
from rbfga.cli.trials import refuse_failures, run_showing_progress
from rbfga.errors import InputError
from rbfga.files import check_writable

if TYPE_CHECKING:
    from rbfga.runner import Case, Log

BASELINE = "k-means"
METHODS: dict[str, dict[str, Any]] = {
    BASELINE: {"method": "two-stage"},
    "GA, random start": {"method": "ga", "init": "random"},
    "GA, k-means start": {"method": "ga"},
    "Memetic GA, spherical": {"method": "memetic", "basis": "gaussian", "radii": "spherical"},
    "Gradient restarts": {"method": "memetic", "search__without": ["inheritance"]},
    "Memetic GA": {"method": "memetic"},
}
GAINS = {  # a method, and its rival that lacks only that
    "Moving centres": ("GA, k-means start", BASELINE),
    "Gradients": ("Memetic GA, spherical", "GA, k-means start"),
    "Free shapes": ("Memetic GA", "Memetic GA, spherical"),
    "Evolution": ("Memetic GA", "Gradient restarts"),
}
UNITS = 16


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Every search (by default, its own)")


@dataclass(frozen=True)
class Breeding:
    population: Annotated[int | None, _option("N", "Networks in a population.")] = None
    generations: Annotated[int | None, _option("N", "Stop after this many, or at --max-time.")] = None
    crossover_rate: Annotated[float | None, _option("RATE", "The chance that a child is crossed.")] = None
    mutation_rate: Annotated[float | None, _option("RATE", "The chance that a child is mutated.")] = None


@one_interrupt()
def compare(
    data: DataSource,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where the log and plots go.", show_default="compare-DATA")
    ] = None,
    centers: Annotated[
        int | None,
        Option(metavar="K", min=1, max=limits.UNITS, help="Units.", show_default=f"the problem's, or {UNITS}"),
    ] = None,
    max_time: Annotated[float, Option(metavar="SECONDS", help="The time for each fit.")] = 0.9,
    seeds: Annotated[int, Option(metavar="N", min=1, help="How many fits each method gets.")] = 10,
    seed: Seed = 0,
    time_series: Annotated[
        bool, Option("--time-series", help="Rows are in time order: test on the last fifth.")
    ] = False,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Test on rows together that share this column's value.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    image_format: ImageFormat = "png",
    *,
    breeding: Breeding,
    columns: Columns,
    reading: Reading,
) -> None:
    """Compare k-means, the classic GA, gradient restarts and the memetic GA on DATA, at equal size and time."""
    from rbfga import RBFClassifier, RBFRegressor, Search
    from rbfga.runner import Log, Trial
    from rbfga.search.state.settings import check_positive
    from rbfga.tables import write_table

    check_positive("--max-time", max_time)
    n_jobs, search = workers(jobs, scheduler), Search(**asdict(breeding))
    case, usual_units = _case(data, columns, reading, time_series, groups)
    folder = PlotFolder.checked(out, Path(data), image_format, default=Path(f"compare-{case.name}"))
    Log.prepare(folder.path, data)
    check_writable(summary_file := folder.path / "summary.csv", data)
    if out is None:
        for file in summary_file, *(folder.path / f"network-{position}.json" for position in range(len(METHODS))):
            check_ours(file)

    units, kind = centers or usual_units, RBFClassifier if case.classes else RBFRegressor
    trials = [
        Trial(case, name, model, seeds, units, keep_network=True, first_seed=seed)
        for name, settings in METHODS.items()
        for model in [kind(units, max_time=max_time, search=search).set_params(**settings)]
    ]
    trials[0] = replace(trials[0], expected_seconds=0.05 * max_time)
    note(f"{len(trials)} methods, {seeds} seed(s), {units} units, at most {max_time:g} s a fit.")
    log = run_showing_progress(trials, folder.path, n_jobs, scheduler)
    log.save(folder.path)
    write_table(log.summary(BASELINE), summary_file)
    split = case.split(seed)
    # Before the table, so that a closed pipe costs no plot.
    written = folder.write(log_figures(log, split.X, split.y), _identity(log))
    _show(log)
    note(f"Wrote the log and summary.csv to {folder.path}")
    announce(written)
    warn_of_rows(folder.path, log.networks.values(), "To keep rows private, share only its CSVs and convergence plot.")
    refuse_failures(log)


def _case(
    data: str, columns: Columns, reading: Reading, time_series: bool, groups: str | None = None
) -> tuple["Case", int]:
    """The rows, and a number of units that suits them."""
    import pandas as pd

    from rbfga.cli.data import builtin_problem, load_dataset
    from rbfga.runner import Case

    if groups and time_series:
        raise InputError("--groups and --time-series are ways to choose the test rows. Give one of them.")
    problem = builtin_problem(data)
    if problem is not None and not groups and columns == Columns():
        note(
            f"{problem.name}: {problem.description}. {len(problem.y):,} training and {len(problem.y_test):,} test rows."
        )
        case = Case.of(problem)
        X, y = pd.DataFrame(case.X, columns=problem.input_names), pd.Series(case.y, name=problem.target_name)
        return replace(case, X=X, y=y), problem.units
    dataset = load_dataset(data, columns, reading, groups)
    test_rows = len(dataset.X) // 5 if time_series else None
    case = Case(Path(data).stem, dataset.X, dataset.y, dataset.task == "classification", test_rows, dataset.groups)
    note(
        "The last fifth of the rows is tested on."
        if time_series
        else f"Each seed tests on another fifth of the {'groups' if groups else 'rows'}."
    )
    wanted = max(UNITS, 2 * dataset.y.nunique()) if case.classes else UNITS
    return case, max(1, min(wanted, case.training_rows // 5))


def log_figures(log: "Log", X: Any = None, y: Any = None) -> NamedFigures:
    """The convergence of a log's first problems, and the networks that it kept, with X and y if given."""
    from rbfga.plots import can_draw_fit, fit_figure
    from rbfga.plots.comparison import curves_figure

    shown = list(dict.fromkeys(zip(log.runs["problem"], log.runs["size"], strict=True)))[:12]
    yield "convergence", curves_figure(log, shown, ("seconds", "evaluations") if len(shown) == 1 else ("seconds",))
    networks = {log.settings["trials"][position]["method"]: network for position, network in log.networks.items()}
    if networks and len(log.settings["problems"]) == 1 and all(map(can_draw_fit, networks.values())):
        yield "fit", fit_figure(networks, X, y)


def _identity(log: "Log") -> str:
    return identity(log.runs[["test_error", "seconds"]].to_csv(float_format="%.6g"))


def redraw(folder: Path, data: str | None, reading: Reading, out: Path | None, image_format: str) -> None:
    """`rbfga plot` for the folder that a comparison wrote."""
    from rbfga.cli.data import load_examples
    from rbfga.runner import Log

    log = Log.load(folder)
    plots = PlotFolder.checked(out, folder / "settings.json", image_format, data or folder, default=folder)
    rows = load_examples(data, reading, next(iter(log.networks.values()))) if data and log.networks else ()
    announce(plots.write(log_figures(log, *rows), _identity(log)))


def _show(log: "Log") -> None:
    (problem,) = log.settings["problems"].values()

    def text(value: float, form: str) -> str:
        return format(value, form) if math.isfinite(value) else "-"

    def error(value: float) -> str:
        return text(value, ".1%" if problem["classes"] else ",.0f" if 100 <= value < 1e7 else "#.3g").replace(
            "e-0", "e-"
        )

    summary = log.summary(BASELINE)
    costs = [
        (
            row.method,
            error(row.test_error),
            f"{error(row.low)}..{error(row.high)}",
            text(row.units, ",.0f"),
            text(row.parameters, ",.0f"),
            text(row.seconds, ".2f"),
        )
        for row in summary.itertuples()
    ]
    tests = [
        (row.method, text(row.ratio, "#.3g"), f"{row.effect:+.2f}", f"{row.p:.2g}", text(row.evaluations, ",.0f"))
        for row in summary[1:].itertuples()
    ]
    say()
    measure = "Test error" if problem["classes"] else "Test RMSE"
    show_table(["Method", measure, "Spread", "Units", "Parameters", "Seconds"], costs, left=[0])
    say()
    show_table([f"Against {BASELINE}", "Error ratio", "Effect", "p", "Evaluations"], tests, left=[0])
    gains = [
        (gain, f"{method} / {rival}", text(row["ratio"], "#.3g"), f"{row['p']:.2g}")
        for gain, (method, rival) in GAINS.items()
        for row in [log.summary(rival).set_index("method").loc[method]]
    ]
    say()
    show_table(["What it buys", "Errors compared", "Ratio", "p"], gains, left=[0, 1])
    seeds = summary["seeds"][0]
    say(
        f"\nMedians of {seeds} seed(s). The spread is {'their range' if seeds < 6 else 'a 95% interval of the median'}."
    )
    say("p: Wilcoxon's paired test, uncorrected. Effect: +1 if always better, -1 if always worse.\n")
