"""Numbers and tables as Markdown and LaTeX. The user's text stays text in both."""

import math
import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from rbfga.text import printable

LONG = 40  # rows, from which a table runs over pages
_LATEX = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the end of a row, these two would be its options
    "*": "{*}",
    "∞": r"$\infty$",
}


def number(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "∞"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value:#.{digits}g}".replace("e-0", "e-")


def span(middle: float, low: float, high: float) -> str:
    return f"{number(middle)} [{number(low)}, {number(high)}]"


def _line(text: object) -> str:
    return " ".join(printable(text).split())


def escaped(text: object) -> str:
    """Never read as Markdown or HTML."""
    return re.sub(r"[\\`*|$&]|<(?! )|\[(?=.*\]\()|(?<!\w)_|_(?!\w)", r"\\\g<0>", _line(text))


def latex_text(text: object) -> str:
    return _line(text).translate(str.maketrans(_LATEX))


def _cell(value: Any) -> str:
    return number(value) if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else value


def _body(table: pd.DataFrame, text: Any, strong: str, bold: Collection[int]) -> list[list[str]]:
    return [
        [(strong if position in bold else "{}").format(text(_cell(value))) for value in row]
        for position, row in enumerate(table.astype(object).itertuples(index=False))
    ]


def markdown(table: pd.DataFrame, bold: Collection[int] = ()) -> str:
    """`bold` has the positions of rows."""
    rule = ["---:" if pd.api.types.is_numeric_dtype(kind) else "---" for kind in table.dtypes]
    rows = [list(map(escaped, table.columns)), rule, *_body(table, escaped, "**{}**", bold)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def latex(table: pd.DataFrame, caption: str, label: str, bold: Collection[int] = (), names: int = 1) -> str:
    """It needs booktabs and graphicx; a long one, longtable. The first `names` columns go left."""
    head, *body = (
        " & ".join(row) + r" \\"
        for row in [map(latex_text, table.columns), *_body(table, latex_text, r"\textbf{{{}}}", bold)]
    )
    columns = "{" + ("l" * names).ljust(table.shape[1], "r") + "}"
    title = rf"\caption{{{latex_text(caption)}}}\label{{tab:{label}}}"
    if len(table) > LONG:
        start = [r"{\scriptsize\setlength{\tabcolsep}{3pt}\begin{longtable}" + columns, title + r" \\"]
        top = [r"\toprule", head, r"\midrule"]
        lines = [*start, *top, r"\endfirsthead", *top, r"\endhead", *body, r"\bottomrule", r"\end{longtable}}"]
    else:
        start = [r"\begin{table}[htbp]", r"\centering\small", title, r"\smallskip"]
        shrunk = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}" + columns
        lines = [
            *start,
            shrunk,
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines)
