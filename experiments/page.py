"""The results page. An experiment rewrites the block between its two markers, and nothing outside them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rbfga import InputError, Log
from rbfga.files import replacing
from rbfga.plots import save
from rbfga.study.markup import markdown, number
from rbfga.tables import write_table

HEAD = """# Results

Each section is written by the command that it names, from the log in the folder that it links to.
[docs/experiments.md](../docs/experiments.md) has the protocol, and [docs/data.md](../docs/data.md) the tables' sources.

Errors are medians over seeds, on test rows that no fit saw. Brackets and bands are 95% intervals of the median, or the
range where there are fewer than six seeds. A ratio below 1 is better than the reference. `p` is from Wilcoxon's paired
test, uncorrected unless a section says so. The effect is the rank-biserial correlation: +1 if always better, -1 if
always worse.
"""
MOST_FAILURES_SHOWN = 10


class Picture(NamedTuple):
    name: str
    figure: Figure


Part: TypeAlias = str | pd.DataFrame | Picture
Report = Iterator[Part]


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(np.clip(np.asarray(values, float), 1e-150, None)).mean()))


def grid(
    table: pd.DataFrame, rows: str | list[str], columns: str = "method", values: str = "test_error"
) -> pd.DataFrame:
    """A long table as a wide one, in the order of first appearance."""
    wide = table.pivot_table(values, rows, columns, aggfunc="first", sort=False)
    return wide.reindex(columns=table[columns].unique()).reset_index()


def tally(summary: pd.DataFrame) -> pd.DataFrame:
    """For each method, how its paired tests against the summary's reference came out over all problems and sizes."""
    return pd.DataFrame(
        {
            "method": method,
            "error ratio (geometric mean)": geometric_mean(rows["ratio"]),
            "range": f"{number(rows['ratio'].min())} to {number(rows['ratio'].max())}",
            "median effect": f"{rows['effect'].median():+.2f}",
            "better (p < 0.05)": int(((rows["p"] < 0.05) & (rows["effect"] > 0)).sum()),
            "no clear difference": int((rows["p"] >= 0.05).sum()),
            "worse (p < 0.05)": int(((rows["p"] < 0.05) & (rows["effect"] < 0)).sum()),
        }
        for method, rows in summary.dropna(subset="ratio").groupby("method", sort=False)
    )


def _provenance(name: str, log: Log) -> Report:
    if len(failures := log.failures):
        yield f"**{len(failures)} of {len(log.runs):,} runs failed**, and count as infinite errors. See `runs.csv`."
        yield failures.head(MOST_FAILURES_SHOWN)
    machines = dict.fromkeys(f"{place['processor']}, {place['cores']} cores" for place in log.settings["environments"])
    yield (
        f"Log: [{name}/]({name}/). {len(log.runs):,} runs, {len(failures)} failed; "
        f"{log.runs['seconds'].sum() / 60:.1f} minutes of fitting, one core a run ({'; '.join(machines)})."
    )
    yield f"    {log.notes['command']}"


def publish(out: Path, name: str, title: str, log: Log, summary: pd.DataFrame, report: Iterable[Part]) -> None:
    """Write an experiment's summary and figures to its folder, and its block to the page."""
    write_table(
        summary.apply(lambda column: column.map(_short) if column.dtype == float else column),
        out / name / "summary.csv",
    )
    paragraphs = [f"## {title}"]
    for part in [*report, *_provenance(name, log)]:
        if isinstance(part, Picture):
            save(part.figure, out / name / f"{part.name}.png")
            paragraphs.append(f"![{part.name}]({name}/{part.name}.png)")
        else:
            paragraphs.append(part if isinstance(part, str) else markdown(part))
    page = out / "README.md"
    earlier = page.read_text("utf-8") if page.exists() else HEAD
    text = with_block(earlier, name, "\n\n".join(paragraphs))
    with replacing(page) as temporary:
        temporary.write_text(text, "utf-8")
    for picture in (out / name).glob("*.png"):
        if (link := f"({name}/{picture.name})") in earlier and link not in text:  # from a run on other tables
            picture.unlink()


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def with_block(text: str, name: str, block: str) -> str:
    begin, end = f"<!-- begin {name}: generated -->", f"<!-- end {name} -->"
    if begin not in text and end not in text:
        text += f"\n{begin}\n{end}\n"
    if text.count(begin) != 1 or text.count(end) != 1 or text.index(begin) > text.index(end):
        raise InputError(f"The results page needs {begin} once, and then {end} once. Mend it, and add --redraw.")
    return f"{text[: text.index(begin)]}{begin}\n\n{block}\n\n{text[text.index(end) :]}"
