"""Reads targets' tracks: one row for each target at each of some evenly spaced steps."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..coordinator.errors import InputError
from ..coordinator.parameters import Loaded

if TYPE_CHECKING:
    from ..coordinator.tables import Table

_STEP, _TARGET = ("step", "time", "t", "frame"), ("target", "id", "target_id", "track", "track_id")


class TrackFile(NamedTuple):
    source: str
    points: np.ndarray  # (samples, targets, 2)
    rows: np.ndarray  # (samples, targets): each point's row in the file
    names: list[str]  # by target, fit for a message
    every: int  # steps from one sample to the next

    @property
    def steps(self) -> int:
        return (len(self.points) - 1) * self.every

    def mean_speed(self) -> float:
        strides = np.sqrt(np.square(np.diff(self.points, axis=0)).sum(axis=2))
        return round(float(strides.mean()) / self.every, 3) if self.steps else 0.0


def load_tracks(data: Any) -> Loaded:
    """`data` is a CSV or Parquet file, or a table in memory. The content is a `TrackFile`."""
    from ..coordinator.tables import read_table

    table = read_table(data, expect=(*_STEP, *_TARGET, "x", "y"))
    steps, sample = np.unique(table.whole_numbers(_column(table, _STEP)), return_inverse=True)
    labels = table.text(_column(table, _TARGET))
    ids = sorted(set(labels), key=lambda label: (len(label), label))  # so 2 comes before 10
    numbers = {label: number for number, label in enumerate(ids)}
    names = [label[:60] if label.isprintable() else repr(label[:60]) for label in ids]
    target = np.array([numbers[label] for label in labels])
    places = np.column_stack([table.numbers("x"), table.numbers("y")])

    order = np.lexsort((target, sample))
    _check_complete(table, order, sample, target, steps, names)
    every = _spacing(table, steps, sample)
    shape = len(steps), len(names)
    points, rows = places[order].reshape(*shape, 2), np.array(table.rows)[order].reshape(shape)
    tracks = TrackFile(table.source, points, rows, names, every)
    return Loaded.of(table.source, tracks, f"{shape, every}".encode() + points.tobytes())


def _column(table: "Table", names: tuple[str, ...]) -> str:
    found = [name for name in names if name in table]
    if names[0] in found or len(found) == 1:
        return found[0]
    raise InputError(
        f"{table.source} needs the columns step, target, x and y, and has "
        f"{', '.join(table.names):.200}. Name one of them {names[0]}."
    )


def _check_complete(
    table: "Table",
    order: np.ndarray,
    sample: np.ndarray,
    target: np.ndarray,
    steps: np.ndarray,
    names: list[str],
) -> None:
    """Every target must have exactly one row at every step."""
    for at in np.flatnonzero((np.diff(sample[order]) == 0) & (np.diff(target[order]) == 0))[:1]:
        first, again = order[at : at + 2]
        raise table.fault(
            again,
            f"target {names[target[again]]} is at step {steps[sample[again]]} for the second "
            f"time, after row {table.rows[first]}. Delete one of the two.",
        )
    counts = np.bincount(target)
    rarest = counts.argmin()
    if counts[rarest] == len(steps):
        return
    own = order[target[order] == rarest]
    if len(own) == 1 and counts.max() > 2:
        raise table.fault(
            own[0], f"target {names[rarest]} is unknown: no other row has it. Correct its id."
        )
    missing = np.setdiff1d(np.arange(len(steps)), sample[own])[0]
    raise table.fault(
        int(own[min(missing, len(own) - 1)]),
        f"target {names[rarest]} has a gap: it has no row for step {steps[missing]}. Give every "
        "target a row at every step that the file lists.",
    )


def _spacing(table: "Table", steps: np.ndarray, sample: np.ndarray) -> int:
    gaps = np.diff(steps)
    every = int(gaps.min()) if len(gaps) else 1
    for at in np.flatnonzero(gaps != every)[:1]:
        raise table.fault(
            int(np.argmax(sample == at + 1)),
            f"there is a gap: step {steps[at + 1]} follows step {steps[at]}, but other steps are "
            f"{every:,} apart. Add the missing rows.",
        )
    return every
