"""The call that runs TeamSim.

It has the options of its command, which the workbench serves. So this module stands above the
workbench, and only users import it.
"""

from typing import Any

from ..coordinator.engine.changes import Changes
from ..coordinator.engine.result import Result
from ..coordinator.running import Progress
from ..workbench import missions


def simulate(
    *, changes: Changes | None = None, progress: Progress | None = None, **options: Any
) -> Result:
    """Run one mission. `options` are those of `teamwire team`.

    `changes` maps a step to the inputs that change before it: `{100: {"ttl": 2}}`.
    """
    return missions.run("team", changes=changes, progress=progress, **options)
