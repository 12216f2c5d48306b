"""Outputs under a name that the user did not choose. Those destroy nothing."""

import filecmp
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rbfga.cli.console import note
from rbfga.errors import InputError
from rbfga.files import PathLike, check_writable, is_stream, replacing

_EXPORT = rb"\A.{3}A radial-basis-function \w+, exported by rbfga"
# By suffix, what a file that rbfga wrote holds.
MARKS = {
    ".json": rb'\A\{\s*"format":\s*"rbfga"',
    ".csv": rb"\Aproblem,size,method,seeds,",
    ".html": rb"\A<!doctype html>.{0,1000}<title>RBF network</title>",
    ".onnx": rb"\A\x08.\x12\x05rbfga",
    **dict.fromkeys((".py", ".c", ".js"), _EXPORT),
}


def foreign(path: Path, option: str = "--out") -> InputError:
    return InputError(f"{path} exists, and rbfga did not write it. Move it, or say where to write with {option}.")


def check_ours(path: Path) -> None:
    if path.is_file() and not re.search(MARKS[path.suffix], path.read_bytes(), re.DOTALL):
        raise foreign(path)


def unused(names: Iterator[Path]) -> Path:
    return next(name for name in names if not name.exists() and not name.is_symlink())


def keep_previous(path: Path) -> None:
    """Copy a file that is about to be replaced. Only a model keeps its suffix, so that no build picks up old code."""
    stem, suffix = (path.stem, path.suffix) if path.suffix == ".json" else (path.name, "")
    kept = unused(path.with_name(f"{stem}.previous-{number}{suffix}") for number in count(1))
    with replacing(kept) as temporary:
        shutil.copy2(path, temporary)
    note(f"Kept the previous {path} as {kept}")


@dataclass(frozen=True)
class Output:
    path: Path
    is_default: bool

    @staticmethod
    def checked(given: Path | None, default: Path, *inputs: PathLike) -> "Output":
        """Refuses, before any long work, what cannot or must not be written."""
        check_writable(given or default, *inputs)
        if given is None:
            check_ours(default)
        return Output(given or default, given is None)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """As `replacing`. Under a default name the previous file is kept, since it may be edited or a day's work."""
        with replacing(self.path) as temporary:
            yield temporary
            occupied = self.is_default and self.path.exists() and not is_stream(self.path)
            if occupied and not filecmp.cmp(self.path, temporary, shallow=False):
                keep_previous(self.path)
