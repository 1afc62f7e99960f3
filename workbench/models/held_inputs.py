"""Inputs that a model's sweep held at one value. The model knows nothing about any other."""

import functools
import json
import math
from collections.abc import Mapping
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.formats.tables import Table, column_key
from ...learning.model import Model
from ..simulations import BUILT_IN, find_simulation

SUGGESTED_POINTS = 4000
SUGGESTED_RUNS = 3


class NotLearned(InputError):
    """An input differs from the one value that the model saw. It is `about` each such input."""


def learned_only(model: Model, values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` without the seed and the held inputs, which must be at their held values."""
    origin = model.card.origin
    if origin is None:
        return dict(values)
    learned, others = {}, {}
    for name, value in values.items():
        if model.has_input(name):
            learned[name] = value
        elif (key := column_key(name)) == "seed":
            continue
        elif key not in origin.fixed or not _same(value, origin.fixed[key]):
            held = _held_values(model)
            if key not in held:
                model.position(name)  # refuses it, and names the nearest input
            elif not _same(value, held[key]):
                others[key] = value
    if others:
        raise _refusal(model, others, learned)
    return learned


def is_unlike_held(model: Model, name: str, value: Any) -> bool:
    """Whether the model's runs held this input at another value."""
    held = _held_values(model)
    return name in held and not _same(value, held[name])


def held_columns(model: Model, table: Table) -> dict[str, list[str]]:
    """The table's columns for held inputs: for each row, how it departs from the value, or ""."""
    others = [name for name in table.names if not model.has_input(name)]
    held = _held_values(model) if others else {}
    return {
        name: [
            "" if _same(cell, held[key]) else f"{key} is {cell}, not {_toml(held[key])}"
            for cell in table.cells(name).tolist()
        ]
        for name in others
        if (key := column_key(name)) in held
    }


def _held_values(model: Model) -> dict[str, Any]:
    """Each held input's value. One that is newer than the model was held at its default."""
    origin = model.card.origin
    if origin is None:
        return {}
    newer = _defaults(origin.simulation)
    return {name: newer[name] for name in newer if name not in model.inputs} | origin.fixed


@functools.cache
def _defaults(simulation: str) -> dict[str, Any]:
    if simulation not in BUILT_IN:
        return {}
    declared = find_simulation(simulation).Config.parameters()
    return {name: each.default for name, each in declared.items() if name != "seed"}


def _same(value: Any, held: Any) -> bool:
    """Whether `value`, which may be text, spells the held value."""
    if value == held:
        return True
    word = str(value).strip().casefold()
    if held is None or held == "":
        return word in ("", "none", "unlimited", "nan")
    try:
        return float(word) == held
    except ValueError:
        return word == str(held).casefold()


def _refusal(model: Model, changes: dict[str, Any], learned: Mapping[str, Any] = {}) -> InputError:
    held = _held_values(model)
    study, changes = _study(model, changes, learned)
    commands = ["teamwire sweep study.toml --out runs", "teamwire train runs --out mine.model"]
    seen = " and ".join(f"{name} = {_toml(held[name])}" for name in changes)
    asked = " and ".join(f"{name} = {_toml(value)}" for name, value in changes.items())
    return NotLearned(
        f"The model has only seen runs with {seen}, so it cannot answer for {asked}.",
        about=changes,
        remedy=f"To make one that can, save this as study.toml:\n\n{_indented(study)}\n\n"
        f"Then run these, and ask again with --model mine.model:\n\n{_indented(commands)}",
    )


def _study(
    model: Model, changes: dict[str, Any], learned: Mapping[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    """The lines of a study like the model's own but for `changes`, and those changes as parsed."""
    origin = model.card.origin
    assert origin is not None
    defaults = _defaults(origin.simulation)
    fixed = {name: value for name, value in origin.fixed.items() if value != defaults.get(name)}
    grid = {
        name: [as_option(choice, defaults.get(name)) for choice in each.choices]
        for name, each in model.inputs.items()
        if each.choices
    }
    ranges = {
        name: [each.value(each.low), each.value(each.high)]
        for name, each in model.inputs.items()
        if not each.choices
    }
    if origin.simulation in BUILT_IN:
        # Text in a model's file may name code, so only its numbers are tried.
        numbers = {name: value for name, value in fixed.items() if not isinstance(value, str)}
        asked = {key: learned[name] for name in learned if (key := column_key(name)) in ranges}
        values = _accepted(origin.simulation, numbers | asked | changes)
        changes = {name: values[name] for name in changes}
        for name in [name for name in ranges if name in values]:
            try:
                for end in ranges[name]:
                    _accepted(origin.simulation, numbers | asked | changes | {name: end})
            except InputError:  # such as a team too small for the agents that `outage` names
                fixed[name] = values[name]
                del ranges[name]
    lines = [f"simulation = {_toml(origin.simulation)}", f"runs = {SUGGESTED_RUNS}"]
    points = max(1, SUGGESTED_POINTS // math.prod(map(len, grid.values())))
    sections = {"fixed": fixed | changes, "grid": grid}
    sections |= {"sample": {"points": points}, "sample.ranges": ranges} if ranges else {}
    for title, entries in sections.items():
        lines += [f"[{title}]"] * bool(entries)
        lines += [f"{name} = {_toml(value)}" for name, value in entries.items()]
    return lines, changes


def _accepted(simulation: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Every input's value, if the simulation can run `values`."""
    kind = find_simulation(simulation)
    config = kind.Config.parse(values)
    kind(config).check(config)
    return config.all_values()


def as_option(value: Any, default: Any) -> Any:
    """A model calls an empty text, such as no outage, "none"."""
    return "" if value == "none" and default == "" else value


def _toml(value: Any) -> str:
    """JSON and TOML spell these values alike."""
    return json.dumps("none" if value is None else value, default=str)


def _indented(lines: list[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)
