"""What a model is trained on: a table, and what a sweep's folder knows about its columns."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.tables import Table, column_key, read_table
from ...learning.configuring.goals import known_name
from ...learning.fitting.dataset import Hint
from ...learning.model import Origin

# What the paper's operator changes, and so what a search of TeamSim changes unless told otherwise.
OPERATOR_INPUTS = ("role_threshold", "instantiation_rule", "instantiate_rate", "ttl")
TRAFFIC_OUTPUT = "bytes"
RADIO_OUTPUTS = ("joules", "airtime_s", "busy_share")


class Source(NamedTuple):
    """A table, with what is known about its columns."""

    table: Table
    inputs: list[str]
    outputs: list[str]
    hints: dict[str, Hint]
    origin: Origin | None
    notes: list[str]


def open_source(data: Any, inputs: list[str], outputs: list[str], unused: list[str]) -> Source:
    """Without `inputs`, they are a sweep's varied ones, or a table's columns but `unused`."""
    if _is_folder(data):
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


def refuse_mixed_rules(data: Any, test: Any) -> None:
    """A model must not be scored on runs of other rules than those that it learned."""
    if not (_is_folder(data) and _is_folder(test)):
        return
    from ...coordinator.studies.results_folder import open_results

    learned, scored = (open_results(folder).manifest for folder in (data, test))
    # Under one release, lists of revisions differ only because some bear on just one study.
    releases = {(m.teamwire, "revisions" in m.model_fields_set) for m in (learned, scored)}
    revised = len(releases) > 1 and set(learned.revisions) != set(scored.revisions)
    if revised or learned.simulation_version != scored.simulation_version:
        raise InputError(
            f"{data} and `test` {test} may have run under different rules of the simulation. "
            "Repeat the sweep of the older folder, which confirms its rules or names the change."
        )


def _is_folder(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).is_dir()


def _open_sweep(folder: PathLike, inputs: list[str], outputs: list[str]) -> Source:
    from ...coordinator.studies.results_folder import open_results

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
    # The runs that did finish are the quick ones, so a model of them alone would promise too much.
    unfinished = {
        name: f"In {name}, {count:,} of {len(table):,} runs did not finish, so it cannot be "
        "learned. Sweep with more `steps` or narrower ranges, so that all do."
        for name, count in results.unfinished().items()
    }
    if refused := [name for name in (*inputs, *outputs) if name in unfinished]:
        raise InputError(unfinished[refused[0]])
    if not outputs:
        notes += unfinished.values()
        usual = [name for name in (*results.measures, TRAFFIC_OUTPUT) if name not in unfinished]
        usual += [name for name in RADIO_OUTPUTS if name in results.outputs and name not in usual]
        outputs = [name for name in usual if name in varied]
        if constant := [name for name in usual if name not in varied]:
            notes.append(f"The same in every run, so left out: {', '.join(constant)}.")
    if unfinished and not outputs:
        raise InputError(" ".join(unfinished.values()))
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
        elif column.high_input in settings:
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
