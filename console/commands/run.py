import inspect
from typing import Annotated, Any

import cyclopts

from ...coordinator.engine.run_options import RunOptions
from ...coordinator.errors import InputError
from ...coordinator.inputs.config import RunConfig
from ..mission_display import run_and_show
from ..options import SetOption, assignments, with_options


@with_options(RunConfig, RunOptions, passed_to=run_and_show)
def run(
    simulation: Annotated[str, cyclopts.Parameter(help="FILE.py:CLASS, or an installed name.")],
    /,
    *,
    set: SetOption = None,
    **options: Any,
) -> None:
    """Run one mission of your own simulation.

    Example: teamwire run gossip.py:Gossip --set members=50 --loss 10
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
