"""How should this team be configured? A model answers if it can, and else simulated runs."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..coordinator.errors import InputError
from ..coordinator.formats.files import PathLike
from ..learning.columns import Output
from ..learning.configuring.goals import Texts, parse_goal
from ..learning.configuring.proposal import Proposal, Unreachable, check_margin, propose
from .experiments.options import ExperimentOptions
from .models.held_inputs import learned_only
from .models.origins import simulation_of, start_of
from .models.questions import ModelLike, load_model

if TYPE_CHECKING:
    from .experiments.finding import Finding


def configure(
    model: ModelLike = None,
    *,
    maximize: str | None = None,
    minimize: str | None = None,
    target: Texts | Mapping[str, Any] = None,
    require: Texts = None,
    set: Mapping[str, Any] = {},
    current: Mapping[str, Any] = {},
    free: Texts = None,
    tradeoff: Texts = None,
    margin: float = 1.0,
    extrapolate: bool = False,
    verify: int | None = None,
    simulate: bool | None = None,
    simulation: Any = None,
    out: PathLike | None = None,
    plot: PathLike | None = None,
    progress: Callable[[int, int, str], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
    say: Callable[[str], None] | None = None,
    **options: Any,
) -> "Proposal | Finding":
    """The configuration that best meets a goal. Raises `Unreachable` if its limits cannot be met.

    A model gives a `Proposal`, with what it `predicted`. Runs give a `Finding`, with what they
    `measured`.

    maximize, minimize: an output, or a mix such as "reward - 0.1*messages_per_agent".
    target: values to aim at, such as "reward=80".
    require: limits on outputs' means and on inputs, such as ["bytes<=2e6", "2<=ttl<=5"].
    set: inputs that are pinned.
    current: a running mission's whole configuration; its free inputs may change.
    free: the inputs that may change, instead of the usual ones.
    tradeoff: two outputs, for the curve between them, which `plot` draws.
    margin: scales the room that limits leave for error.
    verify: how many runs of a model's answer to simulate.
    simulate: True answers by runs, and False by the model. By default the model answers if it
        covers the question and none of `runs`, `seconds` and `out` is given.
    simulation: "team", "observe", or your own, such as "my.py:MyAgent".
    out: a folder in which to keep the runs.
    progress: is called with the runs done, the runs in all, and the phase.
    cancelled: is asked between runs; once it is true, the search raises `Cancelled`.
    say: is told, before the first run, why the model does not answer.
    options: `runs` or `seconds`, `seed`, `backend`, `address` and `run_seconds`.
    """
    loaded, how = load_model(model), ExperimentOptions.parse(options)
    check_margin(margin)
    if plot is not None:
        from .figures.style import figure_path

        figure_path(plot)
        if tradeoff is None:
            raise InputError("`plot` draws the trade-off curve, so name its outputs in `tradeoff`.")
    wish = {"maximize": maximize, "minimize": minimize, "target": target, "require": require}
    current = {name: value for name, value in current.items() if name != "steps"}
    is_shipped, reason = loaded is load_model(), ""
    if how.runs or how.seconds or out is not None:
        if simulate is False:
            raise InputError("`runs`, `seconds` and `out` serve `simulate`, which is turned off.")
        simulate = True
    if simulate and verify is not None:
        raise InputError("`simulate` measures its answer on fresh seeds by itself. Drop `verify`.")
    if simulate is None and is_shipped and verify is None and simulation not in (None, "team"):
        reason = "No model of this simulation was given."
    elif not simulate:
        verifier = None
        if verify is not None:
            from .models.verification import Verifier

            verifier = Verifier(loaded, verify, simulation, how)
        try:
            proposal = propose(
                loaded,
                parse_goal(loaded, **wish),
                set=learned_only(loaded, set),
                current=learned_only(loaded, current),
                free=free,
                tradeoff=tradeoff,
                margin=margin,
                extrapolate=extrapolate,
            )
        except InputError as error:
            if simulate is False or not simulation_of(loaded, simulation):
                raise
            reason = error.problem
        else:
            if verifier:
                proposal = dataclasses.replace(proposal, verified=verifier.check(proposal, set))
            return _drawn(proposal, loaded.outputs, plot)

    from .experiments.experiment import Experiment
    from .experiments.subject import Subject

    if not (named := simulation_of(loaded, simulation)):
        raise InputError(
            "`simulate` needs a simulator, and this model names none that is built in. Give "
            "`simulation`, such as my.py:MySimulation."
        )
    start = {} if is_shipped else start_of(loaded, named, {**current, **set})
    subject = Subject(named, {**start, **current, **set}, list(set))
    experiment = Experiment(subject, wish, free, tradeoff, margin, loaded, not is_shipped)
    reason = reason and f"{reason} Answering by simulation instead."
    if say and reason:
        say(reason)
    finding = experiment.conduct(how, None if out is None else Path(out), progress, cancelled)
    finding = dataclasses.replace(finding, reason=reason)
    if not finding.meets_limits:
        raise Unreachable(finding)
    return _drawn(finding, finding.outputs, plot)


def _drawn(answer: Any, outputs: Mapping[str, Output], plot: PathLike | None) -> Any:
    if plot is not None:
        from .figures.model import tradeoff_figure
        from .figures.style import save_figure

        save_figure(tradeoff_figure(outputs, answer), plot)
    return answer
