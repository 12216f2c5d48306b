"""A study's problems: built-in ones, or files."""

from pathlib import Path
from typing import Any, NamedTuple

from rbfga.errors import InputError
from rbfga.problems import PROBLEMS, load_problem
from rbfga.runner import Case
from rbfga.study.keys import checked
from rbfga.tables import read_table, select

READING = {"header": bool, "separator": str, "decimal": str, "day_first": bool, "sheet": str | int, "encoding": str}
COLUMNS = ("target", "ignore", "categorical", "keep")
KINDS: dict[str, Any] = {
    "data": str,
    "name": str,
    "n_centers": int | list,
    "task": str,
    "test_rows": int,
    **dict.fromkeys(COLUMNS, str | int | list),
    **READING,
}


class Entry(NamedTuple):
    case: Case
    settings: dict[str, Any]  # for every method that does not give its own
    file: Path | None = None
    understood: str = ""  # what was made of the file


def load_entry(given: Any, folder: Path) -> Entry:
    """A file is looked for beside the study file, and wins over a built-in problem of the same name."""
    entry = checked({"data": given} if isinstance(given, str) else given, KINDS, "A problem")
    if "data" not in entry:
        raise InputError(f'The problem {given!r} needs data = "a file or a built-in name".')
    for key, value in entry.items():
        if not isinstance(value, KINDS[key]):
            raise InputError(f"A problem's {key} cannot be {value!r}.")
    source, path = entry["data"], folder / entry["data"]
    settings = {"n_centers": entry["n_centers"]} if "n_centers" in entry else {}
    if source in PROBLEMS and not path.is_file():
        checked(entry, ("data", "name", "n_centers"), f"The built-in problem {source!r}")
        case = Case.of(load_problem(source))
        return Entry(Case(entry.get("name", source), case.X, case.y, test_rows=case.test_rows), settings)
    if not path.is_file():
        raise InputError(f"There is no file {path} or built-in problem {source!r}. Those are: {', '.join(PROBLEMS)}.")
    target, ignore, categorical, keep = (
        names if isinstance(names := entry.get(key, []), list) else [names] for key in COLUMNS
    )
    table = read_table(path, **{key: entry[key] for key in READING if key in entry})
    found = select(table, target, ignore, entry.get("task", "auto"), categorical=categorical, keep=keep)
    case = Case(entry.get("name", path.stem), found.X, found.y, found.task == "classification", entry.get("test_rows"))
    return Entry(case, settings, path, f"{source}: {found.summary()}")
