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
from rbfga.network.encoding import level_text
from rbfga.network.model import RBFNetwork

WIDTH = 116


def template(name: str) -> str:
    return (files("rbfga.export") / "templates" / name).read_text(encoding="utf-8")


def script_json(value: Any) -> str:
    """JSON that cannot end, or open a comment in, the HTML script element that holds it."""
    return json.dumps(value, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def python_source(network: RBFNetwork) -> str:
    model = _laid_out(describe(network), ascii)
    bases = ", ".join(f"lambda s: {as_text(basis, 's', prefix='math.')}" for basis in bases_of(network))
    return Template(template("model.py.in")).substitute(summary=_summary(network), model=model, bases=bases)


def js_source(network: RBFNetwork) -> str:
    model = describe(network)
    suffix = "n" * has_long_labels(model)  # BigInt; labels are the only integers

    def literal(value: Any) -> str:
        return script_json(value) + suffix * (type(value) is int)

    return Template(template("model.js.in")).substitute(
        summary=_summary(network),
        model=indent(_laid_out(model, literal), "  ").lstrip(),
        predictor=indent(js_predictor(bases_of(network)), "  "),
    )


def js_predictor(bases: list[Basis]) -> str:
    """The script that defines `createPredictor`, for descriptions that use those bases."""
    formulas = ", ".join(f"(s) => {as_text(basis, 's', prefix='Math.')}" for basis in bases)
    return f"const BASES = [{formulas}];\n\n{template('predictor.js')}"


def c_source(network: RBFNetwork) -> str:
    model = describe(network)
    tables, columns, groups = [], [], []

    def table(name: str, values: Any, kind: str = "double", literal: Callable[[Any], str] = repr) -> str:
        if not values:
            return "NULL"
        rows = values if isinstance(values[0], list) else [values]
        body = "".join(_wrapped(row, literal, "    ") + "\n" for row in rows)
        tables.append(f"static const {kind} {name}[] = {{\n{body}}};\n")
        return name

    for i, column in enumerate(model["columns"]):
        levels = table(f"rbf_levels_{i}", column["levels"], "char *const", _c_string)
        fills = table(f"rbf_fill_{i}", column["fill"])
        scores, sizes = (
            table(f"rbf_scores_{i}", column["scores"]),
            f"{len(column['levels'] or ())}, {len(column['fill'])}",
        )
        columns.append(f"    {{{sizes}, {levels}, {fills}, {scores}, {column['had_gaps']:d}}},")
    for i, group in enumerate(model["groups"]):
        names = ("knee", "width", "offset", "scale", "mix", "centers", "radii", "weights", "linear", "quadratic")
        arrays = [
            table(f"rbf_inputs_{i}", group["inputs"], "int"),
            *(table(f"rbf_{name}_{i}", group[name]) for name in names),
        ]
        sizes = f"{group['basis']}, {len(group['inputs'])}, {len(group['centers'])}"
        groups.append(
            f"    {{{sizes},\n{fill(', '.join(arrays), WIDTH, initial_indent=' ' * 5, subsequent_indent=' ' * 5)}}},"
        )
    table("rbf_intercept", model["intercept"])
    table("rbf_lift", model["lift"])
    outputs = [level_text(label) for label in model["classes"] or model["targets"]]
    return Template(template("model.c.in")).substitute(
        summary=_summary(network),
        inputs=len(network.inputs),
        features=len(network.features),
        outputs=len(outputs),
        classifier=int(network.classes is not None),
        link=LINKS.index(model["link"]),
        input_names="\n".join(f"    {_c_string(name)}," for name in network.inputs),
        output_names="\n".join(f"    {_c_string(name)}," for name in outputs),
        tables="".join(tables),
        columns="\n".join(columns),
        groups="\n".join(groups),
        bases="\n".join(f"    case {i}: return {as_text(basis, 's')};" for i, basis in enumerate(bases_of(network))),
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
