"""The model file: one versioned JSON document. docs/model-format.md describes it."""

import json
import zlib
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rbfga import limits
from rbfga.core.bases import Basis
from rbfga.core.input_map import InputMap
from rbfga.errors import InputError
from rbfga.files import PathLike, replacing
from rbfga.network.coverage import LEVELS, Coverage, Errors
from rbfga.network.encoding import Column, Encoding
from rbfga.network.group import IGNORED_RADIUS, Group
from rbfga.network.model import RBFNetwork
from rbfga.network.notation import KINDS, Notation

FORMAT = "rbfga"
VERSION = 2
SHARED = ("encoding", "coverage")


@dataclass(frozen=True)
class Snapshot:
    """The best network at one moment of the search."""

    phase: str
    generation: int
    train_rmse: float
    network: RBFNetwork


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
        document = {"format": FORMAT, "version": VERSION, **_plain(self)}
        document["front"] = [_without_repeats(member, self.network) for member in self.front]
        document["replay"] = [
            _plain(one) | {"network": _without_repeats(one.network, self.network)} for one in self.replay
        ]
        document["checksum"] = _checksum(document)
        text = json.dumps(document, default=_plain, allow_nan=False, separators=(",", ":"))
        if len(text) > limits.MODEL_FILE_BYTES:
            raise InputError(f"The model is over the limit of {limits.MODEL_FILE_BYTES >> 20} MB. Use fewer units.")
        with replacing(path) as temporary:
            temporary.write_text(text + "\n", encoding="utf-8")

    @staticmethod
    def load(path: PathLike) -> "ModelFile":
        document = _document(Path(path))
        try:
            stated = document.pop("checksum", None)
            _require(stated is None or stated == _checksum(document), "its content does not match its checksum")
            history = {name: list(values) for name, values in document["history"].items()}
            _require(len({len(values) for values in history.values()}) <= 1, "the history's columns differ in length")
            return ModelFile(
                network := _network(document["network"]),
                tuple(_network(entry, network) for entry in document["front"]),
                history,
                tuple(_snapshot(entry, network) for entry in document["replay"]),
                _typed(document["settings"], dict) if document["version"] > 1 else {},
            )
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"{path} is damaged: {cause}. Restore it from a copy, or fit again.") from error


def at_most(front: tuple[RBFNetwork, ...], n_centers: int) -> RBFNetwork:
    fitting = [network for network in front if network.n_centers <= n_centers]
    if not fitting:
        sizes = ", ".join(str(network.n_centers) for network in front)
        raise InputError(f"The front has no network of {n_centers} units or fewer. Its sizes are: {sizes}.")
    return fitting[-1]


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"{value!r} cannot be saved. Class labels must be text, numbers or booleans.")


def _without_repeats(network: RBFNetwork, main: RBFNetwork) -> dict[str, Any]:
    """It leaves out the descriptions of the data that it shares with the main network."""
    entry = _plain(network)
    return {name: part for name, part in entry.items() if name not in SHARED or part != getattr(main, name)}


def _checksum(document: dict[str, Any]) -> int:
    """Of the content, not the layout: a changed digit would otherwise load as a different, valid model."""
    return zlib.crc32(json.dumps(document, default=_plain, sort_keys=True, separators=(",", ":")).encode())


def _document(path: Path) -> dict[str, Any]:
    if path.stat().st_size > limits.MODEL_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {limits.MODEL_FILE_BYTES >> 20} MB for a model file.")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a model file, or is truncated or damaged: it is not valid JSON.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not an rbfga model file. Make one with `rbfga fit`.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is damaged: it has no valid format version.")
    if version > VERSION:
        raise InputError(f"{path} has the newer format version {version}; this rbfga reads {VERSION}. Upgrade rbfga.")
    return document


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _typed(value: Any, *kinds: type) -> Any:
    _require(type(value) in kinds, f"found {type(value).__name__} in place of {kinds[0].__name__}")
    return value


def _distinct(values: Any, *kinds: type) -> tuple[Any, ...]:
    items = tuple(_typed(item, *kinds) for item in _typed(values, list))
    _require(items and len(set(items)) == len(items), "a list of names is empty or has repeats")
    return items


def _array(entry: dict[str, Any], name: str, *shape: int, positive: bool = False) -> np.ndarray:
    array = np.array(entry[name])
    _require(array.shape == shape and array.size, f"{name} has shape {array.shape}, not {shape}")
    _require(array.dtype.kind in "fi" and np.isfinite(array).all(), f"{name} holds something other than numbers")
    _require(not positive or (array > 0).all(), f"{name} must be positive")
    return array


def _notation(entry: dict[str, Any] | None) -> Notation | None:
    if entry is None:
        return None
    _require(entry["kind"] in KINDS and entry["decimal"] in (None, ".", ","), "a column's notation is unknown")
    return Notation(
        entry["kind"],
        _typed(entry["unit"], str),
        _typed(entry["percent"], bool),
        entry["decimal"],
        _typed(entry["thousands"], bool),
        _typed(entry["day_first"], bool, type(None)),
    )


def _column(entry: dict[str, Any]) -> Column:
    levels = None if entry["levels"] is None else _distinct(entry["levels"], str)
    fill = tuple(_array(entry, "fill", 1 if levels is None else len(levels)).astype(float).tolist())
    notation = _notation(entry.get("notation"))
    return Column(_typed(entry["name"], str), fill, levels, _typed(entry["had_gaps"], bool), notation)


