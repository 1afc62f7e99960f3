"""Which medium a mission's inputs ask for."""

from typing import Any

from ..contract import Simulation
from .links import Links
from .medium import Medium


def medium_of(simulation: Simulation[Any]) -> type[Medium]:
    given = simulation.config.medium_inputs_given()
    if "medium" in given:
        return simulation.config.medium.content.load()
    if "radio" in given:
        from .radio.radio import Radio  # a mission without one compiles none of it

        return Radio
    return Links


def is_decided_by_caller(simulation: Simulation[Any]) -> bool:
    """Whether all mail passes the caller, who knows every sender and where it is.

    If not, each station decides its own agents' links, and writes straight to the others.
    """
    return simulation.has_positions or medium_of(simulation).shared
