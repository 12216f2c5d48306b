"""The network as an ONNX graph in double precision, from operators that ONNX Runtime has for doubles."""

from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from rbfga.core.formula import trace
from rbfga.core.input_map import FARTHEST
from rbfga.core.link import LARGEST_LOG
from rbfga.export.description import bases_of, describe
from rbfga.export.source import script_json
from rbfga.network.model import RBFNetwork

OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
OPERATORS = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "negative": "Neg"}
OPERATORS |= {"power": "Pow", "exp": "Exp", "log": "Log", "sqrt": "Sqrt"}
UNKNOWN, GAP = -1, -2
USAGE = """A radial-basis-function network, exported by rbfga. The metadata lists the columns of each input.
X: float64 (rows, numeric inputs), NaN for a gap. categories: text (rows, category inputs), "" for a gap.
A regressor gives prediction; a classifier gives label and probabilities."""


class _Nodes:
    """Calling it adds a node and returns its output's name. Inputs other than names become constants."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (f"{prefix}{number}" for number in count())

    def __call__(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or next(self._names)
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def operation(self, name: str, *operands: Any) -> str:
        return self(OPERATORS[name], *operands)

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self.constants[-1].name

    def graph(self, name: str, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]) -> Any:
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants)


def _doubles(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)


def onnx_model(network: RBFNetwork) -> onnx.ModelProto:
    model, node = describe(network), _Nodes("t")
    numeric = [column["name"] for column in model["columns"] if column["levels"] is None]
    categories = [column["name"] for column in model["columns"] if column["levels"] is not None]
    inputs = [
        helper.make_tensor_value_info(name, kind, ["rows", len(columns)])
        for name, kind, columns in (("X", TensorProto.DOUBLE, numeric), ("categories", TensorProto.STRING, categories))
        if columns
    ]
    features, scores = _features(node, model["columns"]), model["intercept"]
    for index, group in enumerate(model["groups"]):
        u = _mapped(node, features, group)
        if group["centers"]:
            s = _squared_distances(node, u, group, f"group{index}_")
            phi = trace(basis := bases_of(network)[group["basis"]], node.operation, s)
            scores = node("Add", node("MatMul", phi, group["weights"]), scores)
            if group["dipoles"]:
                scores = node("Add", _dipoles(node, u, trace(basis.slope, node.operation, s, phi), group), scores)
        if group["linear"] or not group["centers"]:  # even a constant needs a row for each of the input's
            scores = node("Add", _tail(node, u, group, len(model["intercept"])), scores)
    outputs = _outputs(node, _mean(node, scores, model), model)
    graph = node.graph("rbf_network", inputs, outputs)
    result = helper.make_model(graph, opset_imports=OPSETS, ir_version=8, producer_name="rbfga", doc_string=USAGE)
    names = {"X": numeric, "categories": categories, "targets": model["targets"], "classes": model["classes"]}
    helper.set_model_props(result, {key: script_json(value) for key, value in names.items()})
    return result


def _features(node: _Nodes, columns: list[dict[str, Any]]) -> str:
    """(rows, features)."""
    parts, numbers, categories = [], count(), count()
    for column in columns:
        levels = column["levels"]
        if levels is None:
            value = node("Gather", "X", [next(numbers)], axis=1)
            gap = unknown = node("IsNaN", value)
            value = _on_circle(node, value, column["period"]) if column["period"] else value
        else:
            codes = {"": GAP} | {level: code for code, level in enumerate(levels)}
            text = node("Gather", "categories", [next(categories)], axis=1)
            table: dict[str, Any] = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
            code = node("LabelEncoder", text, domain="ai.onnx.ml", default_int64=UNKNOWN, **table)
            if column["scores"] is None:
                value = node("Cast", node("Equal", code, np.arange(len(levels))), to=TensorProto.DOUBLE)
            else:
                value = node("Gather", column["scores"], node("Squeeze", node("Max", code, 0), [1]), axis=0)
            gap, unknown = node("Equal", code, GAP), node("Less", code, 0)
        parts.append(node("Where", unknown, column["fill"], value))
        if column["had_gaps"]:
            parts.append(node("Cast", gap, to=TensorProto.DOUBLE))
    return node("Concat", *parts, axis=1)


def _on_circle(node: _Nodes, value: str, period: float) -> str:
    """(rows, 2). Cos exists only in single precision, so both are sines."""
    rest = node("Mod", value, period, fmod=1)
    rest = node("Where", node("Less", rest, 0.0), node("Add", rest, period), rest)
    return node("Sin", node("Mul", node("Add", node("Div", rest, period), [0.25, 0.0]), 2 * np.pi))


def _mapped(node: _Nodes, features: str, group: dict[str, Any]) -> str:
    """(rows, axes)."""
    u, warped = node("Gather", features, group["inputs"], axis=1), np.array(group["width"]) > 0
    if warped.any():  # Asinh exists only in single precision
        bent = node("Div", node("Sub", u, group["knee"]), np.where(warped, group["width"], 1.0))
        bent = node("Clip", bent, -FARTHEST, FARTHEST)
        root = node("Sqrt", node("Add", node("Mul", bent, bent), 1.0))
        u = node("Where", warped, node("Mul", node("Sign", bent), node("Log", node("Add", node("Abs", bent), root))), u)
    u = node("Clip", node("Div", node("Sub", u, group["offset"]), group["scale"]), -FARTHEST, FARTHEST)
    return u if group["mix"] is None else node("MatMul", u, group["mix"])


def _squared_distances(node: _Nodes, u: str, group: dict[str, Any], prefix: str) -> str:
    """Summed one axis at a time: broadcasting all at once would need rows x units x features of memory."""
    centers, radii = np.array(group["centers"]), np.array(group["radii"])
    units, step = len(centers), _Nodes(prefix)
    total, value, center, radius = (prefix + name for name in ("total", "value", "center", "radius"))
    ratio = step("Div", step("Sub", value, center), radius)
    body = step.graph(
        prefix + "axis",
        [_doubles(total, "rows", units), _doubles(value, "rows", 1), _doubles(center, units), _doubles(radius, units)],
        [_doubles(step("Add", total, step("Mul", ratio, ratio)), "rows", units)],
    )
    shape = node("Concat", node("Shape", u, end=1), [units], axis=0)
    zeros = node("ConstantOfShape", shape, value=numpy_helper.from_array(np.zeros(1)))
    axes = node("Unsqueeze", node("Transpose", u), [2])
    return node("Scan", zeros, axes, centers.T, radii.T, body=body, num_scan_inputs=3)


def _dipoles(node: _Nodes, u: str, slope: str, group: dict[str, Any]) -> str:
    """The sum over units and axes of slope * dipole * 2 (centre - u) / radius^2."""
    pulled = 2 * np.array(group["dipoles"]) / np.square(group["radii"])[:, None]
    units, outputs, axes = pulled.shape
    fixed = node("MatMul", slope, np.einsum("joa,ja->jo", pulled, group["centers"]))
    repeated = node("Gather", u, np.tile(range(axes), outputs), axis=1)
    terms = node("Mul", node("MatMul", slope, pulled.reshape(units, -1)), repeated)
    return node("Sub", fixed, node("MatMul", terms, np.eye(outputs).repeat(axes, axis=0)))


def _tail(node: _Nodes, u: str, group: dict[str, Any], outputs: int) -> str:
    axes = len(group["inputs"])
    total = node("MatMul", u, np.transpose(group["linear"] or np.zeros((outputs, axes))))
    if group["quadratic"] is None:
        return total
    first, second = (node("Gather", u, index.ravel(), axis=1) for index in np.indices((axes, axes)))
    return node("Add", total, node("MatMul", node("Mul", first, second), np.transpose(group["quadratic"])))


def _mean(node: _Nodes, sums: str, model: dict[str, Any]) -> str:
    if model["link"] == "log":
        return node("Exp", node("Min", node("Add", sums, model["lift"]), LARGEST_LOG))
    if model["link"] == "sqrt":
        root = node("Max", sums, 0.0)
        return node("Add", node("Mul", root, root), model["lift"])
    return sums


def _outputs(node: _Nodes, scores: str, model: dict[str, Any]) -> list[onnx.ValueInfoProto]:
    width = len(model["intercept"])
    if model["flat"]:
        return [_doubles(node("Squeeze", scores, [1], output="prediction"), "rows")]
    if model["classes"] is None:
        return [_doubles(node("Identity", scores, output="prediction"), "rows", width)]
    labels = np.array(model["classes"])
    label = node("Gather", labels, node("ArgMax", scores, axis=1, keepdims=0), output="label")
    return [
        helper.make_tensor_value_info(label, helper.np_dtype_to_tensor_dtype(labels.dtype), ["rows"]),
        _doubles(node("Softmax", scores, axis=1, output="probabilities"), "rows", width),
    ]
