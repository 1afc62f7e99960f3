"""The simulation behind a model. A model's file is not trusted to name code or files to load."""

from collections.abc import Mapping
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.formats.tables import column_key
from ...learning.model import Model
from ..simulations import BUILT_IN, find_simulation
from .held_inputs import as_option


def simulation_of(model: Model, named: Any) -> Any:
    """The one that the caller has `named`, or else the model's own if that is built in."""
    origin = model.card.origin
    if named is None and origin and origin.simulation in BUILT_IN:
        return origin.simulation
    return named


def older_rules(model: Model) -> str:
    """A sentence, if the model learned another version of a built-in simulation."""
    origin = model.card.origin
    if not origin or origin.simulation not in BUILT_IN:
        return ""
    if origin.version == (now := find_simulation(origin.simulation).version):
        return ""
    return (
        f"This model learned version {origin.version} of the simulation {origin.simulation!r}, "
        f"whose rules have changed: it is now at version {now}."
    )


def trusted(simulation: Any, values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A model's `values` as options. Only files and code that the caller has `given` may load."""
    options, named = dict(values), set(map(column_key, given))
    for name, declared in simulation.Config.parameters().items():
        if name not in options:
            continue
        value = options[name] = as_option(options[name], declared.default)
        if declared.load and value not in ("", *declared.choices) and name not in named:
            raise InputError(
                f"The model sets {name} to {value!r}, and is not trusted to load files or code. "
                f"To run it, give it again: `set` {name}={value}."
            )
    return options


def start_of(model: Model, named: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs in which the model's usual configuration departs from the simulation's."""
    simulation, origin = find_simulation(named), model.card.origin
    declared, spelled = simulation.Config.parameters(), set(map(column_key, given))
    values = (origin.fixed if origin else {}) | model.config(model.point({}))
    values = {n: value for n, value in values.items() if n in declared and n not in spelled}
    options = trusted(simulation, values, given)
    return {name: value for name, value in options.items() if value != declared[name].default}
