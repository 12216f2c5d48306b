"""A network as standalone Python, C, JavaScript or ONNX. docs/export.md shows how to call each."""

from rbfga.errors import InputError
from rbfga.export.source import c_source, js_source, python_source
from rbfga.network.model import RBFNetwork

__all__ = ["SUFFIXES", "export"]

SUFFIXES = {"python": ".py", "c": ".c", "js": ".js", "onnx": ".onnx"}


def export(network: RBFNetwork, to: str) -> bytes:
    """The content of a file that predicts as `network` does, without rbfga. `to` is a key of `SUFFIXES`."""
    if not isinstance(network, RBFNetwork):
        raise InputError(f"export takes an RBFNetwork, not {type(network).__name__}. Pass the model's network_.")
    if to not in SUFFIXES:
        raise InputError(f"Cannot export to {to!r}. Use one of {', '.join(SUFFIXES)}.")
    if to != "onnx":
        return {"python": python_source, "c": c_source, "js": js_source}[to](network).encode("ascii")
    try:
        from rbfga.export.graph import onnx_model
    except ModuleNotFoundError as error:
        raise InputError("Exporting to ONNX needs the onnx package. Install it with `pip install onnx`.") from error
    return onnx_model(network).SerializeToString()
