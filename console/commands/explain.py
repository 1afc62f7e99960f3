from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ...workbench.mission_tables import cell
from ...workbench.models import questions
from ..display import print_json, print_table
from ..model_display import ExtrapolateFlag, ModelOption, PinOption, load_with_warnings
from ..options import JsonFlag, assignments

LEAST_SHARE_SHOWN = 0.01


def explain(
    *,
    model: ModelOption = None,
    set: PinOption = None,
    plot: Annotated[
        Path | None,
        Parameter(help="Draw the indices and the response curves in this PNG, SVG or PDF file."),
    ] = None,
    extrapolate: ExtrapolateFlag = False,
    json: JsonFlag = False,
) -> None:
    """Show which inputs matter to each output of a model, and how it responds to them.

    Inputs that are not pinned vary uniformly over the model's training ranges.

    Example: teamwire explain --set members=300 --plot influence.png
    """
    loaded = load_with_warnings(model)
    explanation = questions.explain(
        loaded, set=assignments(set), extrapolate=extrapolate, plot=plot
    )
    if json:
        print_json(explanation.to_json())
        return
    for output, influence in explanation.influence.items():
        rows = []
        for name, (alone, total) in influence.items():
            if total >= LEAST_SHARE_SHOWN:
                values, mean = explanation.responses[output][name][:2]
                ends = [f"{cell(mean[at])} at {cell(values[at])}" for at in (0, -1)]
                rows.append((name, round(100 * alone), round(100 * total), " to ".join(ends)))
        scale = ", on a logarithmic scale" if loaded.outputs[output].scale.offset else ""
        headers = ["Input", "Alone (%)", "With interactions (%)", "Mean over its range"]
        print_table(f"{output}: shares of its variance{scale}", headers, rows)
    print("Inputs under 1% are left out. In the last column the other inputs stand still.")
    if plot:
        print(f"Wrote {plot}.")
