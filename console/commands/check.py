from typing import Annotated, Any

import cyclopts

from ...coordinator.inputs.where import Where
from ...workbench import checking
from ..display import print_json, print_table
from ..options import JsonFlag, SetOption, assignments, with_options


def _code(help: str) -> Any:
    return cyclopts.Parameter(help=help, metavar="FILE.py:NAME")


@with_options(Where)
def check(
    code: Annotated[str | None, _code("FILE.py:NAME; its kind is told from its form.")] = None,
    /,
    *,
    planner: Annotated[str | None, _code("Check this as a planner.")] = None,
    share_rule: Annotated[str | None, _code("Check this as a rule for talking.")] = None,
    routing: Annotated[str | None, _code("Check this as a routing policy.")] = None,
    simulation: Annotated[str | None, _code("Check this as a simulation.")] = None,
    set: SetOption = None,
    json: JsonFlag = False,
    **where: Any,
) -> int:
    """Test your own code for shapes, bounds, hidden state and dependence on placement.

    Example: teamwire check my_planner.py:Nearest
    """
    findings = checking.check(
        code,
        planner=planner,
        share_rule=share_rule,
        routing=routing,
        simulation=simulation,
        set=assignments(set),
        **where,
    )
    passed = all(finding.passed for finding in findings)
    if json:
        print_json({"passed": passed, "checks": [finding._asdict() for finding in findings]})
    else:
        rows = [(name, "ok" if ok else "FAILED", detail) for name, ok, detail in findings]
        print_table("All checks passed" if passed else "A check failed", ["", "", ""], rows)
    return 0 if passed else 1
