"""A model as one live web page that works offline. docs/explore.md describes it."""

import base64
import hashlib
from importlib.resources import files
from string import Template
from typing import Any

from rbfga.errors import InputError
from rbfga.explore.content import page_bases, page_content
from rbfga.export.source import js_predictor, script_json
from rbfga.network.storage import ModelFile

__all__ = ["page"]

SCRIPTS = ("elements", "model", "plot", "pictures", "response", "solver", "layout", "playground", "replay", "main")


def page(model: ModelFile, X: Any = None, y: Any = None) -> str:
    """The HTML, all ASCII. A sample of the rows `X` and their targets `y`, if given, is written into it."""
    if not isinstance(model, ModelFile):
        raise InputError(
            f"page takes a ModelFile, not {type(model).__name__}. Use ModelFile.load or ModelFile(network)."
        )
    style = _asset("page.css")
    script = "\n".join(['"use strict";', js_predictor(page_bases(model)), *(_asset(f"{name}.js") for name in SCRIPTS)])
    return Template(_asset("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        content=script_json(page_content(model, X, y)),
    )


def _asset(name: str) -> str:
    return (files("rbfga.explore") / "assets" / name).read_text(encoding="ascii")


def _hash(text: str) -> str:
    """How a Content Security Policy names the one inline script or style that may run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
