"""The model file's JSON: writing it, and checking what is read. docs/model-format.md describes it."""

import json
import zlib
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rbfga import limits
from rbfga.core.bases import Basis
from rbfga.core.bases.own import OwnBasis
from rbfga.core.input_map import InputMap
from rbfga.core.link import IDENTITY, LINKS, Link
from rbfga.errors import InputError
from rbfga.files import PathLike, replacing
from rbfga.network.coverage import LEVELS, PREDICTION, Coverage, Curve, Errors
from rbfga.network.encoding import Column, Encoding
from rbfga.network.group import IGNORED_RADIUS, Group
from rbfga.network.notation import KINDS, Notation
from rbfga.network.posterior import Posterior

FORMAT = "rbfga"
VERSION = 2
Built = TypeVar("Built")


def write(path: PathLike, network: Any, **record: Any) -> None:
    document = {"format": FORMAT, "version": VERSION, "network": network}
    document |= {"front": [], "history": {}, "replay": [], "settings": {}} | record
    document["checksum"] = _checksum(document)
    text = json.dumps(document, default=as_plain, allow_nan=False, separators=(",", ":"))
    if len(text) > limits.MODEL_FILE_BYTES:
        raise InputError(f"The model is over the limit of {limits.MODEL_FILE_BYTES >> 20} MB. Use fewer units.")
    with replacing(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def read(path: PathLike, build: Callable[[dict[str, Any]], Built]) -> Built:
    """What `build` makes of the file. Whatever it finds wrong is reported as damage."""
    document = _document(Path(path))
    try:
        stated = document.pop("checksum", None)
        require(stated is None or stated == _checksum(document), "its content does not match its checksum")
        return build(document)
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is damaged: {cause}. Restore it from a copy, or fit again.") from error


def as_plain(value: Any) -> Any:
    if isinstance(value, OwnBasis):
        raise InputError(f"A model file cannot hold your own basis {value.name!r}. Export the model, or pickle it.")
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"{value!r} cannot be saved. Class labels must be text, numbers or booleans.")


def _checksum(document: dict[str, Any]) -> int:
    """Of the content, not the layout: a changed digit would otherwise load as a different, valid model."""
    return zlib.crc32(json.dumps(document, default=as_plain, sort_keys=True, separators=(",", ":")).encode())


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


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def typed(value: Any, *kinds: type) -> Any:
    require(type(value) in kinds, f"found {type(value).__name__} in place of {kinds[0].__name__}")
    return value


def _distinct(values: Any, *kinds: type) -> tuple[Any, ...]:
    items = tuple(typed(item, *kinds) for item in typed(values, list))
    require(items and len(set(items)) == len(items), "a list of names is empty or has repeats")
    return items


def checked_array(
    entry: dict[str, Any], name: str, *shape: int, positive: bool = False, empty: bool = False
) -> np.ndarray:
    array = np.array(entry[name])
    if empty and not array.size and 0 in shape:
        return np.empty(shape)
    require(array.shape == shape and array.size, f"{name} has shape {array.shape}, not {shape}")
    require(array.dtype.kind in "fi" and np.isfinite(array).all(), f"{name} holds something other than numbers")
    require(not positive or (array > 0).all(), f"{name} must be positive")
    return array


def _if_present(entry: dict[str, Any], name: str, *shape: int) -> np.ndarray | None:
    return None if entry.get(name) is None else checked_array(entry, name, *shape)


def _notation(entry: dict[str, Any] | None) -> Notation | None:
    if entry is None:
        return None
    require(entry["kind"] in KINDS and entry["decimal"] in (None, ".", ","), "a column's notation is unknown")
    return Notation(
        entry["kind"],
        typed(entry["unit"], str),
        typed(entry["percent"], bool),
        entry["decimal"],
        typed(entry["thousands"], bool),
        typed(entry["day_first"], bool, type(None)),
    )


