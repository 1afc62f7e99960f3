"""Writes a team's own `send`, as `dataclasses` writes a class's `__init__`.

It takes the team's fields as parameters, which spares each message a dict, and halves the cost of
sending. Whatever is unusual or wrong, it hands to `Agent.send`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..agent import Agent
from ..kinds import Kind, Kinds
from ..payloads import ABSENT, MOST_BYTES, packer

# Its own names end in two underscores, since a field may have any usual name.
_SEND = """
def send(agent__, to__, kind__, stray__=ABSENT__, /, {parameters} **further__):
    if stray__ is not ABSENT__:
        return plain_send__(agent__, to__, kind__, stray__)
    try:
        if further__:
            pass{branches}
    except FAULTS__:
        pass
    plain_send__(agent__, to__, kind__, **given__({fields}), **further__)
"""
_BRANCH = """
        elif kind__ == {kind.name!r}{has_its_fields}:
            body__ = pack__([{kind.code}, {values}])
            if len__(body__) <= {most}:
                return draft__((agent__.id, takers_{kind.code}__[to__], {kind.code}, body__))"""


def quick_send(kinds: Kinds, cast: np.ndarray, drafts: list[Any]) -> Callable[..., None]:
    """`cast` is the number of each agent's class. Messages are added to `drafts`."""
    names = dict.fromkeys(name for kind in kinds.values() for name in kind.fields)
    source = _SEND.format(
        parameters="".join(f"{name}=ABSENT__, " for name in names),
        branches="".join(_branch(kind, list(names)) for kind in kinds.values()),
        fields=", ".join(f"{name}={name}" for name in names),
    )
    known: dict[str, Any] = {
        "ABSENT__": ABSENT,
        "FAULTS__": (KeyError, TypeError, ValueError, RecursionError),
        "plain_send__": Agent.send,
        "given__": _given,
        "pack__": packer(),
        "len__": len,
        "draft__": drafts.extend,
    }
    takers: dict[tuple[bool, ...], dict[int, int]] = {}  # a look-up both checks and converts
    for kind in kinds.values():
        if (handles := tuple(map(bool, kind.signatures))) not in takers:
            takers[handles] = {a: a for a in np.flatnonzero(np.array(handles)[cast]).tolist()}
        known[f"takers_{kind.code}__"] = takers[handles]
    exec(compile(source, f"{__file__} (written)", "exec"), known)
    return known["send"]


def _branch(kind: Kind, names: list[str]) -> str:
    tests = (f" and {name} is{' not' * (name in kind.fields)} ABSENT__" for name in names)
    values = ", ".join(kind.fields)
    return _BRANCH.format(kind=kind, has_its_fields="".join(tests), values=values, most=MOST_BYTES)


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not ABSENT}
