"""Telling the user when a file that is being written gives training rows away."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rbfga.cli.console import note

if TYPE_CHECKING:
    from rbfga.network.model import RBFNetwork
    from rbfga.network.storage import ModelFile

REFIT = "To keep rows private, fit with the default --method and --init, and with --max-centers far below their number."
SHARE_LESS = "The chosen network has none: `rbfga export` writes it alone."


def warn_of_rows(written: object, networks: Iterable["RBFNetwork"], alternative: str = REFIT) -> None:
    counts = [network.centers_on_rows for network in networks]
    if most := max(filter(None, counts), default=0):
        note(f"Note: {written} holds the inputs of training rows, as {most:,} of a network's centres. {alternative}")
    elif None in counts:
        note(f"Note: {written} may hold training rows as centres; the model does not record that. Fit again to know.")


def warn_of_rows_in_model(written: object, saved: "ModelFile") -> None:
    networks = [saved.network, *saved.front, *(snapshot.network for snapshot in saved.replay)]
    warn_of_rows(written, networks, SHARE_LESS if saved.network.centers_on_rows == 0 else REFIT)
