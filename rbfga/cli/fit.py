"""`rbfga fit`."""

import re
import shlex
import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Exit, Option

from rbfga.cli.console import note, say
from rbfga.cli.figures import PlotFolder, Plotting, accuracy_figures, announce, identity, model_figures, retire_plots
from rbfga.cli.interrupts import INTERRUPTED, one_interrupt, uninterrupted
from rbfga.cli.options import Columns, DataSource, Reading
from rbfga.cli.outputs import Output
from rbfga.cli.privacy import warn_of_rows_in_model
from rbfga.cli.progress import showing_progress
from rbfga.cli.report import show_classes, show_errors, show_findings, show_front, show_relevance, show_suspects
from rbfga.cli.settings import Settings
from rbfga.errors import InputError
from rbfga.files import descriptor, is_stream
from rbfga.parallel.cluster import on_cluster

if TYPE_CHECKING:
    from rbfga.cli.checkpoints import Checkpoints
    from rbfga.network.storage import ModelFile
    from rbfga.tables import Dataset

TIME_FOLDS = 5


@one_interrupt()
def fit(
    context: Context,
    data: DataSource,
    out: Annotated[Path | None, Option(metavar="FILE", help="The model file.", show_default="model.json")] = None,
    resume: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Go on from this model, with its columns and its settings."),
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Hold out rows together that share this column's value.")
    ] = None,
    time_series: Annotated[
        bool, Option("--time-series", help="Rows are in time order: hold out only rows that come later.")
    ] = False,
    shuffle: Annotated[
        bool,
        Option("--shuffle", help="Hold out random rows, whatever is found or was done before."),
    ] = False,
    gradient: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Fit to these derivatives too, such as 'd*'. Repeatable.")
    ] = None,
    *,
    columns: Columns,
    settings: Settings,
    plotting: Plotting,
    reading: Reading,
) -> None:
    """Fit a network to DATA, save it, and report how far to trust it. Ctrl-C saves the best so far."""
    import pandas as pd

    from rbfga.cli.checkpoints import Checkpoints
    from rbfga.cli.data import load_dataset, named_gradients
    from rbfga.estimators.remembering import remembered
    from rbfga.network.storage import ModelFile

    if (ways := bool(groups) + time_series + shuffle) > 1:
        raise InputError("--groups, --time-series and --shuffle are ways to hold rows out. Give one of them.")
    earlier = ModelFile.load(resume) if resume else None
    if earlier and not ways:
        groups = _earlier_groups(earlier)
    default = resume.with_name(f"{resume.stem}-resumed.json") if resume else Path("model.json")
    output = Output.checked(out, default, data, resume or data)
    folder = plotting.folder(output.path, data, resume or data)
    dataset = load_dataset(
        data, columns, reading, groups, earlier.network if earlier else None, gradient or (), partial_rows=True
    )
    dataset = replace(dataset, gradients=named_gradients(dataset))

    model = _estimator(dataset, resume)
    model.set_params(**settings.parameters(model.get_params(deep=False)))
    if ways:
        model.set_params(cv=_time_splitter(dataset) if time_series else _shuffler(dataset) if shuffle else None)
    if groups and groups.isdigit() and groups not in dataset.columns:
        groups = dataset.columns[int(groups) - 1]  # another file may hold it at another position
    labels = None if dataset.groups is None else pd.Series(dataset.groups, name=groups)
    stored = remembered(model.get_params(deep=False), labels)
    checkpoints = Checkpoints(output.path, dataset.X, stored, getattr(model, "history_", None))

    before, started, interrupted = getattr(model, "network_", None), time.monotonic(), False
    try:
        _search(model, dataset, labels, settings.scheduler, checkpoints)
    except KeyboardInterrupt:
        interrupted = True
    if interrupted and getattr(model, "network_", None) is before:
        left = _how_to_resume(context.obj, checkpoints.path) if checkpoints.path else "Nothing was written."
        note(f"Interrupted before there was a new model. {left}")
        raise Exit(INTERRUPTED)
    with uninterrupted():
        _mark_failed(model, dataset)
        saved = _save(model, output)
        checkpoints.discard()
        if interrupted:
            note(
                f"Interrupted. Saved the best model so far to {output.path}. {_how_to_resume(context.obj, output.path)}"
            )
            raise Exit(INTERRUPTED)
        note(f"Fitted in {time.monotonic() - started:.1f} s. {_in_options(model.stop_reason_)}\nWrote {output.path}")
    with redirect_stdout(sys.stderr if descriptor(output.path) == 1 else sys.stdout):  # a model shares no stream
        _report(model, saved, dataset, folder)


