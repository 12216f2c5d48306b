"""Writing files so that a kill or a full disk never damages what was there."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rbfga.errors import InputError

PathLike = str | os.PathLike[str]


def _sibling(path: Path) -> Path:
    # The suffix is kept, because writers choose their format by it.
    return path.with_name(f".{uuid.uuid4().hex}{path.suffix}")


def descriptor(path: PathLike) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    link = Path(path)
    if not link.exists():  # which rules out a loop of links, too
        return None
    while link.parent.resolve() != Path("/dev/fd").resolve():
        if not link.is_symlink():
            return None
        link = link.parent / link.readlink()
    return int(link.name) if link.name.isdigit() else None


def is_stream(path: Path) -> bool:
    """Devices, pipes and files that the shell has opened must be written to, never replaced."""
    return path.exists() and not path.is_dir() and (not path.is_file() or descriptor(path) is not None)


@contextmanager
def _appending(number: int, suffix: str) -> Iterator[Path]:
    # Opening the name again would empty a file that the shell opened with >>.
    with tempfile.TemporaryDirectory() as folder:
        yield (temporary := Path(folder, f"output{suffix}"))
        sys.stdout.flush()
        with temporary.open("rb") as written, os.fdopen(number, "wb", closefd=False) as stream:
            shutil.copyfileobj(written, stream)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is whole and on disk."""
    if (number := descriptor(path)) is not None:
        with _appending(number, Path(path).suffix) as temporary:
            yield temporary
        return
    if is_stream(Path(path)):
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
    if is_stream(target):
        return
    probe = _sibling(target.resolve())
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another output path.") from error
