from typing import Any

from ...coordinator.engine.run_options import RunOptions
from ...teamsim.config import TeamConfig
from ..mission_display import run_and_show
from ..options import with_options


@with_options(TeamConfig, RunOptions, passed_to=run_and_show)
def team(**options: Any) -> None:
    """Run one TeamSim mission: agents pass tokens to share news, plans and roles.

    Example: teamwire team --members 300 --ttl 2 --plot team.png
    With events: teamwire team --scenario figure-4 --record mission.rec
    """
    run_and_show("team", **options)
