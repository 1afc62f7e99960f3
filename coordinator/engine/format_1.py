"""Brings a checkpoint of format 1 up to date. That format held only public arrays and numbers."""

import dis
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..contract import Simulation
from ..formats import frames
from ..guards.plain_data import REBUILT, Tree, state_of
from ..inputs.fingerprints import codes_within
from ..origins import is_built_in, is_users_module
from .blocks import Blocks
from .changes import Changes
from .checkpoints import CannotResume
from .format_1_links import gaps, only_cause, refilled
from .placement import InlinePlacement
from .rounds import Engine
from .run_options import RunOptions
from .station import StationPlan


def upgraded(
    saved: dict[str, Any], simulation: Simulation[Any], changes: Changes
) -> dict[str, Any]:
    if not saved["same_code"]:
        raise CannotResume("it cannot show that your code and files are still the same")
    placement = InlinePlacement(
        StationPlan(simulation, Blocks(saved["bounds"]), False), RunOptions()
    )
    engine, state = Engine(placement), frames.decode(saved["engine"])
    placement.open(None, {})
    stations = [frames.decode(station) for station in saved["stations"]]
    hosts = [station["host"] for station in stations]
    if not is_built_in(type(simulation)):
        held = {array.tobytes() for array in _arrays(hosts) if array.any()}
        if any(array.tobytes() in held for array in _arrays(state["world"])):
            raise CannotResume("the world now gets a copy of each report, not the host's own array")
    state["world"] = _filled(engine.world, engine.custody.save(0), state["world"])
    for station, old in zip(placement.stations, stations, strict=True):
        old["host"] = _filled(station.custody.part, station.custody.save(0), old["host"])
    cause = only_cause(simulation, [inputs for at, inputs in changes.items() if at < saved["step"]])
    posts = zip(engine.outboxes, state["posts"], strict=True)
    state |= {"over": False, "outboxes": [refilled(*post, simulation, cause) for post in posts]}
    for station, old in zip(placement.stations, stations, strict=True):
        old["outbox"] = station.outbox and refilled(station.outbox, old["post"], simulation, cause)
    return saved | {
        "engine": frames.encode(state),
        "stations": list(map(frames.encode, stations)),
        "notes": gaps([*engine.outboxes, *(s.outbox for s in placement.stations if s.outbox)]),
    }


def _filled(part: Any, fresh: dict[str, Tree], old: dict[str, Any]) -> dict[str, Tree]:
    """A part's tree at set-up, with all that the checkpoint holds in its place."""
    if not is_built_in(type(part)):
        _check_nothing_was_dropped(part, fresh, old)
        fresh = fresh | dict.fromkeys(old.keys() - fresh.keys())
    tree = dict(fresh)
    for name in fresh.keys() & old.keys():
        now, before = fresh[name], old[name]
        if isinstance(now, dict):
            tree[name] = _filled(state_of(part)[name], now, before)
        elif isinstance(now, list) and now[0] == "parts":
            tree[name] = ["parts", *map(_filled, state_of(part)[name], now[1:], before)]
        elif not _is_same_scalar(now, before):  # a planner's NumPy scalar was kept in a list
            tree[name] = ["scalar", *before] if isinstance(before, list) else before
    return tree


def _check_nothing_was_dropped(part: Any, fresh: dict[str, Tree], old: dict[str, Any]) -> None:
    for name in sorted({*fresh, *_assigned_later(type(part))} - {"config"}):
        now = fresh.get(name)
        if name in old:
            whole = not isinstance(now, list) or now[0] == "view" or isinstance(old[name], list)
            whole = whole or _is_same_scalar(now, old[name])
        else:
            is_tool = isinstance(now, list) and now[0] in ("tool", "config", "range", REBUILT[0])
            is_constant = is_tool or not isinstance(now, list | dict | np.ndarray)
            whole = is_constant and name not in _assigned_later(type(part))
        if not whole:
            raise CannotResume(f"it does not hold {type(part).__name__}'s self.{name} exactly")


def _is_same_scalar(now: Tree, before: Any) -> bool:
    """The format forgot a NumPy scalar's type, which set-up still knows if it has not changed."""
    is_scalar = isinstance(now, list) and now[0] == "scalar"
    return is_scalar and isinstance(before, int | float) and now[1].item() == before


def _assigned_later(kind: type) -> set[str]:
    """The attributes that the user's methods set, other than in __init__."""
    codes = [
        code
        for base in kind.__mro__
        if is_users_module(base.__module__)
        for name, method in vars(base).items()
        if isinstance(method, types.FunctionType) and name not in ("__init__", "configure")
        for code in (method.__code__, *codes_within(method.__code__))
    ]
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def _arrays(tree: Any) -> Iterator[np.ndarray]:
    if isinstance(tree, np.ndarray) and not tree.dtype.names:
        yield tree
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _arrays(branch)
