"""Questions to a model: what will this team do, and how should it be configured?

Without `model`, they go to the TeamSim model that ships in the package.
"""

import csv
import dataclasses
import difflib
import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, overload

from ...coordinator.errors import InputError
from ...coordinator.files import PathLike, replacing, writable
from ...coordinator.tables import Table, column_key, read_table
from ...learning.goals import Texts, parse_goal
from ...learning.model import Band, Model
from ...learning.proposal import Proposal, propose
from ...learning.sensitivity import Explanation, explain_model
from .held_inputs import check_held_columns, learned_only

SHIPPED_MODEL = Path(__file__).parents[1] / "data" / "teamsim.model"
ModelLike = Model | PathLike | None
_FORMULA_MARKS = ("=", "+", "-", "@")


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
        input, and NAME_mean, NAME_low and NAME_high for each output.
    out: a CSV or Parquet file for those columns.
    """
    loaded = load_model(model)
    if table is not None:
        return _predict_table(loaded, table, set, extrapolate, out)
    if out is not None:
        raise InputError("`out` takes the predictions for a `table`. Give one, or leave `out` out.")
    return loaded.predict(learned_only(loaded, set), extrapolate)


def _predict_table(
    loaded: Model, table: Any, set: Mapping[str, Any], extrapolate: bool, out: PathLike | None
) -> dict[str, list[Any]]:
    path = None if out is None else writable(out, "out", (".csv", ".parquet"))
    rows = read_table(table, [*loaded.inputs])
    if path and path.exists() and isinstance(table, str | Path) and path.samefile(table):
        raise InputError("`out` would overwrite `table`. Name another file.")
    _check_columns(loaded, rows, set)
    points = loaded.points(rows, loaded.point(learned_only(loaded, set), extrapolate), extrapolate)
    forecast = loaded.forecast(points)
    columns = {
        name: [_plain(cell) for cell in rows.cells(name).tolist()]
        for name in rows.names
        if not loaded.has_input(name)
    }
    for declared, numbers in zip(loaded.card.inputs, points.T.tolist(), strict=True):
        columns[declared.name] = [declared.value(number) for number in numbers]
    for at, name in enumerate(loaded.outputs):
        for part in Band._fields:
            columns[f"{name}_{part}"] = getattr(forecast, part)[:, at].tolist()
    if path:
        _write_columns(columns, path)
    return columns


def _check_columns(model: Model, table: Table, pinned: Mapping[str, Any]) -> None:
    """A misspelt column must not fall back on a default in silence."""
    for name in pinned:
        if name in table:
            raise InputError(f"{name} is in `set` and is a column of {table.source}. Drop one.")
    held = check_held_columns(model, table)
    absent = {column_key(name): name for name in model.inputs if name not in table}
    if len(absent) == len(model.inputs):
        raise InputError(
            f"{table.source} has no column for any of the model's inputs: "
            f"{', '.join(model.inputs)}."
        )
    for name in table.names:
        if not (model.has_input(name) or name in model.outputs or name in held):
            for key in difflib.get_close_matches(column_key(name), absent, n=1, cutoff=0.75):
                raise InputError(
                    f"{table.source} has a column {name!r}, which is not an input of the model. "
                    f"Rename it to {absent[key]}, or to something unlike it."
                )


def _plain(cell: Any) -> Any:
    """A cell as JSON can hold it."""
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if isinstance(cell, str | int | None) else str(cell)


def _write_columns(columns: dict[str, list[Any]], path: Path) -> None:
    with replacing(path) as partial:
        if path.suffix.lower() == ".parquet":
            import pyarrow
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.table(columns), partial)
            return
        with partial.open("w", newline="", encoding="utf-8") as stream:
            rows = [list(columns), *zip(*columns.values(), strict=True)]
            csv.writer(stream).writerows([map(_inert, row) for row in rows])


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_MARKS)
    return f"'{cell}" if risky and cell.strip("+-.,0123456789") else cell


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
    if verify is not None or simulation is not None or where:
        from .verification import Verifier

        verifier = Verifier(loaded, verify, simulation, where)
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
    if verifier and verify is not None:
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
