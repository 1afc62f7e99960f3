from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...coordinator.inputs.where import Where
from ..display import print_json, print_table, progress_bar
from ..options import JsonFlag, flag, with_options


@with_options(Where)
def reproduce(
    paper: Annotated[
        str, Parameter(help="observation (Luke et al.) or teamwork (Polvichai et al.).")
    ],
    /,
    *,
    out: Annotated[Path, Parameter(help="The folder for the report, its figures and its runs.")],
    quick: Annotated[bool, flag("Make a smaller version, to try it out.")] = False,
    json: JsonFlag = False,
    **where: Any,
) -> None:
    """Rebuild a paper's tables and figures as one HTML report.

    The same command again goes on from the runs that are stored.

    Example: teamwire reproduce observation --out luke
    """
    from ...workbench.papers import reproduction

    with progress_bar("Reproducing", "runs") as progress:
        result = reproduction.reproduce(paper, out, quick=quick, progress=progress, **where)
    if json:
        print_json({"report": str(result.report), **result.summary})
    else:
        rows = [(name.replace("_", " "), value) for name, value in result.summary.items()]
        print_table("Beside the paper" + " (quick version)" * quick, ("", ""), rows)
        print(f"The report is {result.report}.")
