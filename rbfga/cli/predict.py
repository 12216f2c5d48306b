"""`rbfga predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rbfga.cli.console import note
from rbfga.cli.options import DataSource, FrontPoint, ModelPath, Reading, check_level
from rbfga.errors import InputError
from rbfga.files import check_writable

if TYPE_CHECKING:
    from rbfga.network.model import RBFNetwork


def predict(
    model: ModelPath,
    data: DataSource,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file.", show_default="standard output"),
    ] = None,
    std: Annotated[bool, Option("--std", help="Add the expected size of each error.")] = False,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add bounds that hold this share of new rows, such as 0.9.")
    ] = None,
    gradient: Annotated[bool, Option("--gradient", help="Add the derivative by each numeric input.")] = False,
    copy: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy a column of DATA, such as an id. Repeatable.")
    ] = None,
    centers: FrontPoint = None,
    *,
    reading: Reading,
) -> None:
    """Write a row of predictions for each row of DATA, marking rows far outside the training data."""
    import pandas as pd

    from rbfga.cli.data import copied, load_table, model_inputs
    from rbfga.network.storage import ModelFile
    from rbfga.tables import write_table

    saved = ModelFile.load(model)
    network = saved.with_centers(centers) if centers else saved.network
    if network.classes is not None and (std or interval is not None):
        raise InputError("A classifier gives probabilities, and no --std or --interval. Leave the option out.")
    check_level(interval)
    out = None if out == Path("-") else out
    if out:
        check_writable(out, model, data)

    table = load_table(data, reading, network.inputs, to_predict=True)
    copies = {column.name: copied(column) for column in table.find_all(copy or ())}
    X = model_inputs(table, network)
    for line in table.notes:
        note(line)
    if gaps := [f"{count:,} in {name!r}" for name, count in X.isna().sum().items() if count]:
        note(f"Missing cells, filled as in the fit: {', '.join(gaps)}")
    results = _results(network, X.to_numpy() if network.encoding.is_plain else X, std, interval, gradient)
    if clashes := copies.keys() & results.keys():
        raise InputError(f"Cannot --copy {clashes.pop()!r}: a column of the results has that name. Rename it.")
    write_table(pd.DataFrame(copies | results, copy=False), out)
    if "outside" in results and (count := results["outside"].sum()):
        note(f"{count:,} of {len(X):,} row(s) lie outside the training data. Trust them less.")
    if out:
        note(f"Wrote {out}")


def _results(network: "RBFNetwork", X: Any, std: bool, interval: float | None, gradient: bool) -> dict[str, Any]:
    """The output's columns, by name."""

    def named(prefix: str, values: Any, names: tuple[Any, ...] = network.targets) -> dict[str, Any]:
        return {f"{prefix}_{name}": column for name, column in zip(names, values.reshape(len(X), -1).T, strict=True)}

    if std:
        predicted, spread = network.predict(X, return_std=True)
        results = named("predicted", predicted) | named("std", spread)
    else:
        results = named("predicted", network.predict(X))
    outputs = list(network.targets)
    if network.classes is not None:
        probabilities = named("probability", network.predict_proba(X), network.classes)
        results |= probabilities
        outputs = list(probabilities)
    if interval is not None:
        lower, upper = network.predict_interval(X, interval)
        results |= named("lower", lower) | named("upper", upper)
    if gradient:
        slopes = network.gradient(X).reshape(len(X), len(outputs), -1)
        for row, output in enumerate(outputs):
            for position, column in enumerate(network.encoding.columns):
                if column.levels is None:
                    results[f"d({output})/d({column.name})"] = slopes[:, row, position]
    if network.coverage is not None:
        results["outside"] = network.outside(X)
    return results
