"""The study file."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbfga.errors import InputError
from rbfga.files import PathLike
from rbfga.runner import Trial
from rbfga.search.state.settings import check_count
from rbfga.study.cases import Entry, load_entry
from rbfga.study.keys import checked
from rbfga.study.methods import BUDGETS, estimator, flattened, variants

KEYS = ("title", "problems", "seeds", "reference", "budget", "shared", "methods")


@dataclass(frozen=True)
class Study:
    """`shared` and each of `methods` hold settings by their keys in the file, such as "search.population"."""

    title: str
    problems: list[Entry]
    methods: dict[str, dict[str, Any]]
    shared: dict[str, Any]  # with the budget
    seeds: int = 10
    reference: str | None = None

    @classmethod
    def load(cls, path: PathLike) -> "Study":
        path = Path(path)
        try:
            given = checked(tomllib.loads(path.read_text("utf-8-sig")), KEYS, str(path))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error
        problems, methods = given.get("problems"), given.get("methods")
        if not isinstance(problems, list) or not problems:
            raise InputError(f'{path} needs a list of problems above its first table, such as problems = ["sinc"].')
        if not isinstance(methods, dict) or not methods:
            raise InputError(f"{path} needs a table for each method, such as [methods.ga].")
        check_count("seeds", seeds := given.get("seeds", cls.seeds), 1, 100_000)
        budget = checked(given.get("budget", {}), BUDGETS, "[budget]")
        return cls(
            str(given.get("title", path.stem)),
            [load_entry(entry, path.parent) for entry in problems],
            {name: flattened(table, f"[methods.{name}]") for name, table in methods.items()},
            flattened(given.get("shared", {}), "[shared]") | {BUDGETS[key]: value for key, value in budget.items()},
            seeds,
            given.get("reference"),
        )

    def trials(self) -> list[Trial]:
        return [trial for entry in self.problems for trial in self._trials(entry)]

    def _trials(self, entry: Entry) -> list[Trial]:
        """Methods that all run at the same sizes are compared size by size. Otherwise a size is part of a name."""
        found = []
        for name, own in self.methods.items():
            try:
                for variant in variants(name, own, self.shared | entry.settings):
                    found.append((variant, estimator(variant.settings, entry.case.classes)))
            except InputError as error:
                raise InputError(f"In [methods.{name}]: {error}") from error
        sizes = {model.n_centers for _, model in found}
        names = {variant.label(with_size=False) for variant, _ in found}
        by_size = "auto" not in sizes and len(found) == len(sizes) * len(names) and len(names) > 1
        return [
            Trial(entry.case, variant.label(not by_size), model, self.seeds, model.n_centers if by_size else 0)
            for variant, model in found
        ]

    def reference_among(self, trials: list[Trial]) -> str:
        """The method that the others are tested against: the first, unless the file names another."""
        names = list(dict.fromkeys(trial.method for trial in trials))
        if self.reference is not None and self.reference not in names:
            raise InputError(f"reference = {self.reference!r} names no method. Use one of {names}.")
        return self.reference or names[0]

    @property
    def axis(self) -> str:
        """The column of the history that the budget is counted in."""
        keys = {key for settings in (self.shared, *self.methods.values()) for key in settings}
        columns = {"max_time": "seconds", "search.evaluations": "evaluations", "search.generations": "generation"}
        return next((column for key, column in columns.items() if key in keys), "seconds")