def _column(entry: dict[str, Any]) -> Column:
    levels = None if entry["levels"] is None else _distinct(entry["levels"], str)
    period = None if entry.get("period") is None else float(checked_array(entry, "period", positive=True))
    require(period is None or levels is None, "a category has a period")
    width, scores = 2 if period else 1 if levels is None else len(levels), None
    if entry.get("scores") is not None:
        width = len(entry["fill"])
        scores = tuple(map(tuple, checked_array(entry, "scores", len(levels or ()), width).astype(float).tolist()))
    fill = tuple(checked_array(entry, "fill", width).astype(float).tolist())
    notation = _notation(entry.get("notation"))
    whole = typed(entry.get("whole", False), bool)
    name, had_gaps = typed(entry["name"], str), typed(entry["had_gaps"], bool)
    start = float(checked_array(entry, "start")) if period else 0.0
    return Column(name, fill, levels, had_gaps, notation, scores, whole, period, start)


def _features(positions: Any, features: int) -> tuple[int, ...]:
    inputs = _distinct(positions, int)
    require(min(inputs) >= 0 and max(inputs) < features, "inputs names a feature that there is not")
    return inputs


def _input_map(entry: dict[str, Any], features: int) -> InputMap:
    inputs = _features(entry["inputs"], features)
    knee, width, offset, scale = (
        checked_array(entry, name, len(inputs), positive=name == "scale")
        for name in ("knee", "width", "offset", "scale")
    )
    require((width >= 0).all(), "width must not be negative")
    mix = None if entry["mix"] is None else checked_array(entry, "mix", len(inputs), len(inputs))
    return InputMap(inputs, knee, width, offset, scale, mix)


def _group(entry: dict[str, Any], features: int, outputs: int) -> Group:
    if "input_map" not in entry:
        return _version_1_group(entry, features, outputs)
    input_map, units = _input_map(entry["input_map"], features), len(entry["centers"])
    axes = len(input_map.inputs)
    linear, quadratic = (
        _if_present(entry, "linear", axes, outputs),
        _if_present(entry, "quadratic", outputs, axes, axes),
    )
    require(quadratic is None if linear is None else input_map.mix is None, "a tail is incomplete, or has a mix")
    basis = Basis(entry["basis"]["name"], entry["basis"]["power"])
    dipoles = _if_present(entry, "dipoles", units, axes, outputs)
    require(dipoles is None or (basis.takes_gradients and input_map.mix is None), "dipoles do not suit their group")
    return Group(
        basis,
        input_map,
        checked_array(entry, "centers", units, axes, empty=True),
        checked_array(entry, "radii", units, axes, positive=True, empty=True),
        checked_array(entry, "weights", units, outputs, empty=True),
        linear,
        quadratic,
        dipoles,
    )


def _version_1_group(entry: dict[str, Any], features: int, outputs: int) -> Group:
    """It warped every feature or none, and marked an axis that it ignored by a huge radius."""
    linear, nothing = [entry["offset"], entry["scale"]], [[0.0] * features] * 2
    parts = [*linear, nothing[0], [1.0] * features] if typed(entry["warped"], bool) else [*nothing, *linear]
    named = dict(zip(("knee", "width", "offset", "scale"), parts, strict=True))
    checked_array(entry, "scale", features, positive=True)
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
    offset, scale, low, high = (
        checked_array(entry, name, features, positive=name == "scale") for name in ("offset", "scale", "low", "high")
    )
    means, spreads = (checked_array(entry, name, balls, len(inputs)) for name in ("means", "spreads"))
    reaches, counts = (checked_array(entry, name, balls, positive=True) for name in ("reaches", "counts"))
    holes = _if_present(entry, "holes", len(entry.get("holes") or ()), len(inputs) + 1)
    spacing = 1.0 if holes is None else float(checked_array(entry, "spacing", positive=True))
    failures = typed(entry.get("failures", 0), int)
    require(0 <= failures <= (0 if holes is None else len(holes)), "it has more failures than holes")
    return Coverage(offset, scale, low, high, inputs, means, spreads, reaches, counts, holes, spacing, failures)


def _link(entry: dict[str, Any] | None, outputs: int) -> Link:
    require(entry is None or entry["name"] in LINKS, "its link is unknown")
    return IDENTITY if entry is None else Link(entry["name"], _if_present(entry, "lift", outputs))


