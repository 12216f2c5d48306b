"""The tables that describe a fitted model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rbfga.cli.console import say, show_table

if TYPE_CHECKING:
    from rbfga.network.model import RBFNetwork
    from rbfga.network.storage import ModelFile

MOST_INPUTS_SHOWN = 20


def _error_heading(network: "RBFNetwork") -> str:
    return "Held-out RMSE" if network.classes is None else "Held-out error rate"


def _error_text(network: "RBFNetwork", error: float | None) -> str:
    if error is None:
        return "not measured"
    if network.classes is not None:
        return f"{error:.1%}"
    return f"{error:,.0f}" if 1e3 <= error < 1e9 else f"{error:#.4g}"


def show_errors(network: "RBFNetwork", baselines: Mapping[str, float]) -> None:
    errors = {f"{network.n_centers}-unit RBF network": network.held_out_error, **baselines}
    rows = [(name, _error_text(network, error)) for name, error in errors.items()]
    show_table(["Model", _error_heading(network)], rows, left=[0])


def show_front(saved: "ModelFile") -> None:
    rows = [
        (
            network.n_centers,
            _error_text(network, network.held_out_error),
            f"{network.n_parameters:,}",
            "<- chosen" * (network.n_centers == saved.network.n_centers),
        )
        for network in saved.front or (saved.network,)
    ]
    show_table(["Units", _error_heading(saved.network), "Parameters", ""], rows, left=[3])


def show_relevance(network: "RBFNetwork") -> None:
    ranked = sorted(network.relevance.items(), key=lambda item: -item[1])
    rows = [(name, f"{share:.1%}", "#" * round(25 * share)) for name, share in ranked[:MOST_INPUTS_SHOWN]]
    show_table(["Input", "Relevance", ""], rows, left=[0, 2])
    if rest := ranked[MOST_INPUTS_SHOWN:]:
        say(f"The other {len(rest)} input(s) have {sum(share for _, share in rest):.1%} together.")
