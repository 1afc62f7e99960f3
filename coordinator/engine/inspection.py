"""An agent's state as text, for people. Reading it changes nothing, and cannot fail a mission."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..contract import Host, attributes_of
from ..guards.conformance import CODE_FAILED

MOST_VALUES, MOST_ITEMS, MOST_CHARACTERS, MOST_POINTS = 50, 100, 1000, 500


def inspected(host: Host[Any], agents: Sequence[int], row: int, step: int) -> str:
    """JSON: pairs of a name and its value as text, and the points of the agent's picture."""
    agent = int(agents[row])
    try:
        state = type(host).state_of(host, step, agent)
        values = (_rows_of(host, agents, row) if state is None else state).items()
        texts = [(str(name), _text(value)) for name, value in itertools.islice(values, MOST_VALUES)]
        points = np.array(type(host).picture_of(host, step, agent), float).reshape(-1, 2)
        picture = points[np.isfinite(points).all(axis=1)][:MOST_POINTS].round(3).tolist()
    except CODE_FAILED as error:
        texts, picture = [("It cannot be read", f"{type(error).__name__}: {error}")], []
    return json.dumps([texts, picture], separators=(",", ":"))


def _rows_of(host: Host[Any], agents: Sequence[int], row: int) -> dict[str, Any]:
    """Its entry in each public attribute that has one for every agent."""
    found, agent = {}, int(agents[row])
    for name, value in attributes_of(host).items():
        if name.startswith("_"):
            continue
        if isinstance(value, Mapping) and len(value) == len(agents) and agent in value:
            found[name] = value[agent]
        is_row = isinstance(value, list | np.ndarray) and getattr(value, "ndim", 1)
        if is_row and len(value) == len(agents):
            found[name] = value[row]
    return found


def _text(value: Any, depth: int = 0) -> str:
    """Cut short before it is spelled, so that a large value costs little."""
    if isinstance(value, np.ndarray | np.void) and value.dtype.names and not value.ndim:
        value = dict(zip(value.dtype.names, value.tolist(), strict=True))
    elif isinstance(value, np.ndarray):
        value = value[(slice(MOST_ITEMS + 1),) * min(value.ndim, 2)].tolist()
    elif isinstance(value, np.generic):
        value = value.item()
    elif type(value).__repr__ is object.__repr__:  # that would give only an address
        inner = attributes_of(value).items() if depth < 2 else ()
        shown = (f"{name}={_text(each, depth + 1)}" for name, each in inner if name[0] != "_")
        return f"{type(value).__name__}({', '.join(shown)})"[:MOST_CHARACTERS]
    count = len(value) if isinstance(value, dict | list | tuple | set | frozenset) else 0
    if count > MOST_ITEMS:
        first = itertools.islice(value.items() if isinstance(value, dict) else value, MOST_ITEMS)
        value = dict(first) if isinstance(value, dict) else list(first)
    text = value if type(value) is str and not depth else repr(value)
    return text[:MOST_CHARACTERS] + "…" * (count > MOST_ITEMS or len(text) > MOST_CHARACTERS)
