"""Simulations by name: those built in, and users' own."""

import importlib
from typing import Any

from ..coordinator.contract import Simulation
from ..coordinator.errors import InputError
from ..coordinator.inputs import plugins

# Imported when asked for, so that running one does not load the other's kernels. A model or a
# recording may name any simulation, but only these are ever imported on its word.
BUILT_IN = {
    "observe": ("..agents.observation.simulation", "Observation"),
    "team": ("..teamsim.simulation", "TeamSim"),
    "push-sum": ("..agents.protocols", "PushSum"),
    "rumour": ("..agents.protocols", "Rumour"),
    "greedy": ("..agents.protocols", "Greedy"),
    "auction": ("..agents.protocols", "Auction"),
    "cbba": ("..agents.protocols", "CBBA"),
    "allocators": ("..agents.protocols", "Allocators"),
    "tokens": ("..agents.protocols", "Tokens"),
}
OPTIONS = ("scenario", "model", "plot", "change")  # what `missions.run` takes beside the inputs
_load = plugins.loader("teamwire.simulations", list(BUILT_IN))


def find_simulation(name: Any) -> type[Simulation[Any]]:
    """The simulation that a built-in name, "FILE.py:NAME" or an entry point names; or the class."""
    # These load numba, which a question to a model does not need.
    from ..coordinator.guards.conformance import refuse_inputs_named
    from ..coordinator.running import as_simulation

    if isinstance(name, str) and name.strip().lower() in BUILT_IN:
        module, attribute = BUILT_IN[name.strip().lower()]
        return as_simulation(getattr(importlib.import_module(module, __package__), attribute))
    found = as_simulation(name if isinstance(name, type) else _load(name).content.load())
    if not (isinstance(found, type) and issubclass(found, Simulation)):
        raise InputError(
            f"{name} must be a subclass of teamwire.coordinator.Simulation, or of "
            "teamwire.agents.Agent."
        )
    missing = [part for part in ("name", "Config", "measures") if not hasattr(found, part)]
    if missing := missing + sorted(found.__abstractmethods__):
        raise InputError(f"{name} must define {' and '.join(missing)}.")
    refuse_inputs_named(OPTIONS, found)
    return found
