"""Checking the tables of a study file. A key that is not understood is refused, since it would change nothing."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from rbfga.errors import InputError


def checked(table: Any, known: Collection[str], where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table of keys and values, not {table!r}.")
    for key in table:
        if key not in known:
            close = get_close_matches(key, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It takes: {', '.join(known)}."
            raise InputError(f"{where} has no setting {key!r}. {hint}")
    return table
