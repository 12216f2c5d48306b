"""`rbfga fit`."""

import re
import time
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from rbfga.cli.console import note, say
from rbfga.cli.figures import PlotFolder, Plotting, accuracy_figures, announce, model_figures
from rbfga.cli.interrupts import INTERRUPTED, one_interrupt
from rbfga.cli.options import Columns, DataSource, Reading
from rbfga.cli.progress import showing_progress
from rbfga.cli.report import show_errors, show_front, show_relevance
from rbfga.cli.settings import Settings
from rbfga.cluster import on_cluster
from rbfga.errors import InputError
from rbfga.files import check_writable

if TYPE_CHECKING:
    from rbfga.tables import Dataset

TIME_FOLDS = 5


def fit(
    data: DataSource,
    out: Annotated[Path | None, Option(metavar="FILE", help="The model file.", show_default="model.json")] = None,
    resume: Annotated[
        Path | None, Option(metavar="MODEL", help="Go on from this model, with its columns. It is left as it is.")
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Hold out rows together that share this column's value.")
    ] = None,
    time_series: Annotated[
        bool, Option("--time-series", help="Rows are in time order: hold out only rows that come later.")
    ] = False,
    *,
    columns: Columns,
    settings: Settings,
    plotting: Plotting,
    reading: Reading,
) -> None:
    """Fit a network to DATA, save it, and report how far to trust it. Ctrl-C saves the best so far."""
    from rbfga.cli.data import load_dataset
    from rbfga.network.model import RBFNetwork

    if groups and time_series:
        raise InputError("--groups and --time-series are two ways to hold rows out. Give one of them.")
    parameters = settings.parameters()
    earlier = RBFNetwork.load(resume) if resume else None
    out = out or (resume.with_stem(f"{resume.stem}-resumed") if resume else Path("model.json"))
    check_writable(out, data, resume or data)
    folder = plotting.folder(out, data, resume or data)
    dataset = load_dataset(data, columns, reading, groups, earlier)

    model = _estimator(dataset, resume).set_params(**parameters, cv=_time_splitter(dataset) if time_series else None)
    before, started = getattr(model, "network_", None), time.monotonic()
    with one_interrupt():
        try:
            _search(model, dataset, settings)
            model.save(out)
        except KeyboardInterrupt:
            if getattr(model, "network_", None) is before:
                note("Interrupted before there was a new network. Nothing was written.")
            else:
                model.save(out)
                note(f"Interrupted. Saved the best model so far to {out}. To go on from it, add: --resume {out}")
            raise Exit(INTERRUPTED) from None
    note(f"Fitted in {time.monotonic() - started:.1f} s. {_in_options(model.stop_reason_)}\nWrote {out}")
    _report(model, dataset, folder)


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


def _search(model: Any, dataset: "Dataset", settings: Settings) -> None:
    from rbfga import Search

    with on_cluster(settings.scheduler), showing_progress("Fitting") as update:

        def show(record: Any) -> None:
            update(record.progress, f"{record.phase}: {record.units} units, training RMSE {record.train_rmse:.4g}")

        model.set_params(search=Search(effort=settings.effort, callback=show))
        model.fit(dataset.X, dataset.y, groups=dataset.groups)


def _report(model: Any, dataset: "Dataset", folder: PlotFolder | None) -> None:
    from rbfga.cli.baselines import LINEAR, baseline_errors
    from rbfga.network.storage import ModelFile

    saved = ModelFile(model.network_, tuple(model.front_["network"]), model.history_.to_dict("list"))
    written = []
    baselines = baseline_errors(dataset, saved.network, model.cv)
    if folder:  # before the tables, so that a closed pipe costs no plot
        y = dataset.y.to_numpy()
        accuracy = accuracy_figures(saved.network, y[model.held_out_rows_], model.held_out_predictions_, held_out=True)
        written = folder.write(chain(accuracy, model_figures(saved, dataset.X, y, baselines.get(LINEAR))))
    say()
    show_errors(saved.network, baselines)
    say()
    show_front(saved)
    if len(saved.network.relevance) > 1:
        say()
        show_relevance(saved.network)
    say()
    announce(written)
