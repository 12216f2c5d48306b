"""Writing files so that a kill or a full disk never damages what was there."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rbfga.errors import InputError

PathLike = str | os.PathLike[str]


def _sibling(path: Path) -> Path:
    # The suffix is kept, because writers choose their format by it.
    return path.with_name(f".{uuid.uuid4().hex}{path.suffix}")


def _is_stream(path: Path) -> bool:
    """Devices and pipes must be written to, never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is whole and on disk."""
    if _is_stream(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()
    temporary = _sibling(target)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: PathLike, *inputs: PathLike) -> None:
    """Refuse, before any long work, an output that cannot be written or that is one of the inputs."""
    target = Path(path)
    if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten. Choose another output path.")
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if _is_stream(target):
        return
    probe = _sibling(target.resolve())
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another output path.") from error
