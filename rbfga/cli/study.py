"""`rbfga study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rbfga.cli.console import note, say, show_table
from rbfga.cli.figures import FORMATS, ImageFormat
from rbfga.cli.interrupts import one_interrupt
from rbfga.cli.options import Jobs, Scheduler, workers
from rbfga.cli.trials import refuse_failures, run_showing_progress
from rbfga.errors import InputError


@one_interrupt()
def study(
    file: Annotated[Path, Argument(metavar="FILE", help="A TOML file of problems, methods, seeds and a budget.")],
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where the log, tables and figures go.", show_default="study-FILE")
    ] = None,
    check: Annotated[bool, Option("--check", help="Only read the file, and list what would run.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    image_format: ImageFormat = "pdf",
) -> None:
    """Run the comparison that FILE describes, and write figures, and tables as CSV, Markdown and LaTeX."""
    from rbfga.study import Study, report
    from rbfga.study.tables import BOLD

    if image_format not in FORMATS:
        raise InputError(f"--format takes one of {', '.join(FORMATS)}, not {image_format!r}.")
    n_jobs, folder, plan = workers(jobs, scheduler), out or Path(f"study-{file.stem}"), Study.load(file)
    for entry in plan.problems:
        if entry.file is not None:
            note(entry.understood)
    trials = plan.trials()
    reference = plan.reference_among(trials)
    note(f"{len(plan.problems)} problem(s), {len(trials)} trial(s), {plan.seeds} seed(s) each; against {reference}.")
    if check:
        show_table(
            ["Problem", "Size", "Method"], [(one.case.name, one.size or "-", one.method) for one in trials], [0, 2]
        )
        return
    report.prepare(folder, file, *(entry.file for entry in plan.problems if entry.file))
    log = run_showing_progress(trials, folder, n_jobs, scheduler)
    made = report.write_report(log, folder, reference, title=plan.title, axis=plan.axis, image_format=image_format)
    for table in made:
        say(f"\n{table.caption.removesuffix(BOLD)}\n")
        show_table(list(table.brief), table.brief.to_numpy().tolist(), range(table.names))
    note(f"\nWrote the log, the figures, the tables and {report.DOCUMENT}, which holds them all, to {folder}")
    refuse_failures(log)
