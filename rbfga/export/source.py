"""Source code: a fixed template for each language, with the model filled in as data.

Users' names appear only inside string literals, escaped to ASCII; never in comments or identifiers.
"""

import json
from collections.abc import Callable
from importlib.resources import files
from string import Template
from textwrap import fill, indent
from typing import Any

import numpy as np

from rbfga.core.bases import Basis
from rbfga.core.formula import as_text
from rbfga.core.link import LINKS
from rbfga.export.description import bases_of, describe, has_long_labels
from rbfga.export.trust import describe_trust
from rbfga.network.encoding import level_text
from rbfga.network.model import RBFNetwork

WIDTH = 116
STRUCTS = {"columns": "rbf_column", "groups": "rbf_group", "curves": "rbf_curve", "patches": "rbf_patch"}
STRUCTS |= {"between": "rbf_between"}


def template(name: str) -> str:
    return (files("rbfga.export") / "templates" / name).read_text(encoding="utf-8")


def script_json(value: Any) -> str:
    """JSON that cannot end, or open a comment in, the HTML script element that holds it."""
    return json.dumps(value, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _formulas(basis: Basis, prefix: str = "") -> tuple[str, str, str]:
    """The value, the slope and the curvature. Only a basis that takes gradients ever needs the last."""
    curvature = as_text(basis.curvature, "s", prefix=prefix) if basis.takes_gradients else "0"
    return as_text(basis, "s", prefix=prefix), as_text(basis.slope, "s", "phi", prefix=prefix), curvature


def python_source(network: RBFNetwork) -> str:
    entry = "  (\n    lambda s: {},\n    lambda s, phi: {},\n    lambda s: {},\n  ),\n"
    return (
        Template(template("model.py.in")).substitute(
            summary=_summary(network),
            model=_laid_out(describe(network) | describe_trust(network), ascii),
            bases="".join(entry.format(*_formulas(basis, "math.")) for basis in bases_of(network)),
            trust=template("trust.py.in").rstrip(),
        )
        + "\n"
    )


def js_source(network: RBFNetwork) -> str:
    model = describe(network) | describe_trust(network)
    if has_long_labels(model):
        model["classes"] = list(map(_BigInt, model["classes"]))

    def literal(value: Any) -> str:
        return script_json(value) + "n" * isinstance(value, _BigInt)

    return Template(template("model.js.in")).substitute(
        summary=_summary(network),
        model=indent(_laid_out(model, literal), "  ").lstrip(),
        predictor=indent(js_predictor(bases_of(network)), "  "),
    )


class _BigInt(int):
    """A label that JavaScript's numbers would round."""


def js_predictor(bases: list[Basis]) -> str:
    """The script that defines `createPredictor`, for descriptions that use those bases."""
    entry = "  {{\n    value: (s) => {},\n    slope: (s, phi) => {},\n    curvature: (s) => {},\n  }},\n"
    formulas = "".join(entry.format(*_formulas(basis, "Math.")) for basis in bases)
    return f"const BASES = [\n{formulas}];\n\n{template('predictor.js')}\n{template('trust.js')}"


class _Tables(list[str]):
    """C arrays, each declared before those that point to it."""

    def initialiser(self, name: str, value: Any) -> str:
        """A dict is a struct. A list is its length and a pointer to a table of that name."""
        if isinstance(value, dict):
            parts = (self.initialiser(f"{name}_{key}", part) for key, part in value.items() if key != "name")
            return fill("{" + ", ".join(parts) + "}", WIDTH, subsequent_indent=" " * 5, break_on_hyphens=False)
        if isinstance(value, int | float):
            return repr(value + 0)  # a boolean as a number
        if not value:
            return "{0, NULL}"
        if isinstance(value[0], dict):
            kind = "struct " + STRUCTS[name.rpartition("_")[2]]
            body = "".join(f"    {self.initialiser(f'{name}_{i}', item)},\n" for i, item in enumerate(value))
        else:
            items = value if np.isscalar(value[0]) else np.ravel(value).tolist()
            kind = {str: "char *const", int: "int", float: "double"}[type(items[0])]
            body = _wrapped(items, _c_string if isinstance(items[0], str) else repr, "    ") + "\n"
        self.append(f"static const {kind} {name}[] = {{\n{body}}};\n")
        return f"{{{len(value)}, {name}}}"


def c_source(network: RBFNetwork) -> str:
    model, trust, tables = describe(network), describe_trust(network), _Tables()
    for name in "columns", "groups", "intercept", "lift":
        tables.initialiser(f"rbf_{name}", model[name])
    parts = {name: tables.initialiser(f"rbf_{name}", part) for name, part in trust.items()}
    patches = [len(patch["sites"]) for patch in trust["posterior"]["patches"]] if trust["posterior"] else []
    outputs = [level_text(label) for label in model["classes"] or model["targets"]]
    formulas = zip(*map(_formulas, bases_of(network)), strict=True)
    cases = ("\n".join(f"    case {i}: return {text};" for i, text in enumerate(texts)) for texts in formulas)
    return Template(template("model.c.in")).substitute(
        dict(zip(("values", "slopes", "curvatures"), cases, strict=True)),
        summary=_summary(network),
        inputs=len(network.inputs),
        features=len(network.features),
        outputs=len(outputs),
        classifier=int(network.classes is not None),
        link=LINKS.index(model["link"]),
        has_outside=int(trust["coverage"] is not None),
        has_interval=int(trust["errors"] is not None),
        work=max(sum(size * (size + 1) // 2 for size in patches), 1),
        largest_patch=max(patches, default=0),
        input_names="\n".join(f"    {_c_string(name)}," for name in network.inputs),
        output_names="\n".join(f"    {_c_string(name)}," for name in outputs),
        tables="".join(tables),
        gradient=template("gradient.c.in"),
        trust=Template(template("trust.c.in")).substitute(parts),
    )


def _summary(network: RBFNetwork) -> str:
    kind = "regressor" if network.classes is None else "classifier"
    sizes = f"inputs: {len(network.inputs)}, units: {network.n_centers}, outputs: {len(network.intercept)}"
    return f"A radial-basis-function {kind}, exported by rbfga ({sizes})."


def _c_string(text: str) -> str:
    """UTF-8 in octal, which unlike hex has a fixed length. Escaping `?` rules out trigraphs."""
    encoded = text.encode("utf-8", "surrogatepass")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in encoded) + '"'


def _wrapped(values: list[Any], literal: Callable[[Any], str], margin: str) -> str:
    """Numbers fill their lines; a text has a line to itself, because it must not be broken."""
    items = [literal(value) + "," for value in values]
    if any(isinstance(value, str) for value in values):
        return "\n".join(margin + item for item in items)
    return fill(" ".join(items), WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)


def _laid_out(value: Any, literal: Callable[[Any], str], margin: str = "") -> str:
    """Nested dicts and lists, which Python and JavaScript spell alike, with a line for each unit."""
    inner = margin + "  "
    if isinstance(value, dict):
        lines = (f"{inner}{literal(key)}: {_laid_out(item, literal, inner)},\n" for key, item in value.items())
        return "{\n" + "".join(lines) + margin + "}"
    if not isinstance(value, list):
        return literal(value)
    if value and not np.isscalar(value[0]):
        return "[\n" + "".join(f"{inner}{_laid_out(item, literal, inner)},\n" for item in value) + margin + "]"
    line = "[" + ", ".join(map(literal, value)) + "]"
    return line if len(inner + line) < WIDTH - 12 else f"[\n{_wrapped(value, literal, inner)}\n{margin}]"
