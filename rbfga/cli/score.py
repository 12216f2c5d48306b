"""`rbfga score`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rbfga.cli.console import note, say, show_table
from rbfga.cli.options import DataSource, FrontPoint, ModelPath, Reading, check_level
from rbfga.cli.report import error_text

if TYPE_CHECKING:
    from rbfga.network.model import RBFNetwork


def score(
    model: ModelPath,
    data: DataSource,
    interval: Annotated[float, Option(metavar="LEVEL", help="The share of rows that intervals should hold.")] = 0.9,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of a table.")] = False,
    centers: FrontPoint = None,
    *,
    reading: Reading,
) -> None:
    """Measure a model's error, and its intervals' coverage, on rows that it was not fitted to."""
    from rbfga.cli.data import load_examples
    from rbfga.network.scoring import scores
    from rbfga.network.storage import ModelFile
    from rbfga.tables.selection import listing

    check_level(interval)
    saved = ModelFile.load(model)
    network = saved.with_centers(centers) if centers else saved.network
    found = scores(network, *load_examples(data, reading, network, to_test=True, some_targets=True), interval)
    if unscored := [name for name, one in found["targets"].items() if not one["rows"]]:
        note(f"Not scored, as {data} has no values for them: {listing(list(map(repr, unscored)))}.")
        found["targets"] = {name: one for name, one in found["targets"].items() if one["rows"]}
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        (_show_targets if network.classes is None else _show_classes)(network, found)
    if found["outside"]:
        note(f"{found['outside']:,} of {found['rows']:,} row(s) lie outside the training data. They count too.")


def _shown(value: float | None, form: str) -> str:
    return "n/a" if value is None else format(value, form)


def _show_targets(network: "RBFNetwork", found: dict[str, Any]) -> None:
    rows = [
        (
            name,
            f"{one['rows']:,}",
            *(error_text(network, one[key]) for key in ("rmse", "stated_error", "largest_error")),
            _shown(one["r2"], ".4f"),
            _shown(one["coverage"], ".1%"),
        )
        for name, one in found["targets"].items()
    ]
    headings = ["Target", "Rows", "RMSE", "Stated", "Largest", "R2", f"In {100 * found['level']:g}% interval"]
    show_table(headings, rows, left=[0])


def _show_classes(network: "RBFNetwork", found: dict[str, Any]) -> None:
    [(name, one)] = found["targets"].items()
    errors = (error_text(network, one[key]) for key in ("misclassified", "stated_error"))
    row = (name, f"{one['rows']:,}", *errors, _shown(one["log_loss"], ".4f"))
    show_table(["Target", "Rows", "Misclassified", "Stated", "Log loss"], [row], left=[0])
    say()
    rows = [(label, f"{own['rows']:,}", _shown(own["recall"], ".1%")) for label, own in one["classes"].items()]
    show_table(["Class", "Rows", "Recall"], rows, left=[0])
    if one["unknown"]:
        note(f"{one['unknown']:,} row(s) have a class that the model lacks: misclassified, and not in the log loss.")
