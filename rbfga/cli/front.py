"""`rbfga front`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from rbfga.cli.console import note
from rbfga.cli.figures import Plotting, announce, front_figures, identity, retire_plots
from rbfga.cli.options import FrontPoint, ModelPath
from rbfga.cli.privacy import warn_of_rows_in_model
from rbfga.cli.report import show_front
from rbfga.errors import InputError
from rbfga.files import check_writable


def front(
    model: ModelPath,
    centers: FrontPoint = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the model with the --centers network.")] = None,
    *,
    plotting: Plotting,
) -> None:
    """Print and plot the front of error against units, or pick another point of it without refitting."""
    from rbfga.network.storage import ModelFile

    if (centers is None) != (out is None):
        raise InputError("--centers and --out go together: the size to pick, and the new model file to write.")
    saved = ModelFile.load(model)
    if out:
        check_writable(out, model)
    folder = plotting.folder(out or model, model)
    if centers and out:
        saved = replace(saved, network=saved.with_centers(centers))
        saved.save(out)
        note(f"Wrote {out}, with the {saved.network.n_centers}-unit network")
        warn_of_rows_in_model(out, saved)
        retire_plots(out, saved.network)
    show_front(saved)
    if folder:
        announce(folder.write(front_figures(saved), identity(saved.network)))
