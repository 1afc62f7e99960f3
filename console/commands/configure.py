from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...coordinator.errors import RunError
from ...coordinator.inputs.where import Where
from ...learning.configuring.proposal import Proposal, Unreachable
from ...learning.model import Model
from ...workbench.models import questions
from ..display import cell, print_json, print_table
from ..model_display import (
    ExtrapolateFlag,
    ModelOption,
    PinOption,
    load_with_warnings,
    print_bands,
    print_inputs,
    rounded,
)
from ..options import JsonFlag, assignments, with_options


@with_options(Where)
def configure(
    *,
    model: ModelOption = None,
    maximize: Annotated[
        str | None,
        Parameter(
            help='An output, or a weighted sum such as "reward - 0.1*messages_per_agent".',
            allow_leading_hyphen=True,
            metavar="OUTPUT",
        ),
    ] = None,
    minimize: Annotated[
        str | None,
        Parameter(
            help="Likewise. With both, their difference is maximized.",
            allow_leading_hyphen=True,
            metavar="OUTPUT",
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        Parameter(
            help="A value to aim an output's mean at. Repeat it for each.", metavar="OUTPUT=VALUE"
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        Parameter(
            help='A limit on an output\'s mean or on an input, such as "bytes<=2e7" or '
            '"2<=ttl<=5". Repeat it for each.',
            metavar="LIMIT",
        ),
    ] = None,
    set: PinOption = None,
    free: Annotated[
        str | None,
        Parameter(
            help="The inputs that may change, with commas between them. For TeamSim, by default "
            "role_threshold, instantiation_rule, instantiate_rate and ttl.",
            metavar="INPUTS",
        ),
    ] = None,
    tradeoff: Annotated[
        str | None,
        Parameter(
            help="Two outputs, such as reward,messages_per_agent, for the curve between them.",
            metavar="OUTPUTS",
        ),
    ] = None,
    plot: Annotated[
        Path | None, Parameter(help="Draw that curve in this PNG, SVG or PDF file.")
    ] = None,
    margin: Annotated[
        float,
        Parameter(
            help="Scales the room that a limit leaves for the model's error; 0 leaves none.",
            metavar="X",
        ),
    ] = 1.0,
    verify: Annotated[
        int | None, Parameter(help="Run the answer this many times in the simulator.", metavar="N")
    ] = None,
    simulation: Annotated[
        str | None, Parameter(help="To verify on your own simulation.", metavar="FILE.py:CLASS")
    ] = None,
    extrapolate: ExtrapolateFlag = False,
    json: JsonFlag = False,
    **where: Any,
) -> None:
    """Ask a model for the configuration that meets a goal.

    It exits 1 if the limits cannot be met, or if the runs of --verify break one.

    Example: teamwire configure --maximize reward --require "messages_per_agent<=100" --verify 30
    """
    loaded = load_with_warnings(model)
    try:
        proposal = questions.configure(
            loaded,
            maximize=maximize,
            minimize=minimize,
            target=target,
            require=require,
            set=assignments(set),
            free=free,
            tradeoff=tradeoff,
            margin=margin,
            extrapolate=extrapolate,
            verify=verify,
            simulation=simulation,
            plot=plot,
            **where,
        )
    except Unreachable as error:
        _show(loaded, error.nearest, "The nearest that can be done", json)
        raise
    _show(loaded, proposal, "Proposal", json)
    if plot and not json:
        print(f"Wrote {plot}.")
    if proposal.verified and proposal.verified.broken:
        raise RunError(
            f"The mean of the simulated runs broke {' and '.join(proposal.verified.broken)}. "
            "Raise `margin`, or `verify` with more runs if the mean is within its own error of it."
        )


def _show(model: Model, proposal: Proposal, title: str, json: bool) -> None:
    if json:
        print_json(proposal.to_json())
        return
    config, free = proposal.config, proposal.free
    print_inputs("For", {name: value for name, value in config.items() if name not in free})
    if free:
        rows = [(name, str(config[name]), model.inputs[name].unit) for name in free]
        print_table(title, ["Input", "Value", "Unit"], rows)
    if proposal.verified:
        _print_verified(proposal)
    else:
        print_bands(model, proposal.predicted)
    if proposal.targets:
        rows = [
            (name, aim, proposal.predicted[name].mean) for name, aim in proposal.targets.items()
        ]
        print_table("Targets", ["Output", "Target", "Nearest mean"], rows)
    if proposal.limits:
        _print_limits(proposal)
    if proposal.axes:
        rows = [
            [*(predicted[name].mean for name in proposal.axes), *(values[name] for name in free)]
            for values, predicted in proposal.tradeoff
        ]
        print_table("Trade-off, in predicted means", [*proposal.axes, *free], rows)


def _print_verified(proposal: Proposal) -> None:
    rows = []
    for name, band in proposal.predicted.items():
        (mean, low, high), actual = rounded(*band), proposal.verified.actual[name]
        span = f"{cell(low)} to {cell(high)}"
        rows.append((name, mean, *rounded(*actual[:2]), span, round(actual.inside)))
    print_table(
        f"Predicted, and simulated {proposal.verified.runs:,} times",
        ["Output", "Predicted", "Actual", "± error", "90% band", "In it (%)"],
        rows,
    )


def _print_limits(proposal: Proposal) -> None:
    headers = ["Limit", "Predicted mean", "With its margin", "Met"]
    rows: list[list[Any]] = [
        [str(limit), *rounded(predicted, assured), "yes" if met else "NO"]
        for limit, predicted, assured, met in proposal.limits
    ]
    if proposal.verified:
        headers += ["Actual mean", "Kept"]
        for row, check in zip(rows, proposal.limits, strict=True):
            kept = "NO" if str(check.limit) in proposal.verified.broken else "yes"
            row += [*rounded(proposal.verified.actual[check.limit.name].mean), kept]
    print_table("Limits", headers, rows)
