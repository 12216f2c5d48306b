"""The record of a comparison. Tables and figures are made from this alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbfga.errors import InputError
from rbfga.files import PathLike, check_writable, replacing
from rbfga.network.model import RBFNetwork
from rbfga.runner.measuring import Outcome
from rbfga.runner.provenance import described
from rbfga.runner.statistics import error_ratios, median_interval, paired_test
from rbfga.runner.trials import Trial
from rbfga.search.evolve.history import COLUMNS
from rbfga.tables import write_table

NAMES = ["problem", "size", "method"]
COSTS = ["units", "parameters", "evaluations", "seconds", "predict_microseconds"]
SCORES = ["test_error", "target_spread", *COSTS, "failure"]
FILES = RUNS, GENERATIONS, SETTINGS = "runs.csv", "generations.csv", "settings.json"
FORMAT = "rbfga-log-1"


@dataclass(frozen=True, eq=False)
class Log:
    """`runs` has a row for each problem, size, method and seed, and `generations` one for each of its generations.

    `settings` describes the trials, the problems, and the libraries and hardware. `networks` holds those that were
    kept, by the trial's position. `notes` is free for the caller's own JSON.
    """

    runs: pd.DataFrame
    generations: pd.DataFrame
    settings: dict[str, Any]
    networks: dict[int, RBFNetwork] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, trials: Sequence[Trial], outcomes: Sequence[Sequence[Outcome]]) -> "Log":
        runs, generations, environments = [], [], []
        for position, own in enumerate(outcomes):
            for seed, outcome in enumerate(own, trials[position].first_seed):
                run, history = {"trial": position, "seed": seed}, outcome.generations
                runs.append(run | outcome.scores)
                generations += [
                    run | dict(zip(history, row, strict=True)) for row in zip(*history.values(), strict=True)
                ]
                environments += [outcome.environment] * (outcome.environment not in environments)
        settings = {
            "environments": environments,
            "problems": {
                case.name: {
                    "training_rows": case.training_rows,
                    "inputs": np.shape(case.X)[-1],
                    "classes": case.classes,
                    "fixed_test_rows": case.test_rows,
                    "digest": case.digest,
                }
                for case in (trial.case for trial in trials)
            },
            "trials": [
                {
                    "problem": one.case.name,
                    "size": one.size,
                    "method": one.method,
                    "estimator": described(one.estimator),
                }
                for one in trials
            ],
        }
        networks = {position: own[0].network for position, own in enumerate(outcomes) if own[0].network is not None}
        return cls._named(pd.DataFrame(runs), pd.DataFrame(generations), settings, networks, {})

    @classmethod
    def _named(cls, runs: pd.DataFrame, generations: pd.DataFrame, settings: dict[str, Any], *rest: Any) -> "Log":
        """Names come from the settings, since a CSV file guards those that a spreadsheet would act on."""
        names = pd.DataFrame(settings["trials"])[NAMES].rename_axis("trial").reset_index()

        def named(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
            return names.merge(frame.reindex(columns=["trial", "seed", *columns]), on="trial")

        runs = named(runs, SCORES).astype(dict.fromkeys(SCORES, float) | {"failure": object})
        runs = runs.fillna({"failure": "", "test_error": np.inf})
        generations = named(generations, [*COLUMNS, "test_error", "leader"]).astype({"leader": bool})
        return cls(runs, generations, settings, *rest)

    @staticmethod
    def prepare(folder: PathLike, *inputs: PathLike) -> None:
        """Create the folder, and refuse, before any long work, one that cannot take a log."""
        if Path(folder).exists() and not Path(folder).is_dir():
            raise InputError(f"{folder} is a file. Give a folder for the results.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name in FILES:
            check_writable(Path(folder, name), *inputs)
        settings = Path(folder, SETTINGS)
        if any(Path(folder, name).exists() for name in FILES) and not (
            settings.exists() and FORMAT.encode() in settings.read_bytes()
        ):
            raise InputError(f"{folder} has a {' or '.join(FILES)} that is not from a log. Choose another folder.")

    def save(self, folder: PathLike) -> None:
        """Each file is replaced atomically. The settings, written first, let `load` notice a save that was cut off."""
        self.prepare(folder)
        head = {"format": FORMAT, "check": self._check(), "networks": list(self.networks), "notes": self.notes}
        # A line a trial keeps the file short enough to read.
        text = json.dumps(head | self.settings | {"trials": []}, indent=1).removesuffix("[]\n}")
        with replacing(Path(folder, SETTINGS)) as temporary:
            temporary.write_text(text + "[\n  " + ",\n  ".join(map(json.dumps, self.settings["trials"])) + "\n ]\n}\n")
        for position, network in self.networks.items():
            network.save(Path(folder, f"network-{position}.json"))
        write_table(self.generations, Path(folder, GENERATIONS))
        write_table(self.runs, Path(folder, RUNS))

    def _check(self) -> list[float]:
        frames = self.runs, self.generations
        return [*map(len, frames), *(float(frame["seconds"].sum()) for frame in frames)]

    @classmethod
    def load(cls, folder: PathLike) -> "Log":
        if not Path(folder, SETTINGS).is_file():
            raise InputError(f"{folder} holds no log. Give a folder that `rbfga compare` or an experiment wrote.")
        try:
            settings = json.loads(Path(folder, SETTINGS).read_bytes())
            stated, check, kept, notes = (settings.pop(name) for name in ("format", "check", "networks", "notes"))
            networks = {position: RBFNetwork.load(Path(folder, f"network-{position:d}.json")) for position in kept}
            runs, generations = (pd.read_csv(Path(folder, name)) for name in (RUNS, GENERATIONS))
            log = cls._named(runs, generations, settings, networks, notes)
            if stated != FORMAT or not np.allclose(check, log._check(), rtol=1e-12, atol=0):
                raise ValueError("its files do not belong together")
        except (AttributeError, FileNotFoundError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The log in {folder} is damaged ({error}). Run the comparison again.") from error
        return log

    @property
    def failures(self) -> pd.DataFrame:
        return self.runs.loc[self.runs["failure"] != "", [*NAMES, "seed", "failure"]]

    def thinned(self, most: int) -> "Log":
        """With at most `most` generations a run: leaders, the first and last among them, spaced on a log scale."""
        leaders = self.generations[self.generations["leader"]]
        rows: list[int] = []
        for positions in leaders.groupby(["trial", "seed"]).indices.values():
            picks = np.geomspace(1, len(positions), most).round().astype(int) - 1
            rows += list(positions if len(positions) <= most else positions[np.unique(picks)])
        return replace(self, generations=leaders.iloc[rows].reset_index(drop=True))

    def summary(self, reference: str | None = None) -> pd.DataFrame:
        """A row a trial: the median test error with its interval (`low`, `high`), and the median costs.

        With `reference`, also the paired test against that method on the same problem, size and seeds.
        """
        if reference is not None and reference not in set(self.runs["method"]):
            raise InputError(f"No method is called {reference!r}. Use one of {list(self.runs['method'].unique())}.")
        trials = {names: runs.set_index("seed") for names, runs in self.runs.groupby(NAMES, sort=False)}
        rows = []
        for names, runs in trials.items():
            errors = runs["test_error"]
            row = dict(zip(NAMES, names, strict=True)) | {"seeds": len(runs), "failed": (runs["failure"] != "").sum()}
            row |= dict(zip(("test_error", "low", "high"), median_interval(errors), strict=True))
            row |= runs[["target_spread", *COSTS]].median().to_dict()
            if (other := trials.get((*names[:2], reference))) is not None:
                pairs = errors.align(other["test_error"], join="inner")
                _, low, high = median_interval(error_ratios(*pairs))
                row |= paired_test(*pairs)._asdict() | {"ratio_low": low, "ratio_high": high}
            rows.append(row)
        return pd.DataFrame(rows)

    def leading_errors(self, trial: int, steps: np.ndarray, against: str = "seconds") -> np.ndarray:
        """(seeds, steps): the test error of the best network so far, after so many "seconds" or "evaluations".

        Fitness decides which is best, never the test rows. A run that has stopped is carried forward, and one that
        has no network yet, or failed, has an infinite error.
        """
        own = self.generations[(self.generations["trial"] == trial) & self.generations["leader"]]
        seeds = self.runs.loc[self.runs["trial"] == trial, "seed"].tolist()
        errors = np.full((len(seeds), len(steps)), np.inf)
        for seed, rows in own.groupby("seed"):
            latest = np.searchsorted(rows[against].astype(float).fillna(1), steps, side="right")
            errors[seeds.index(seed)] = np.append(np.inf, rows["test_error"].fillna(np.inf))[latest]
        return errors
