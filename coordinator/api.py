"""The call that runs any simulation.

It has the options of its command, which the workbench serves. So this module stands above the
workbench, and only users import it.
"""

from typing import Any

from ..workbench import missions
from .engine.changes import Changes
from .engine.result import Result
from .running import Progress


def run(
    simulation: type[Any],
    changes: Changes | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Run one mission. `options` are the simulation's inputs, and those of `teamwire run`."""
    return missions.run(simulation, changes=changes, progress=progress, **options)
