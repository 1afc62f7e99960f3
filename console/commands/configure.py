from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...coordinator.errors import RunError
from ...learning.configuring.proposal import Proposal, Unreachable
from ...learning.model import Model
from ...workbench import configuring
from ...workbench.experiments.options import ExperimentOptions
from ...workbench.mission_tables import cell
from ..display import note, print_json, print_table, progress_bar
from ..model_display import (
    ExtrapolateFlag,
    ModelOption,
    PinOption,
    load_with_warnings,
    print_bands,
    print_inputs,
    rounded,
)
from ..options import JsonFlag, assignments, flag, with_options


@with_options(ExperimentOptions)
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
            "role_threshold, instantiation_rule, instantiate_rate and ttl; for observation, "
            "planner, subset_size and update_every; for your own simulation, your own inputs.",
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
            help="Scales the room that a limit leaves for error; 0 leaves none.",
            metavar="X",
        ),
    ] = 1.0,
    verify: Annotated[
        int | None,
        Parameter(help="Run a model's answer this many times in the simulator.", metavar="N"),
    ] = None,
    simulate: Annotated[
        bool,
        flag(
            "Find the answer by running the simulation, and measure it on fresh seeds. A question "
            "that no model covers goes this way by itself."
        ),
    ] = False,
    simulation: Annotated[
        str | None,
        Parameter(
            help="What to simulate or verify on: team, observe, or your own as FILE.py:CLASS.",
            metavar="NAME",
        ),
    ] = None,
    out: Annotated[
        Path | None, Parameter(help="Simulate, and keep the runs in this results folder.")
    ] = None,
    extrapolate: ExtrapolateFlag = False,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Find the configuration that meets a goal, with a model or by simulation.

    It exits 1 if the limits cannot be met, or if the runs of --verify break one. After Ctrl-C, the
    same command resumes a search by simulation.

    Example: teamwire configure --simulate --maximize reward --require "bytes<=2e7" --set loss=5
    """
    loaded = load_with_warnings(model)
    try:
        with _progress() as progress:
            answer = configuring.configure(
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
                simulate=simulate or None,
                simulation=simulation,
                out=out,
                plot=plot,
                progress=progress,
                say=note,
                **options,
            )
    except Unreachable as error:
        _show(loaded, error.nearest, "The nearest that can be done", json)
        raise
    _show(loaded, answer, "Proposal", json)
    for path in filter(None, (out, plot)) if not json else ():
        print(f"Wrote {path}.")
    if isinstance(answer, Proposal) and answer.verified and answer.verified.broken:
        raise RunError(
            f"The mean of the simulated runs broke {' and '.join(answer.verified.broken)}. "
            "Raise `margin`, or `verify` with more runs if the mean is within its own error of it."
        )


@contextmanager
def _progress() -> Iterator[Callable[[int, int, str], None]]:
    """A bar that appears with the first run, since a model answers at once."""
    bars = []

    def update(done: int, total: int, phase: str) -> None:
        if not bars:
            bars.append(stack.enter_context(progress_bar("Simulating", "runs")))
        bars[0](done, total, phase)

    with ExitStack() as stack:
        try:
            yield update
        except KeyboardInterrupt:
            if bars:
                note("The finished runs are kept. The same command goes on from there.")
            raise


def _show(model: Model, answer: Any, title: str, json: bool) -> None:
    if json:
        print_json(answer.to_json())
    elif isinstance(answer, Proposal):
        _print_proposal(model, answer, title)
    else:
        from ..finding_display import print_finding

        print_finding(answer, title)
    if isinstance(answer, Proposal) and answer.verified and answer.verified.wrong:
        note(_misses(answer))


def _misses(proposal: Proposal) -> str:
    misses = []
    for name in proposal.verified.wrong:
        predicted, actual = proposal.predicted[name].mean, proposal.verified.actual[name]
        if actual.unfinished:
            misses.append(f"{name}, which {actual.unfinished:,} runs did not finish")
            continue
        promised, mean, error = map(cell, rounded(predicted, *actual[:2]))
        misses.append(f"{name} ({promised} predicted, {mean} ± {error} measured)")
    return (
        f"The model was wrong, beyond the runs' own noise, about {'; '.join(misses)}. For a "
        "measured answer, ask again with --simulate instead of --verify."
    )


def _print_proposal(model: Model, proposal: Proposal, title: str) -> None:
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
        verdict = "WRONG" * (name in proposal.verified.wrong)
        found = _measured(actual), None if actual.unfinished else rounded(actual.standard_error)[0]
        rows.append((name, mean, *found, span, round(actual.inside), verdict))
    print_table(
        f"Predicted, and simulated {proposal.verified.runs:,} times",
        ["Output", "Predicted", "Actual", "± error", "90% band", "In it (%)", ""],
        rows,
    )


def _measured(actual: Any) -> float | str | None:
    return f"{actual.unfinished:,} did not finish" if actual.unfinished else rounded(actual.mean)[0]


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
            row += [_measured(proposal.verified.actual[check.limit.name]), kept]
    print_table("Limits", headers, rows)
