"""Questions to a model: what will this team do, and which inputs matter?

Without `model`, they go to the TeamSim model that ships in the package.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, overload

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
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
