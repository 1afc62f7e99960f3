"""Reads the TOML files that people write by hand: studies and scenarios."""

import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from ..errors import InputError, suggest
from .files import PathLike
from .spelling import column_key
from .text_files import read_text

MAX_BYTES = 1_000_000


def read_toml(path: PathLike, what: str) -> dict[str, Any]:
    """The contents of a file; `what` names its kind in messages, such as "study"."""
    text = read_text(path, what, MAX_BYTES)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} nests its lists or tables too deeply for a {what}.") from None
    except ValueError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write each key once, as key = 2.5, key = "text" '
            "or key = [1, 2]."
        ) from None


def spelled(key: Any, known: Collection[str], place: str) -> str:
    """The known name that `key` spells, in any letter case and with hyphens for underscores."""
    if key in known:
        return key
    plain = column_key(str(key))
    for name in known:
        if column_key(name) == plain:
            return name
    raise InputError(f"There is no `{str(key)[:60]}` in {place}. {suggest(plain, known)}")


def keyed(table: Any, known: Collection[str], place: str) -> dict[str, Any]:
    """`table` with each key spelled as in `known`; `place` names it, such as "[grid]"."""
    if not isinstance(table, Mapping):
        raise InputError(f"{place} must be a table of key = value, not {str(table)[:60]!r}.")
    values = {}
    for key, value in table.items():
        name = spelled(key, known, place)
        if name in values:
            raise InputError(f"`{name}` appears twice in {place}. Keep one.")
        values[name] = value
    return values