def _features(positions: Any, features: int) -> tuple[int, ...]:
    inputs = _distinct(positions, int)
    _require(min(inputs) >= 0 and max(inputs) < features, "inputs names a feature that there is not")
    return inputs


def _input_map(entry: dict[str, Any], features: int) -> InputMap:
    inputs = _features(entry["inputs"], features)
    knee, width, offset, scale = (
        _array(entry, name, len(inputs), positive=name == "scale") for name in ("knee", "width", "offset", "scale")
    )
    _require((width >= 0).all(), "width must not be negative")
    mix = None if entry["mix"] is None else _array(entry, "mix", len(inputs), len(inputs))
    return InputMap(inputs, knee, width, offset, scale, mix)


def _group(entry: dict[str, Any], features: int, outputs: int) -> Group:
    if "input_map" not in entry:
        return _version_1_group(entry, features, outputs)
    input_map, units = _input_map(entry["input_map"], features), len(entry["centers"])
    return Group(
        Basis(entry["basis"]["name"], entry["basis"]["power"]),
        input_map,
        _array(entry, "centers", units, len(input_map.inputs)),
        _array(entry, "radii", units, len(input_map.inputs), positive=True),
        _array(entry, "weights", units, outputs),
    )


def _version_1_group(entry: dict[str, Any], features: int, outputs: int) -> Group:
    """It warped every feature or none, and marked an axis that it ignored by a huge radius."""
    linear, nothing = [entry["offset"], entry["scale"]], [[0.0] * features] * 2
    parts = [*linear, nothing[0], [1.0] * features] if _typed(entry["warped"], bool) else [*nothing, *linear]
    named = dict(zip(("knee", "width", "offset", "scale"), parts, strict=True))
    _array(entry, "scale", features, positive=True)
    whole = _group(
        entry | {"input_map": named | {"inputs": list(range(features)), "mix": entry["mix"]}}, features, outputs
    )
    used, mix = whole.radii.min(axis=0) < IGNORED_RADIUS, whole.input_map.mix
    axes = np.flatnonzero((used if mix is None else used | mix[:, used].any(axis=1)) | ~used.any())
    return Group(
        whole.basis, whole.input_map.keeping(axes), whole.centers[:, axes], whole.radii[:, axes], whole.weights
    )


def _coverage(entry: dict[str, Any], features: int) -> Coverage:
    balls, inputs = len(entry["means"]), _features(entry.get("inputs", list(range(features))), features)
    return Coverage(
        *(_array(entry, name, features, positive=name == "scale") for name in ("offset", "scale", "low", "high")),
        inputs,
        *(_array(entry, name, balls, len(inputs)) for name in ("means", "spreads")),
        *(_array(entry, name, balls, positive=True) for name in ("reaches", "counts")),
    )


def _errors(entry: dict[str, Any], balls: int, outputs: int) -> Errors:
    return Errors(
        _array(entry, "spread", outputs, positive=True),
        _array(entry, "local", balls, outputs),
        _array(entry, "quantiles", len(LEVELS), outputs),
    )


def _encoding(entry: dict[str, Any]) -> Encoding:
    columns = tuple(_column(column) for column in entry["columns"])
    _distinct([column.name for column in columns], str)
    return Encoding(
        columns, _typed(entry["named"], bool), tuple(map(_notation, _typed(entry.get("targets", []), list)))
    )


def _network(entry: dict[str, Any], main: RBFNetwork | None = None) -> RBFNetwork:
    encoding = main.encoding if main and "encoding" not in entry else _encoding(entry["encoding"])
    targets = _distinct(entry["targets"], str)
    _require(len(encoding.targets) in (0, len(targets)), "the targets and their notations differ in number")
    classes = None if entry["classes"] is None else _distinct(entry["classes"], str, int, float, bool)
    features, outputs, flat = len(encoding.owners), len(classes or targets), _typed(entry["flat"], bool)
    _require(entry["groups"], "it has no units")
    _require(not flat or (outputs == 1 and classes is None), "flat does not agree with the outputs")
    if main and "coverage" not in entry:
        _require(len(main.features) == features, "a network's features differ from the main one's")
        coverage = main.coverage
    else:
        coverage = None if entry["coverage"] is None else _coverage(entry["coverage"], features)
    _require(coverage or entry["errors"] is None, "it has errors but no coverage")
    return RBFNetwork(
        encoding,
        tuple(_group(group, features, outputs) for group in entry["groups"]),
        _array(entry, "intercept", outputs),
        targets,
        flat,
        classes,
        coverage,
        None if entry["errors"] is None or coverage is None else _errors(entry["errors"], len(coverage.means), outputs),
        None if entry["held_out_error"] is None else float(_array(entry, "held_out_error")),
        None if entry["input_relevance"] is None else _array(entry, "input_relevance", len(encoding.columns)),
        _typed(entry.get("centers_on_rows"), int, type(None)),
    )


def _snapshot(entry: dict[str, Any], main: RBFNetwork) -> Snapshot:
    phase, generation = _typed(entry["phase"], str), _typed(entry["generation"], int)
    return Snapshot(phase, generation, float(_array(entry, "train_rmse")), _network(entry["network"], main))
