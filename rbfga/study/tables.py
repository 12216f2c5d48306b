"""A study's three tables: errors, paired tests, and mean ranks."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbfga.runner import Log
from rbfga.runner.statistics import LEVEL, friedman_test, holm
from rbfga.study.markup import number, span

BOLD = " The lowest error of each comparison is in bold."


class Table(NamedTuple):
    name: str
    caption: str
    numbers: pd.DataFrame  # in full, for CSV
    shown: pd.DataFrame
    bold: Collection[int]  # rows with the lowest error of their comparison
    names: int  # how many of the first columns are names

    @property
    def brief(self) -> pd.DataFrame:
        """For a terminal."""
        return self.shown.drop(columns=["Parameters", "Evaluations", "Seconds", "Effect", "p"], errors="ignore")


def tables(log: Log, reference: str) -> list[Table]:
    """One method alone has neither tests nor ranks."""
    summary = log.summary(reference).sort_values("size", kind="stable")
    summary = pd.concat([summary[summary["problem"] == name] for name in log.settings["problems"]], ignore_index=True)
    tested = summary[(summary["method"] != reference) & summary["p"].notna()].reset_index(drop=True)
    return [_errors(log, summary), *([_tests(tested, reference)] if len(tested) else []), *_ranks(summary)]


def _names(rows: pd.DataFrame) -> pd.DataFrame:
    sizes = {"Size": rows["size"].map(lambda size: str(size or "-"))} if rows["size"].any() else {}
    return pd.DataFrame({"Problem": rows["problem"], **sizes, "Method": rows["method"]})


def _spans(rows: pd.DataFrame, *columns: str) -> list[str]:
    return [span(*values) for values in rows[list(columns)].to_numpy()]


def _interval(seeds: int) -> str:
    return "the range" if seeds < 6 else "a 95% interval of the median"


def _errors(log: Log, summary: pd.DataFrame) -> Table:
    kinds = {"share misclassified" if one["classes"] else "RMSE" for one in log.settings["problems"].values()}
    names, seeds = _names(summary), int(summary["seeds"].min())
    shown = names.assign(**{"Test error": _spans(summary, "test_error", "low", "high")})
    if not (summary["units"] == summary["size"]).all():
        shown["Units"] = summary["units"].map(_count)
    shown["Parameters"], shown["Evaluations"] = (summary[name].map(_count) for name in ("parameters", "evaluations"))
    shown["Seconds"] = summary["seconds"].map(lambda seconds: number(seconds, 2))
    if summary["failed"].any():
        shown["Failed"] = summary["failed"]
    lowest = summary["test_error"] == summary.groupby(["problem", "size"])["test_error"].transform("min")
    caption = (
        f"Test error ({' or '.join(sorted(kinds))}) and cost: medians of {seeds} seed{'s' * (seeds > 1)}, with "
        f"{_interval(seeds)} in brackets.{BOLD}"
    )
    numbers = summary.drop(columns=["ratio", "ratio_low", "ratio_high", "effect", "p"])
    bold = np.flatnonzero(lowest & np.isfinite(summary["test_error"])).tolist()
    return Table("errors", caption, numbers, shown, bold, names.shape[1])


def _count(value: float) -> str:
    return f"{value:,.0f}" if np.isfinite(value) else "-"


def _tests(tested: pd.DataFrame, reference: str) -> Table:
    numbers = tested[["problem", "size", "method", "ratio", "ratio_low", "ratio_high", "effect", "p"]]
    numbers = numbers.assign(p_holm=holm(numbers["p"]), reference=reference)
    clear, names, seeds = numbers["p_holm"] < LEVEL, _names(numbers), int(tested["seeds"].min())
    shown = names.assign(
        **{
            "Error ratio": _spans(numbers, "ratio", "ratio_low", "ratio_high"),
            "Effect": numbers["effect"].map("{:+.2f}".format),
            "p": [number(p, 2) for p in numbers["p"]],
            "Holm's p": [number(p, 2) for p in numbers["p_holm"]],
            "Verdict": np.where(clear, np.where(numbers["effect"] > 0, "better", "worse"), "unclear"),
        }
    )
    caption = (
        f"Each method against {reference}, seed by seed: the median ratio of test errors with {_interval(seeds)}, the "
        "rank-biserial correlation (+1 if always better), and Wilcoxon's two-sided signed-rank test. Holm's p corrects "
        f"for the {len(numbers)} test{'s' * (len(numbers) > 1)}; a verdict needs it below {LEVEL}."
    )
    # The least p of n pairs is 2 / 2^n.
    if seeds < (needed := int(np.log2(2 * len(numbers) / LEVEL)) + 1):
        caption += f" With fewer than {needed} seeds no verdict is possible."
    return Table("tests", caption, numbers, shown, (), names.shape[1])


def _ranks(summary: pd.DataFrame) -> list[Table]:
    """Sizes of one problem are not independent, so their ranks are averaged, and each problem counts once."""
    errors = summary.pivot(index=["problem", "size"], columns="method", values="test_error")
    errors = errors[summary["method"].unique()].dropna(axis=1)
    if errors.shape[1] < 2:
        return []
    ranks = errors.rank(axis=1).groupby("problem").mean().rank(axis=1)
    firsts = ranks.eq(ranks.min(axis=1), axis=0).sum()
    numbers = pd.DataFrame({"mean_rank": ranks.mean(), "first": firsts, "problems": len(ranks)})
    numbers = numbers.sort_values("mean_rank", kind="stable").rename_axis("method").reset_index()
    caption = f"Mean rank by median test error on {len(ranks)} problem{'s' * (len(ranks) > 1)}; 1 is best."
    if len(ranks) > 1:
        p, difference = friedman_test(ranks.to_numpy())
        numbers = numbers.assign(friedman_p=p, critical_difference=difference)
        caption += (
            f" Friedman's test gives p = {number(p, 2)}, by an approximation that is rough on few problems. "
            f"Nemenyi's critical difference at {LEVEL} is {difference:.2f}."
        )
    shown = pd.DataFrame(
        {
            "Method": numbers["method"],
            "Mean rank": numbers["mean_rank"].map("{:.2f}".format),
            "Problems on which first": numbers["first"],
        }
    )
    return [Table("ranks", caption, numbers, shown, (), 1)]
