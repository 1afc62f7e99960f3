from typing import Any

from ...agents.observation.simulation import Observation
from ...coordinator.engine.run_options import RunOptions
from ..mission_display import run_and_show
from ..options import with_options


@with_options(Observation.Config, RunOptions, passed_to=run_and_show)
def observe(**options: Any) -> None:
    """Run one mission of target observation: subsets of observers keep moving targets in range.

    Example: teamwire observe --planner kmeans --subset-size 4 --plot field.png
    """
    run_and_show("observe", **options)
