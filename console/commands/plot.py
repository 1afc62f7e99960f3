from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..display import print_json
from ..options import FilterOption, Folder, JsonFlag, assignments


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
    json: JsonFlag = False,
) -> None:
    """Draw a results folder, with 95% confidence bands.

    Example: teamwire plot planners --x bytes --y mean_observed --by planner --out cost.pdf
    """
    from ...workbench.studies import plotting

    out = out or Path(f"{folder.resolve()}.png")
    drawn = plotting.plot(folder, out, x=x, y=y, by=by, set=assignments(set))
    if json:
        facts = {name: value for name, value in drawn._asdict().items() if name != "figure"}
        print_json(facts | {"file": str(out)})
    else:
        print(f"Saved {out}.", *drawn.notes)
