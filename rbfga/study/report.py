"""A study's folder: its tables in three formats, its figures, and a document of them all."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from rbfga.errors import InputError
from rbfga.files import PathLike, check_writable, replacing
from rbfga.plots import save
from rbfga.plots.comparison import curves_figure, intervals_figure, sizes_figure
from rbfga.runner import Log
from rbfga.study.markup import escaped, latex, latex_text, markdown
from rbfga.study.tables import Table, tables
from rbfga.tables import write_table

DOCUMENT = "study.tex"
MARK = "% Written by rbfga study, which replaces this file. To change it, make a copy."
PANELS = 6  # in one figure, so that it fits a page
CAPTIONS = {
    "convergence": "Median test error of the best network so far, with its interval over the seeds.",
    "intervals": "Median test error, with its interval over the seeds.",
    "sizes": "Median test error against the number of units, with its interval over the seeds.",
}
TABLE_FILES = [f"{name}.{suffix}" for name in ("errors", "tests", "ranks") for suffix in ("csv", "md", "tex")]


def _occupied(folder: Path) -> list[Path]:
    """The files whose names a report may use."""
    stems = [stem for name in CAPTIONS for stem in (name, f"{name}-[0-9]", f"{name}-[0-9][0-9]")]
    patterns = [DOCUMENT, *TABLE_FILES, *(f"{stem}.{suffix}" for stem in stems for suffix in ("pdf", "png", "svg"))]
    return [file for pattern in patterns for file in folder.glob(pattern)]


def prepare(folder: PathLike, *inputs: PathLike) -> None:
    """Refuse, before any long work, a folder in which a report would replace files that no study wrote."""
    Log.prepare(folder := Path(folder), *inputs)
    is_ours = (folder / DOCUMENT).is_file() and (folder / DOCUMENT).read_bytes().startswith(MARK.encode())
    for file in _occupied(folder):
        check_writable(file, *inputs)
        if not is_ours:
            raise InputError(f"{file} exists, and no study wrote it. Move it, or choose another folder.")


def write_report(
    log: Log,
    folder: PathLike,
    reference: str,
    *,
    title: str = "Study",
    axis: str = "seconds",
    image_format: str = "pdf",
) -> list[Table]:
    """Write the log and all that is made from it. `axis` is "seconds", "evaluations" or "generation"."""
    prepare(folder := Path(folder))
    made, earlier = tables(log, reference), _occupied(folder)
    log.save(folder)
    figures = {
        f"{kind}{f'-{page}' * (page > 1)}.{image_format}": (kind, figure) for kind, page, figure in _figures(log, axis)
    }
    # First, since it marks the folder as a study's.
    _write(folder / DOCUMENT, _document(title, made, {name: kind for name, (kind, _) in figures.items()}))
    for file in set(earlier) - {folder / DOCUMENT}:
        file.unlink()
    for table in made:
        write_table(table.numbers, folder / f"{table.name}.csv")
        _write(folder / f"{table.name}.md", f"{escaped(table.caption)}\n\n{markdown(table.shown, table.bold)}")
        text = latex(table.shown, table.caption, table.name, table.bold, table.names)
        _write(folder / f"{table.name}.tex", f"{MARK}\n{text}")
    for name, (_, figure) in figures.items():
        save(figure, folder / name)
    return made


def _write(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text + "\n", "utf-8")


def _figures(log: Log, axis: str) -> Iterator[tuple[str, int, Figure]]:
    summary = log.summary()
    shown = list(dict.fromkeys(zip(summary["problem"], summary["size"], strict=True)))
    for page, at in enumerate(range(0, len(shown), PANELS), 1):
        yield "convergence", page, curves_figure(log, shown[at : at + PANELS], (axis,))
    problems = list(log.settings["problems"])
    label = "Test error" if any(one["classes"] for one in log.settings["problems"].values()) else "Test RMSE"
    for page, at in enumerate(range(0, len(problems), PANELS), 1):
        rows = summary[summary["problem"].isin(problems[at : at + PANELS])]
        yield "intervals", page, intervals_figure(rows, xlabel=label)
        if len(swept := rows[rows.groupby("problem")["size"].transform("nunique") > 1]):
            yield "sizes", page, sizes_figure(swept, label)


def _document(title: str, made: list[Table], figures: dict[str, str]) -> str:
    lines = [
        MARK,
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx,longtable}",
        r"\begin{document}",
        rf"\section*{{{latex_text(title)}}}",
        *(rf"\input{{{table.name}}}" for table in made),
    ]
    for name, kind in figures.items():
        if not name.endswith(".svg"):  # which LaTeX cannot include
            lines += [
                r"\begin{figure}[htbp]\centering",
                rf"\includegraphics[width=\linewidth,height=0.4\textheight,keepaspectratio]{{{name}}}",
                rf"\caption{{{CAPTIONS[kind]}}}",
                r"\end{figure}",
            ]
    return "\n".join([*lines, r"\end{document}"])