def _earlier_groups(earlier: "ModelFile") -> str | None:
    if not earlier.settings:
        note("The model does not record its settings. Options that you do not give again take their defaults.")
    name = earlier.settings.get("groups")
    if name is None and {"groups", "cv"} & set(earlier.settings.get("not_saved", ())):
        raise InputError("The model had groups or splits of its own. Give --groups, --time-series or --shuffle.")
    if name is not None:
        note(f"As before, rows that share {name!r} are held out together.")
    return name


def _mark_failed(model: Any, dataset: "Dataset") -> None:
    from rbfga.estimators.next_runs import look_failed

    if (
        dataset.task == "regression"
        and dataset.failed is not None
        and look_failed(model.network_, dataset.X, dataset.failed)
    ):
        model.mark_failed(dataset.failed)
        note(
            f"The {len(dataset.failed):,} row(s) without a target count as failed runs. Their region is marked outside."
        )


def _save(model: Any, output: Output) -> "ModelFile":
    saved = model.model_file()
    with output.writing() as temporary:
        saved.save(temporary)
    retire_plots(output.path, saved.network)
    warn_of_rows_in_model(output.path, saved)
    return saved


def _how_to_resume(arguments: list[str], model: Path) -> str:
    """The command as it was typed, but starting from `model`, and so not writing over it."""
    if is_stream(model):
        return ""
    kept, words = [], iter(arguments[arguments.index("fit") + 1 :])
    for word in words:
        if word in ("--out", "--resume"):
            next(words, None)
        elif not word.startswith(("--out=", "--resume=")):
            kept.append(word)
    return f"To go on from it:\n  {shlex.join(['rbfga', 'fit', '--resume', str(model), *kept])}"


def _in_options(reason: str) -> str:
    """The estimator's reason for stopping, without advice that only Python can follow."""
    reason = reason.replace("Search(effort=...)", "--effort").replace("max_time", "--max-time")
    return re.sub(r"; Search\(.*", ".", reason)


def _estimator(dataset: "Dataset", resume: Path | None) -> Any:
    from rbfga import RBFClassifier, RBFRegressor

    kind = RBFClassifier if dataset.task == "classification" else RBFRegressor
    return kind.load(resume).set_params(warm_start=True) if resume else kind()


def _time_splitter(dataset: "Dataset") -> Any:
    from sklearn.model_selection import TimeSeriesSplit

    if len(dataset.X) < 2 * (TIME_FOLDS + 1):
        raise InputError(f"--time-series needs {2 * (TIME_FOLDS + 1)} rows or more. Add rows, or leave it out.")
    return TimeSeriesSplit(TIME_FOLDS)


def _shuffler(dataset: "Dataset") -> Any:
    from sklearn.model_selection import KFold

    from rbfga.search.state.tuning import FEWEST_ROWS, FOLDS

    return KFold(FOLDS, shuffle=True, random_state=0) if len(dataset.X) >= FEWEST_ROWS else None


def _search(model: Any, dataset: "Dataset", groups: Any, scheduler: str | None, checkpoints: "Checkpoints") -> None:
    with on_cluster(scheduler), showing_progress("Fitting") as update, checkpoints.running():

        def show(record: Any) -> None:
            checkpoints.record(record)
            update(record.progress, f"{record.phase}: {record.units} units, training RMSE {record.train_rmse:.4g}")

        model.set_params(search=replace(model.search, callback=show))
        model.fit(dataset.X, dataset.y, groups=groups, gradients=dataset.gradients)


def _report(model: Any, saved: "ModelFile", dataset: "Dataset", folder: PlotFolder | None) -> None:
    import numpy as np

    from rbfga.cli.baselines import LINEAR, baseline_errors

    saved = replace(saved, front=tuple(model.front_["network"]))
    written = []
    splitter, suspects = model.cv if hasattr(model.cv, "split") else None, model.suspect_rows_
    baselines = baseline_errors(dataset, saved.network, splitter, model.groups_, suspects)
    if folder:  # before the tables, so that a closed pipe costs no plot
        y = dataset.y.to_numpy()
        held, kept = model.held_out_rows_, np.delete(np.arange(len(y)), suspects)
        accuracy = accuracy_figures(saved.network, y[held], model.held_out_predictions_, held_out=held)
        figures = chain(accuracy, model_figures(saved, dataset.X.iloc[kept], y[kept], baselines.get(LINEAR)))
        written = folder.write(figures, identity(saved.network))
    say()
    show_findings(model.plan_.reasons)
    show_suspects(*((suspects + 1, "row(s)") if dataset.lines is None else (dataset.lines[suspects], "line(s)")))
    show_errors(saved.network, baselines)
    if saved.network.classes is not None:
        say()
        show_classes(model.held_out_log_loss_, model.held_out_recall_)
    say()
    show_front(saved)
    if len(saved.network.relevance) > 1:
        say()
        show_relevance(saved.network)
    say()
    announce(written)
