"""Questions to a model: what will this team do, and how should it be configured?

Without `model`, they go to the TeamSim model that ships in the package.
"""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, overload

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...learning.configuring.goals import Texts, parse_goal
from ...learning.configuring.proposal import Proposal, propose
from ...learning.model import Band, Model
from ...learning.sensitivity import Explanation, explain_model
from .held_inputs import learned_only
from .table_predictions import predict_table

SHIPPED_MODEL = Path(__file__).parents[1] / "data" / "teamsim.model"
ModelLike = Model | PathLike | None


def load_model(model: ModelLike = None) -> Model:
    """The model in a file, or the shipped one."""
    if model is None:
        return _shipped()
    return model if isinstance(model, Model) else Model.load(model)


@functools.cache
def _shipped() -> Model:
    return Model.load(SHIPPED_MODEL)


@overload
def predict(
    model: ModelLike = None, *, set: Mapping[str, Any] = {}, extrapolate: bool = False
) -> dict[str, Band]: ...


@overload
def predict(
    model: ModelLike = None,
    *,
    table: Any,
    out: PathLike | None = None,
    set: Mapping[str, Any] = {},
    extrapolate: bool = False,
) -> dict[str, Any]: ...


def predict(
    model: ModelLike = None,
    *,
    set: Mapping[str, Any] = {},
    table: Any = None,
    out: PathLike | None = None,
    extrapolate: bool = False,
) -> dict[str, Any]:
    """Each output's mean, and the band that holds 90% of single runs.

    set: may be a mission's whole configuration; inputs that it leaves out take their defaults.
    table: configurations, one a row. The answer is then columns: the table's labels, every
        input, and NAME_mean, NAME_low and NAME_high for each output. `outside_range` says where
        a row leaves what the model knows; such a row has None for its predictions.
    out: a CSV or Parquet file for those columns.
    """
    loaded = load_model(model)
    if table is not None:
        return predict_table(loaded, table, set, extrapolate, out)
    if out is not None:
        raise InputError("`out` takes the predictions for a `table`. Give one, or leave `out` out.")
    return loaded.predict(learned_only(loaded, set), extrapolate)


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
    simulation: Any = None,
    plot: PathLike | None = None,
    **where: Any,
) -> Proposal:
    """The configuration that best meets a goal. Raises `Unreachable` if its limits cannot be met.

    maximize, minimize: an output, or a mix such as "reward - 0.1*messages_per_agent".
    target: values to aim at, such as "reward=80".
    require: limits on outputs' means and on inputs, such as ["bytes<=2e6", "2<=ttl<=5"].
    set: inputs that are pinned.
    current: a running mission's whole configuration; its free inputs may change.
    free: the inputs that may change, instead of the model's own choice.
    tradeoff: two outputs, for the curve between them, which `plot` draws.
    margin: scales the room that limits leave for the model's error.
    verify: how many runs of the answer to simulate, where `backend` and `address` say.
    simulation: your own, to verify with, such as "my.py:MySimulation".
    """
    loaded = load_model(model)
    if plot is not None:
        from ..figures.style import figure_path

        figure_path(plot)
        if tradeoff is None:
            raise InputError("`plot` draws the trade-off curve, so name its outputs in `tradeoff`.")
    verifier = None
    if verify is not None:
        from .verification import Verifier

        verifier = Verifier(loaded, verify, simulation, where)
    elif simulation is not None:
        raise InputError("`simulation` serves only `verify`. Give that a number of runs.")
    elif where:
        from ...coordinator.inputs.where import Where

        Where.parse(where)  # a misspelt option lands there
    proposal = propose(
        loaded,
        parse_goal(loaded, maximize, minimize, target, require),
        set=learned_only(loaded, set),
        current=learned_only(loaded, {name: current[name] for name in current if name != "steps"}),
        free=free,
        tradeoff=tradeoff,
        margin=margin,
        extrapolate=extrapolate,
    )
    if verifier:
        proposal = dataclasses.replace(proposal, verified=verifier.check(proposal, set))
    if plot is not None:
        from ..figures.model import tradeoff_figure
        from ..figures.style import save_figure

        save_figure(tradeoff_figure(loaded, proposal), plot)
    return proposal


def explain(
    model: ModelLike = None,
    *,
    set: Mapping[str, Any] = {},
    extrapolate: bool = False,
    plot: PathLike | None = None,
) -> Explanation:
    """Which inputs matter to each output, and response curves, which `plot` draws.

    Inputs in `set` are pinned; the others vary over the model's training ranges.
    """
    loaded = load_model(model)
    if plot is None:
        return explain_model(loaded, learned_only(loaded, set), extrapolate)
    from ..figures.model import explanation_figure
    from ..figures.style import figure_path, save_figure

    path = figure_path(plot)
    explanation = explain(loaded, set=set, extrapolate=extrapolate)
    save_figure(explanation_figure(loaded, explanation), path)
    return explanation
