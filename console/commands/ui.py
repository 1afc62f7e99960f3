from typing import Annotated, Any

from cyclopts import Parameter

from ...coordinator.engine.run_options import RunOptions
from ..display import print_json
from ..options import PLACEMENT, JsonFlag, SetOption, assignments, with_options
from ..page.server import DEFAULT_PORT, serve


@with_options(RunOptions, only=PLACEMENT)
def ui(
    simulation: Annotated[
        str | None,
        Parameter(help="FILE.py:CLASS, or a name. By default, both team and observe."),
    ] = None,
    /,
    *,
    port: Annotated[
        int, Parameter(help="The port to listen on; 0 takes any that is free.", metavar="N")
    ] = DEFAULT_PORT,
    host: Annotated[
        str,
        Parameter(
            help="The address to listen on. Any but loopback needs --token.", metavar="ADDRESS"
        ),
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Parameter(
            help="A secret that visitors must present.", env_var="TEAMWIRE_TOKEN", metavar="TEXT"
        ),
    ] = None,
    planner: Annotated[
        list[str] | None,
        Parameter(help="Offer your own planner; may be repeated.", metavar="FILE.py:NAME"),
    ] = None,
    set: SetOption = None,
    scenario: Annotated[
        str | None,
        Parameter(
            help="Begin with this scenario: a file, or a shipped one's name.", metavar="FILE"
        ),
    ] = None,
    model: Annotated[
        str | None, Parameter(help="Predict with your own model.", metavar="FILE")
    ] = None,
    json: JsonFlag = False,
    **where: Any,
) -> None:
    """Serve the control room: watch a live team and its messages, and reconfigure it.

    Example: teamwire ui --set members=300 --planner my_planner.py:Greedy
    Your own agents: teamwire ui gossip.py:Gossip --set members=50
    """
    serve(
        port,
        host,
        token,
        announce=(lambda url: print_json({"url": url}, indent=None)) if json else None,
        simulation=simulation,
        planner=planner or (),
        set=assignments(set),
        scenario=scenario,
        model=model,
        **where,
    )
