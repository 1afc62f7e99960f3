"""Trains a model on a sweep's folder, or on a table from any other simulator."""

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.files import PathLike
from ...coordinator.tables import Table, column_key, read_table
from ...learning.archive import model_path
from ...learning.dataset import Hint
from ...learning.goals import Limit, Texts, known_name, names
from ...learning.model import Model, Origin
from ...learning.training import Interrupted, Progress, Training, fit

# What the paper's operator changes, and so what a search of TeamSim changes unless told otherwise.
OPERATOR_INPUTS = ("role_threshold", "instantiation_rule", "instantiate_rate", "ttl")
TRAFFIC_OUTPUT = "bytes"


class Trained(NamedTuple):
    """A model, and what a user should know about how it was made."""

    model: Model
    figure: Path | None  # predicted against actual
    notes: list[str]


class Source(NamedTuple):
    """A table, with what is known about its columns."""

    table: Table
    inputs: list[str]
    outputs: list[str]
    hints: dict[str, Hint]
    origin: Origin | None
    notes: list[str]


def train(
    data: Any,
    out: PathLike | None = None,
    *,
    inputs: Texts = None,
    outputs: Texts = None,
    categorical: Texts = None,
    bounds: Texts | Mapping[str, Sequence[float | None]] = None,
    weights: str | Sequence[float] | None = None,
    test: Any = None,
    plot: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Trained:
    """Learn a model from a sweep's folder, a CSV or Parquet file, or a table in memory.

    out: the model's file. After Ctrl-C it holds the best so far, and the same call resumes.
    inputs, outputs: columns. A sweep knows its own; another table needs `outputs`.
    categorical: columns whose numbers are labels.
    bounds: outputs' possible values, such as "share=0:1" or "profit=:".
    weights: a column of row weights, or a rule such as "members<50:4".
    test: other runs to score the model on, instead of a held-out part of `data`.
    plot: the figure of predicted against actual; by default, beside `out`.
    options: `method`, `seed`, `generations`, `population`, `hidden`, `epochs`, `backend`,
        `address`.
    """
    figure = _figure_path(out, plot)
    rule = _WeightRule.parse(weights)
    unused = [weights] if isinstance(weights, str) and not rule else []
    source = _open(data, names(inputs), names(outputs), unused)
    hints = dict(source.hints)
    for name in names(categorical):
        name = known_name(name, source.inputs, "input")
        hints[name] = hints.get(name, Hint())._replace(categorical=True)
    for name, (low, high) in _parse_bounds(bounds).items():
        name = known_name(name, source.outputs, "output")
        hints[name] = Hint(low=low, high=high, declared=True)
    if test is not None:
        test = _open(test, source.inputs, source.outputs, unused).table

    def draw(training: Training) -> None:
        if figure:
            from ..figures.model import fit_figure
            from ..figures.style import save_figure

            save_figure(fit_figure(training.model, training.test), figure)

    try:
        training = fit(
            source.table,
            source.inputs,
            source.outputs,
            out=out,
            test=test,
            weights=rule.weights(source.table) if rule else weights,
            hints=hints,
            origin=source.origin,
            progress=progress,
            **options,
        )
    except Interrupted as interruption:
        draw(interruption.training)
        raise
    draw(training)
    resumed = [f"Resumed after generation {training.resumed_from:,}."] * bool(training.resumed_from)
    return Trained(training.model, figure, source.notes + resumed)


def _figure_path(out: PathLike | None, plot: PathLike | None) -> Path | None:
    if out is not None:
        model = model_path(out)
        plot = plot or model.with_name(f"{model.stem}-fit.png")
    if plot is None:
        return None
    from ..figures.style import figure_path

    if out is not None and Path(plot).resolve() == Path(out).resolve():
        raise InputError("`plot` would overwrite the model. Name another file.")
    return figure_path(plot)


def _open(data: Any, inputs: list[str], outputs: list[str], unused: list[str]) -> Source:
    if isinstance(data, str | os.PathLike) and Path(data).is_dir():
        return _open_sweep(data, inputs, outputs)
    table = read_table(data, [*inputs, *outputs])
    if not outputs:
        raise InputError(
            f"Name the columns to predict with `outputs`. {table.source} has: "
            f"{', '.join(table.names)}."
        )
    if not inputs:
        taken = set(map(column_key, [*outputs, *unused, "seed"]))
        inputs = [name for name in table.names if column_key(name) not in taken]
    return Source(table, inputs, outputs, {}, None, [])


def _open_sweep(folder: PathLike, inputs: list[str], outputs: list[str]) -> Source:
    from ...coordinator.results_folder import open_results

    results = open_results(folder)
    runs = results.table()
    columns = {name: _sweep_column(runs[name]) for name in runs.column_names if name != "error"}
    table = Table(str(folder), list(columns.items()))
    varied = [name for name, cells in columns.items() if (cells != cells[0]).any()]
    notes = []
    if len(table) < results.planned:
        notes.append(
            f"The sweep has {len(table):,} of its {results.planned:,} runs; the rest failed or "
            "were not run."
        )
    settings = [name for name in results.inputs if name != "seed"]
    inputs = [known_name(name, columns, "column") for name in inputs]
    inputs = inputs or [name for name in settings if name in varied]
    if not inputs:
        raise InputError(f"No input varies in {folder}. Sweep a [grid] or a [sample] of them.")
    if ignored := [name for name in settings if name in varied and name not in inputs]:
        notes.append(
            f"Varied in the sweep, but not inputs, so seen as noise: {', '.join(ignored)}."
        )
    outputs = [known_name(name, columns, "column") for name in outputs]
    if not outputs:
        usual = [*results.measures, TRAFFIC_OUTPUT]
        outputs = [name for name in usual if name in varied]
        if constant := [name for name in usual if name not in varied]:
            notes.append(f"The same in every run, so left out: {', '.join(constant)}.")
    origin = Origin(
        simulation=results.simulation,
        version=results.manifest.simulation_version,
        fixed={name: runs[name][0].as_py() for name in settings if name not in varied},
    )
    free = _free_by_default(results.inputs, inputs)
    hints = {name: input_hint(results.inputs[name], name in free) for name in settings}
    for name in settings:
        if columns[name].dtype.kind in "Ob":
            hints[name] = hints[name]._replace(categorical=True)
    for name, column in results.outputs.items():
        low = 0 if column.role == "traffic" else column.low
        hints[name] = Hint(low=low, high=column.high, declared=True, unit=column.unit)
        if column.high_input in inputs:
            hints[name] = hints[name]._replace(high_input=column.high_input)
        elif column.high_input:
            hints[name] = hints[name]._replace(high=float(columns[column.high_input].max()))
    return Source(table, inputs, outputs, hints, origin, notes)


def _sweep_column(cells: Any) -> np.ndarray:
    """An input that is sometimes off, such as a bandwidth with no limit, becomes a choice."""
    column = cells.to_numpy()
    if cells.null_count or column.dtype.kind == "O":
        words = ["none" if cell in (None, "") else str(cell) for cell in cells.to_pylist()]
        return np.array(words, object)
    return column


def _free_by_default(declared: Mapping[str, Any], inputs: list[str]) -> Collection[str]:
    """The paper's four; or else what an operator may change; or else all but the world's."""
    changes = {name: declared[name].changes for name in inputs if name in declared}
    return (
        [name for name in inputs if name in OPERATOR_INPUTS]
        or [name for name in changes if changes[name] == "team"]
        or [name for name in changes if changes[name] != "world"]
    )


def input_hint(declared: Any, free: bool) -> Hint:
    """The hint for a simulation's `Parameter`, or for a results folder's `Column`."""
    return Hint(
        default=declared.default,
        decimals=declared.decimals,
        whole=declared.kind in (int, "int"),
        low=declared.low,
        high=declared.high,
        free=free,
        declared=True,
        unit=declared.unit,
    )


def _parse_bounds(
    bounds: Texts | Mapping[str, Sequence[float | None]],
) -> dict[str, tuple[float | None, float | None]]:
    if isinstance(bounds, Mapping):
        bounds = [f"{name}={low}:{high}" for name, (low, high) in bounds.items()]
    parsed = {}
    for text in names(bounds):
        name, _, span = text.rpartition("=")
        try:
            ends = [None if end.strip() in ("", "None") else float(end) for end in span.split(":")]
            low, high = ends
        except ValueError:
            low = high = math.nan
        if not name or not all(math.isfinite(end or 0) for end in (low, high)):
            raise InputError(
                f"`bounds` takes OUTPUT=LOW:HIGH, such as share=0:1 or cost=0:, not {text[:60]!r}."
            )
        parsed[name] = (low, high)
    return parsed


class _WeightRule(NamedTuple):
    """Rows on one side of a threshold weigh more: the paper's remedy for small teams."""

    column: str
    relation: str
    threshold: float
    weight: float

    @classmethod
    def parse(cls, text: Any) -> "_WeightRule | None":
        """None for a column's name, or a list of weights."""
        if not isinstance(text, str) or not {"<", ">"} & set(text):
            return None
        match = re.fullmatch(r"([^<>]+)([<>]=?)([^:]+):(.+)", text)
        try:
            if match:
                return cls(match[1].strip(), match[2], float(match[3]), float(match[4]))
        except ValueError:
            pass
        raise InputError(
            f'`weights` takes a column, or a rule such as "members<50:4", not {text[:60]!r}.'
        )

    def weights(self, table: Table) -> list[float]:
        chosen = Limit(*self[:3]).holds(table.numbers(self.column))
        return np.where(chosen, self.weight, 1.0).tolist()
