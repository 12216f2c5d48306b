"""`python -m experiments.benchmarks NAME|all`."""

import shlex
from importlib import import_module
from pathlib import Path
from typing import Annotated

import pandas as pd
from threadpoolctl import threadpool_limits
from typer import Argument, Option

from experiments.__main__ import RESULTS, ROOT
from experiments.benchmarks.figures import Figure
from experiments.launching import launch
from experiments.page import with_block
from experiments.scope import Scope, load_tables
from rbfga import InputError
from rbfga.cli.console import note
from rbfga.files import check_writable, replacing
from rbfga.runner.provenance import environment
from rbfga.study.markup import markdown, number

BENCHMARKS = (
    "evaluation",
    "prediction",
    "direct",
    "commands",
    "workers",
    "scale",
    "limits",
    "trust",
    "kriging",
    "optimising",
    "exploring",
)
HEAD = """# Speed, scale and trust

Each section is written by the command that it names. Both sides of a ratio are measured in the same run. Times are the
best of several, with one BLAS thread, unless the section says otherwise. Run them on an idle machine.
"""


def run(
    name: Annotated[str, Argument(metavar="NAME", help=f"all, or one of: {', '.join(BENCHMARKS)}.")],
    quick: Annotated[bool, Option("--quick", help="Tiny sizes, to see that everything runs.")] = False,
    out: Annotated[Path | None, Option(metavar="FOLDER", show_default="results, or quick-results")] = None,
    data: Annotated[list[Path] | None, Option(metavar="PATH", help="Tables for trust, with the target last.")] = None,
) -> None:
    """Measure each figure, print it beside its target, and update its section of speed.md."""
    if name != "all" and name not in BENCHMARKS:
        raise InputError(f"There is no benchmark {name!r}. Use all, or one of: {', '.join(BENCHMARKS)}.")
    out = out or (ROOT / "quick-results" if quick else RESULTS)
    if quick and out.resolve().is_relative_to(RESULTS):
        raise InputError("A quick run does not belong in results/. Choose another --out.")
    try:
        chosen = {own: import_module(f"experiments.benchmarks.{own}") for own in BENCHMARKS if name in (own, "all")}
    except ModuleNotFoundError as error:
        raise InputError(f"The benchmarks need {error.name}. Install it with: pip install '.[peers]'") from error
    scope, page = Scope(quick, load_tables(data or [], [], quick)), out / "speed.md"
    out.mkdir(parents=True, exist_ok=True)
    check_writable(page)
    for own in chosen:
        _updated(page, own, "")  # finds damaged markers before the long work

    for own, benchmark in chosen.items():
        note(benchmark.TITLE)
        figures = []
        with threadpool_limits(1):
            for figure in benchmark.measure(scope):
                note(f"{_value(figure):>10} {figure.target:16} {figure.verdict:6} {figure.name}  {figure.detail}")
                figures.append(figure)
        options = ["--quick"] * quick + [
            word for path in data or [] for word in ("--data", path.name) if own == "trust"
        ]
        command = " ".join(shlex.join(["python", "-m", "experiments.benchmarks", own, *options]).split())
        parts = f"## {benchmark.TITLE}", benchmark.SETUP, _table(figures), _machine(), f"    {command}"
        text = _updated(page, own, "\n\n".join(parts))
        with replacing(page) as temporary:
            temporary.write_text(text, "utf-8")
    note(f"Wrote {page}")


def _updated(page: Path, name: str, block: str) -> str:
    return with_block(page.read_text("utf-8") if page.exists() else HEAD, name, block)


def _value(figure: Figure) -> str:
    return str(figure.value) if isinstance(figure.value, int) else number(figure.value)


def _table(figures: list[Figure]) -> str:
    rows = [(figure.name, _value(figure), figure.target, figure.verdict, figure.detail) for figure in figures]
    return markdown(pd.DataFrame(rows, columns=["figure", "measured", "target", "verdict", "from"]))


def _machine() -> str:
    place = environment()
    versions = ", ".join(f"{library} {version}" for library, version in place["versions"].items())
    return f"{place['processor']}, {place['cores']} cores, {place['system']}; {versions}."


def main(arguments: list[str] | None = None) -> None:
    launch(run, "experiments.benchmarks", arguments)


if __name__ == "__main__":
    main()
