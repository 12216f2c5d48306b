"""The tables that describe a fitted model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rbfga.cli.console import say, show_table

if TYPE_CHECKING:
    from rbfga.network.model import RBFNetwork
    from rbfga.network.storage import ModelFile

MOST_INPUTS_SHOWN = 20
MOST_TARGETS_SHOWN = 20
MOST_FINDINGS = 8
MOST_LINES = 30
FINDINGS = ("Rows:", "Categories:", "Inputs:", "Gradients:")  # the lines of a plan that are about the data


def _error_heading(network: "RBFNetwork") -> str:
    return "Held-out RMSE" if network.classes is None else "Held-out error rate"


def error_text(network: "RBFNetwork", error: float | None) -> str:
    if error is None:
        return "not measured"
    if network.classes is not None:
        return f"{error:.1%}"
    return f"{error:,.0f}" if 1e3 <= error < 1e9 else f"{error:#.4g}"


def show_findings(reasons: Iterable[str]) -> None:
    findings = [reason for reason in reasons if reason.startswith(FINDINGS)]
    for finding in findings[:MOST_FINDINGS]:
        say(finding)
    if rest := findings[MOST_FINDINGS:]:
        say(f"There are {len(rest)} more such findings.")
    if findings:
        say()


def show_suspects(lines: Sequence[int], what: str) -> None:
    if len(lines):
        named = ", ".join(map(str, lines[:MOST_LINES])) + f" and {len(lines) - MOST_LINES:,} more" * (
            len(lines) > MOST_LINES
        )
        say(f"Left out {len(lines):,} row(s) whose target is too wild to be noise: {what} {named}.")
        say("Check them. If they are right, --loss squared keeps them.")
        say()


def show_classes(log_loss: float | None, recalls: Mapping[Any, float]) -> None:
    """The classes that are found least often come first."""
    ranked = sorted(recalls.items(), key=lambda item: item[1] if item[1] >= 0 else -1)
    rows = [
        (str(name), f"{share:.1%}" if share >= 0 else "not measured") for name, share in ranked[:MOST_TARGETS_SHOWN]
    ]
    if log_loss is not None:
        say(f"Held-out log loss: {log_loss:.4g}")
        say()
        show_table(["Class", "Held-out recall"], rows, left=[0])
        if len(ranked) > len(rows):
            say(f"The other {len(ranked) - len(rows)} class(es) are found more often.")


def show_errors(network: "RBFNetwork", baselines: Mapping[str, float]) -> None:
    errors = {f"{network.n_centers}-unit RBF network": network.held_out_error, **baselines}
    rows = [(name, error_text(network, error)) for name, error in errors.items()]
    show_table(["Model", _error_heading(network)], rows, left=[0])
    if network.target_errors is not None:
        say()
        _show_targets(network)


def _show_targets(network: "RBFNetwork") -> None:
    rows, relevance = [], network.relevance_by_target
    for target, error in list(network.error_by_target.items())[:MOST_TARGETS_SHOWN]:
        leading = sorted(relevance[target].items(), key=lambda item: -item[1])[:3]
        inputs = ", ".join(f"{name} {share:.0%}" for name, share in leading if share >= 0.005)
        rows.append((target, error_text(network, error), inputs))
    show_table(["Target", _error_heading(network), "Most relevant"], rows, left=[0, 2])
    if len(network.targets) > len(rows):
        say(f"The model file has the other {len(network.targets) - len(rows)} target(s).")


def show_front(saved: "ModelFile") -> None:
    rows = [
        (
            network.n_centers,
            error_text(network, network.held_out_error),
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
