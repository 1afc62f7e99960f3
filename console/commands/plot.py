from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..display import print_json
from ..options import (
    FilterOption,
    Folder,
    JsonFlag,
    LabelOption,
    UnitOption,
    assignments,
    flag,
    set_parameter,
)


def plot(
    folder: Folder,
    /,
    *,
    out: Annotated[
        Path | None, Parameter(help="A .png, .svg or .pdf file. Default: FOLDER.png.")
    ] = None,
    x: Annotated[
        str | None,
        Parameter(
            name="--x", help="An input that varies, or a result such as bytes.", metavar="NAME"
        ),
    ] = None,
    y: Annotated[
        list[str] | None,
        Parameter(
            name="--y",
            help="Results or traffic, such as reward,bytes. Default: all results.",
            metavar="NAMES",
        ),
    ] = None,
    by: Annotated[
        str | None, Parameter(help="The input that gets a colour a value.", metavar="INPUT")
    ] = None,
    set: FilterOption = None,
    size: Annotated[
        str | None,
        Parameter(help="Of the whole figure, such as 3.3x2.4in or 8.5x6cm.", metavar="WxH"),
    ] = None,
    label: LabelOption = None,
    unit: UnitOption = None,
    log: Annotated[
        list[str] | None,
        Parameter(
            help="What gets a logarithmic axis: names, x, y or none. Default: x, if it spans much.",
            metavar="NAMES",
        ),
    ] = None,
    limits: Annotated[
        list[str] | None, set_parameter("The ends of an axis, such as reward=0:100 or x=1:50.")
    ] = None,
    share: Annotated[
        Literal["result", "all", "none"], Parameter(help="The panels that have one y scale.")
    ] = "result",
    bare: Annotated[bool, flag("Leave the notes out of the picture.")] = False,
    json: JsonFlag = False,
) -> None:
    """Draw a results folder, with 95% confidence bands.

    Example: teamwire plot planners --x bytes --y mean_observed --by planner --out cost.pdf
    """
    from ...workbench.studies import plotting

    out = out or Path(f"{folder.resolve()}.png")
    drawn = plotting.plot(
        folder,
        out,
        x=x,
        y=y,
        by=by,
        set=assignments(set),
        size=size,
        label=assignments(label, "label"),
        unit=assignments(unit, "unit"),
        log=log,
        limits=assignments(limits, "limits"),
        share=share,
        bare=bare,
    )
    if json:
        facts = {name: value for name, value in drawn._asdict().items() if name != "figure"}
        print_json(facts | {"file": str(out)})
    else:
        print(f"Saved {out}.", *drawn.notes)
