"""A network with the record of its fit, as one file holds them."""

from dataclasses import dataclass, field
from typing import Any

from rbfga.errors import InputError
from rbfga.files import PathLike
from rbfga.network.document import as_plain, checked_array, network_fields, read, require, typed, write
from rbfga.network.model import RBFNetwork

SHARED = ("encoding", "coverage")


@dataclass(frozen=True)
class Snapshot:
    """The best network at one moment of the search."""

    phase: str
    generation: int
    train_rmse: float
    network: RBFNetwork
    errors: tuple[float, ...] = ()  # on the training rows: each target's RMSE, or the share misclassified


@dataclass(frozen=True)
class ModelFile:
    """A network, and what else its fit left behind."""

    network: RBFNetwork
    front: tuple[RBFNetwork, ...] = ()  # by size
    history: dict[str, list[Any]] = field(default_factory=dict)  # column -> one value a generation
    replay: tuple[Snapshot, ...] = ()  # kept for one or two inputs
    settings: dict[str, Any] = field(default_factory=dict)  # of the fit, as JSON; empty where they are not known

    def with_centers(self, n_centers: int) -> RBFNetwork:
        """The largest network on the front with at most that many units."""
        return at_most(self.front or (self.network,), n_centers)

    def save(self, path: PathLike) -> None:
        front = [_without_repeats(member, self.network) for member in self.front]
        replay = [as_plain(one) | {"network": _without_repeats(one.network, self.network)} for one in self.replay]
        write(path, self.network, front=front, history=self.history, replay=replay, settings=self.settings)

    @staticmethod
    def load(path: PathLike) -> "ModelFile":
        return read(path, _model_file)


def at_most(front: tuple[RBFNetwork, ...], n_centers: int) -> RBFNetwork:
    fitting = [network for network in front if network.n_centers <= n_centers]
    if not fitting:
        sizes = ", ".join(str(network.n_centers) for network in front)
        raise InputError(f"The front has no network of {n_centers} units or fewer. Its sizes are: {sizes}.")
    return fitting[-1]


def _without_repeats(network: RBFNetwork, main: RBFNetwork) -> dict[str, Any]:
    """It leaves out the descriptions of the data that it shares with the main network."""
    entry = as_plain(network)
    return {name: part for name, part in entry.items() if name not in SHARED or part != getattr(main, name)}


def _model_file(document: dict[str, Any]) -> ModelFile:
    history = {name: list(values) for name, values in document["history"].items()}
    require(len({len(values) for values in history.values()}) <= 1, "the history's columns differ in length")
    main = RBFNetwork(*network_fields(document["network"]))
    return ModelFile(
        main,
        tuple(RBFNetwork(*network_fields(entry, main)) for entry in document["front"]),
        history,
        tuple(_snapshot(entry, main) for entry in document["replay"]),
        typed(document["settings"], dict) if document["version"] > 1 else {},
    )


def _snapshot(entry: dict[str, Any], main: RBFNetwork) -> Snapshot:
    phase, generation = typed(entry["phase"], str), typed(entry["generation"], int)
    network = RBFNetwork(*network_fields(entry["network"], main))
    errors = checked_array(entry, "errors", len(network.targets)).tolist() if entry.get("errors") else ()
    return Snapshot(phase, generation, float(checked_array(entry, "train_rmse")), network, tuple(errors))
