import inspect
from typing import Annotated, Any

import cyclopts

from ...agents.config import AgentConfig
from ...coordinator.engine.run_options import RunOptions
from ...coordinator.errors import InputError
from ...workbench.simulations import BUILT_IN
from ..mission_display import run_and_show
from ..options import SetOption, assignments, with_options

_NAMES = f"FILE.py:CLASS, an installed name, or one of {', '.join(BUILT_IN)}."


@with_options(AgentConfig, RunOptions, passed_to=run_and_show)
def run(
    simulation: Annotated[str, cyclopts.Parameter(help=_NAMES)],
    /,
    *,
    set: SetOption = None,
    **options: Any,
) -> None:
    """Run one mission of your own agents or simulation, or of a standard protocol.

    Example: teamwire run gossip.py:Gossip --members 50 --set rate=20 --loss 10
    """
    inputs: dict[str, Any] = assignments(set)
    own = {
        *inspect.signature(run_and_show).parameters,
        *RunOptions.parameters(),
        "changes",
        "progress",
    }
    if taken := own & inputs.keys():
        raise InputError(f"`set` gives a simulation's inputs, and {min(taken)} is not one.")
    run_and_show(simulation, **inputs | options)