def _posterior(entry: dict[str, Any] | None, group: Group) -> Posterior | None:
    if entry is None:
        return None
    (units, axes), outputs = group.centers.shape, group.weights.shape[1]
    sources = tuple(typed(unit, int) for unit in entry.get("sources", ()))
    directions, sites = (
        checked_array(entry, "directions", len(sources), axes) if sources else None,
        units + len(sources),
    )
    require(set(sources) <= set(range(units)) and (group.dipoles is None) != bool(sources), "slopes do not match")
    shapes = {"linear": (), "quadratic": (), "nuggets": (sites,), "variance": (outputs,), "between": (axes, outputs)}
    linear, quadratic, nuggets, variance, between = parts = [checked_array(entry, n, *shapes[n]) for n in shapes]
    require(all((part >= 0).all() for part in parts), "a variance is negative")
    gaps = tuple(tuple(typed(unit, int) for unit in missing) for missing in entry["gaps"])
    require(len(gaps) == outputs and all(set(one) < set(range(sites)) for one in gaps), "gaps do not match the units")
    return Posterior(float(linear), float(quadratic), nuggets, variance, between, gaps, sources, directions)


def _curve(entry: dict[str, Any], features: int, outputs: int) -> Curve:
    output, feature = typed(entry["output"], int), typed(entry["feature"], int)
    require(0 <= output < outputs and PREDICTION <= feature < features, "a curve names what there is not")
    return Curve(output, feature, *(checked_array(entry, name, len(entry["knots"])) for name in ("knots", "logs")))


def _errors(entry: dict[str, Any], coverage: Coverage, outputs: int) -> Errors:
    return Errors(
        checked_array(entry, "spread", outputs, positive=True),
        checked_array(entry, "local", len(coverage.means), outputs),
        checked_array(entry, "quantiles", len(LEVELS), outputs),
        tuple(_curve(curve, len(coverage.offset), outputs) for curve in entry.get("curves", ())),
    )


def _encoding(entry: dict[str, Any]) -> Encoding:
    columns = tuple(_column(column) for column in entry["columns"])
    _distinct([column.name for column in columns], str)
    return Encoding(columns, typed(entry["named"], bool), tuple(map(_notation, typed(entry.get("targets", []), list))))


def network_fields(entry: dict[str, Any], main: Any = None) -> tuple[Any, ...]:
    """The arguments of an `RBFNetwork`. What the entry leaves out, it shares with the `main` network."""
    encoding = main.encoding if main and "encoding" not in entry else _encoding(entry["encoding"])
    targets = _distinct(entry["targets"], str)
    require(len(encoding.targets) in (0, len(targets)), "the targets and their notations differ in number")
    classes = None if entry["classes"] is None else _distinct(entry["classes"], str, int, float, bool)
    features, outputs, flat = len(encoding.owners), len(classes or targets), typed(entry["flat"], bool)
    require(entry["groups"], "it has no units")
    require(not flat or (outputs == 1 and classes is None), "flat does not agree with the outputs")
    if main and "coverage" not in entry:
        require(len(main.features) == features, "a network's features differ from the main one's")
        coverage = main.coverage
    else:
        coverage = None if entry["coverage"] is None else _coverage(entry["coverage"], features)
    require(coverage or entry["errors"] is None, "it has errors but no coverage")
    groups = tuple(_group(group, features, outputs) for group in entry["groups"])
    return (
        encoding,
        groups,
        checked_array(entry, "intercept", outputs),
        targets,
        flat,
        classes,
        coverage,
        None if entry["errors"] is None or coverage is None else _errors(entry["errors"], coverage, outputs),
        None if entry["held_out_error"] is None else float(checked_array(entry, "held_out_error")),
        None if entry["input_relevance"] is None else checked_array(entry, "input_relevance", len(encoding.columns)),
        typed(entry.get("centers_on_rows"), int, type(None)),
        _if_present(entry, "target_errors", outputs),
        _if_present(entry, "target_relevance", outputs, len(encoding.columns)),
        _link(entry.get("link"), outputs),
        _posterior(entry.get("posterior"), groups[0]),
    )
