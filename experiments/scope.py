"""What the command line asks of an experiment: how much to run, and on which tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from rbfga import Case, InputError, Trial, load_problem
from rbfga.search.state.tuning import WORK
from rbfga.study import Study
from rbfga.tables import read_table, select

Item = TypeVar("Item")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".xlsx", ".parquet")
QUICK_ROWS = 200
QUICK_BUDGETS = {"max_time": 0.05, "search.evaluations": 200}
STUDIES = Path(__file__).resolve().parents[1] / "studies"


@dataclass(frozen=True)
class Scope:
    """`tables` holds the user's cases, by the folder that they came from."""

    quick: bool = False
    tables: dict[str, list[Case]] = field(default_factory=dict)

    def seeds(self, count: int = 6) -> int:
        return min(count, 2) if self.quick else count

    def seconds(self, budget: float) -> float:
        return min(budget, 0.1) if self.quick else budget

    @property
    def effort(self) -> float:
        return 0.05 if self.quick else 1.0

    def default_seconds(self, case: Case) -> float:
        """A guess at a fit on the default work budget."""
        return self.effort * float(np.interp(case.training_rows, list(WORK), list(WORK.values())))

    def study(self, name: str, expected_seconds: float | None = None) -> list[Trial]:
        """The trials of a file in studies/."""
        study = Study.load(STUDIES / f"{name}.toml")
        small = {key: value for key, value in QUICK_BUDGETS.items() if self.quick and key in study.shared}
        study = replace(
            study, problems=self.some(study.problems), seeds=self.seeds(study.seeds), shared=study.shared | small
        )
        return [
            replace(trial, expected_seconds=0.02 if trial.estimator.method == "two-stage" else expected_seconds)
            for trial in study.trials()
        ]

    def some(self, items: Sequence[Item], quick: int = 1) -> list[Item]:
        """All the items, or for a quick run the first few."""
        return list(items[:quick] if self.quick else items)

    def cases(self, *names: str) -> list[Case]:
        return [Case.of(load_problem(name)) for name in self.some(names)]


def load_tables(data: Sequence[Path], classes: Sequence[Path], quick: bool) -> dict[str, list[Case]]:
    """Files, or the files of folders. The last column is the target; for `classes` it holds labels."""
    groups: dict[str, list[Case]] = {}
    for path, task in [*((path, "auto") for path in data), *((path, "classification") for path in classes)]:
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no table. Their names end in one of {', '.join(SUFFIXES)}.")
        for file in files:
            case = _case(file, task)
            groups.setdefault(file.absolute().parent.name, []).append(shortened(case) if quick else case)
    return groups


def _case(file: Path, task: str) -> Case:
    dataset = select(read_table(file), task=task)
    plain = all(dataset.X.dtypes == np.float64) and dataset.X.notna().all(axis=None)
    X = np.ascontiguousarray(dataset.X) if plain else dataset.X
    return Case(file.stem, X, dataset.y.to_numpy(), dataset.task == "classification")


def shortened(case: Case) -> Case:
    """A random few of the rows, for a quick run."""
    rows = np.random.default_rng(0).permutation(len(case.X))[:QUICK_ROWS]
    return replace(case, X=case.X.take(rows, axis=0), y=case.y[rows], test_rows=None)
