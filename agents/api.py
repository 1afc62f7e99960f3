"""The call that runs target observation.

It has the options of its command, which the workbench serves. So this module stands above the
workbench, and only users import it.
"""

from typing import Any

from ..coordinator.engine.changes import Changes
from ..coordinator.engine.result import Result
from ..coordinator.running import Progress
from ..workbench import missions


def observe(
    changes: Changes | None = None, progress: Progress | None = None, **options: Any
) -> Result:
    """Run one mission. `options` are those of `teamwire observe`, such as `planner="kmeans"`.

    `changes` maps a step to the inputs that change before it. `progress` is called now and then
    with the steps done and the steps in all.
    """
    return missions.run("observe", changes=changes, progress=progress, **options)
