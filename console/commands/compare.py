from typing import Annotated, Literal

from cyclopts import Parameter

from ..display import print_json
from ..options import FilterOption, Folder, JsonFlag, LabelOption, UnitOption, assignments


def compare(
    folder: Folder,
    /,
    *,
    by: Annotated[
        str | None, Parameter(help="The input whose values are compared.", metavar="INPUT")
    ] = None,
    measure: Annotated[
        list[str] | None,
        Parameter(
            help="Results or traffic to test, such as reward,bytes. Default: all results.",
            metavar="NAMES",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        Parameter(help="Compare each value with this one, not every pair.", metavar="VALUE"),
    ] = None,
    pool: Annotated[
        list[str] | None,
        Parameter(help="Inputs to average over instead of holding equal.", metavar="INPUTS"),
    ] = None,
    set: FilterOption = None,
    confidence: Annotated[
        str, Parameter(help="In percent, over all the tests together.", metavar="X")
    ] = "95",
    test: Annotated[
        Literal["auto", "welch"],
        Parameter(help="The test that decides; auto is the paired one where seeds are shared."),
    ] = "auto",
    format: Annotated[
        Literal["table", "markdown", "latex", "json"], Parameter(help="How to print the result.")
    ] = "table",
    label: LabelOption = None,
    unit: UnitOption = None,
    json: JsonFlag = False,
) -> None:
    """Test the differences between groups of runs, at each setting of the other inputs.

    Example: teamwire compare planners --by planner --baseline kmeans --format markdown
    """
    from ...workbench.studies import comparison

    result = comparison.compare(
        folder,
        by,
        measure=measure,
        baseline=baseline,
        pool=pool,
        set=assignments(set),
        label=assignments(label, "label"),
        unit=assignments(unit, "unit"),
        confidence=confidence,
        test=test,
    )
    if json or format == "json":
        print_json(result.to_json())
    else:
        texts = {"table": result.to_text, "markdown": result.to_markdown, "latex": result.to_latex}
        print(texts[format]())
