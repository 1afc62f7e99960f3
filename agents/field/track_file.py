"""Reads targets' tracks from a table, in the file's own times and coordinates."""

import contextlib
import os
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.formats.clock_times import is_clock, read_seconds, spreadsheet_seconds
from ...coordinator.formats.csv_layout import split_csv
from ...coordinator.formats.tables import MAX_CSV_BYTES, Table, is_parquet, read_table
from ...coordinator.formats.text_files import read_text
from ...coordinator.inputs.parameters import Loaded
from .degrees import in_metres, look_like_degrees, off_the_globe
from .track_columns import EXPECTED, UNNAMED, Columns, by_header, by_place, listed

_NO_FIX = {"", "na", "nan", "n/a", "null", "none"}
_EPOCH_SECONDS = 1e8  # a time column that starts above this is a clock's


class Paths(NamedTuple):
    """Sorted by target and then time. Target t has the rows from `starts[t]` to `starts[t + 1]`."""

    times: np.ndarray  # since the file's first; in seconds, if `by_the_clock`
    points: np.ndarray  # in metres, if `degrees`
    starts: np.ndarray
    every: int  # if all targets have the same evenly spaced whole steps, their spacing; else 0
    by_the_clock: bool
    degrees: bool
    notes: list[str]

    @property
    def targets(self) -> int:
        return len(self.starts) - 1

    def legs(self, values: np.ndarray) -> np.ndarray:
        """The change in `values` from each row to the same target's next."""
        return np.delete(np.diff(values, axis=0), self.starts[1:-1] - 1, axis=0)


class TrackFile:
    """A table, or the text of one, whose meaning `track_columns` may still have to give."""

    def __init__(self, source: str, content: str | Table) -> None:
        self.source, self._content = source, content
        self._readings: dict[str, Paths] = {}

    def paths(self, track_columns: str = "") -> Paths:
        words = listed(track_columns)
        if track_columns not in self._readings:
            table = self._content
            if isinstance(table, str):
                names = (), (), UNNAMED[: len(words)]
                names = names if words else (EXPECTED, UNNAMED, ())
                table = Table(self.source, *split_csv(self.source, table, *names))
            columns = by_place(table, words) if words else by_header(table)
            self._readings[track_columns] = _read(table, columns, told=bool(words))
        return self._readings[track_columns]


def load_tracks(data: Any) -> Loaded:
    """`data` is a text or Parquet file, or a table in memory. The content is a `TrackFile`."""
    if isinstance(data, str | os.PathLike) and not is_parquet(data):
        text = read_text(data, "table", MAX_CSV_BYTES)
        file = TrackFile(str(data), text)
    else:
        table = read_table(data)
        text = ascii([(name, table.cells(name).tolist()) for name in table.names])
        file = TrackFile(table.source, table)
    with contextlib.suppress(InputError):  # raised again, unless `track_columns` mends it
        if (paths := file.paths()).every:
            by_step = paths.points.reshape(paths.targets, -1, 2).swapaxes(0, 1)
            layout = f"{by_step.shape[:2], paths.every}"
            return Loaded.of(file.source, file, layout.encode() + by_step.tobytes())
    return Loaded.of(file.source, file, text.encode(errors="replace"))


def _read(table: Table, columns: Columns, told: bool) -> Paths:
    table, notes = _with_places(table, columns)
    labels = table.text(columns.target)
    ids = sorted(set(labels), key=lambda label: (len(label), label))  # so 2 comes before 10
    targets = _numbered(labels, ids)
    points = np.column_stack([table.numbers(name) for name in columns.place])
    times, by_the_clock = _times(table, columns, targets, notes)
    if np.abs(points).max() > 1e15 or np.abs(times).max() > 1e20:
        row = int((np.abs(points).max(axis=1) + np.abs(times) / 1e5).argmax())
        raise table.fault(row, "a number is too large for a place or a time. Correct it.")
    every = 0 if by_the_clock or columns.degrees else _even_spacing(times, targets)
    if not every:
        with contextlib.suppress(ValueError):  # 1.0e+01 comes after 2.0e+00
            targets = _numbered(labels, sorted(ids, key=float))
        if not told:
            when = " and ".join(columns.when)
            notes.insert(0, f"Took {when} for the time, and {columns.target} for the target.")

    degrees = columns.degrees
    if not (degrees or told) and look_like_degrees(points, by_the_clock):
        names = " and ".join(columns.place)
        if every and points.min() >= 0:  # as if it had been written for the field
            notes.append(f"If {names} are degrees, call them lon and lat in `track_columns`.")
        else:
            degrees, every = True, 0
            notes.append(f"Took {names} for degrees; if not, call them x and y in `track_columns`.")
    if degrees:
        if (off := off_the_globe(points)).any():
            longitude, latitude = points[off.argmax()]
            raise table.fault(
                int(off.argmax()),
                f"no place has longitude {longitude:g} and latitude {latitude:g}. Delete the row, "
                "or say what the columns are with `track_columns`.",
            )
        points = in_metres(points)

    order = np.lexsort((*points.T, times, targets))
    targets, times, points = targets[order], times[order], points[order]
    fresh = np.append(True, (np.diff(targets) != 0) | (np.diff(times) != 0))
    if not fresh.all():
        moved = ~fresh & np.append(False, np.diff(points, axis=0).any(axis=1))
        # A clock may tick more slowly than the fixes come. A step cannot.
        if moved.any() and not (by_the_clock or degrees or times.min() > _EPOCH_SECONDS):
            first, again = sorted(order[moved.argmax() - 1 :][:2].tolist())
            raise table.fault(
                again,
                f"target {labels[again][:60]!r} is in two places at once, here and in row "
                f"{table.rows[first]}. Delete one of the two.",
            )
        notes.append(f"Merged {(~fresh).sum():,} rows that repeat a target's time, at their mean.")
        firsts = np.flatnonzero(fresh)
        points = np.add.reduceat(points, firsts) / np.diff(firsts, append=len(fresh))[:, None]
        targets, times = targets[fresh], times[fresh]
        every = 0 if by_the_clock or degrees else _even_spacing(times, targets)
    starts = np.searchsorted(targets, np.arange(len(ids) + 1))
    return Paths(_since_start(times), points, starts, every, by_the_clock, degrees, notes)


def _with_places(table: Table, columns: Columns) -> tuple[Table, list[str]]:
    """Without the rows in which a receiver had no fix."""
    blank = [[str(c).strip().lower() in _NO_FIX for c in table.cells(n)] for n in columns.place]
    lost = np.all(blank, axis=0)
    if lost.all() or not lost.any():
        return table, []
    kept = [(name, table.cells(name)[~lost]) for name in table.names]
    rows = np.array(table.rows)[~lost].tolist()
    return Table(table.source, kept, rows), [f"Left out {lost.sum():,} rows that have no place."]


def _numbered(labels: list[str], ids: list[str]) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(ids)}
    return np.array([numbers[label] for label in labels])


def _times(
    table: Table, columns: Columns, targets: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, bool]:
    """Each row's time, and whether they are clock times, and so in seconds."""
    name = columns.when[-1]
    if not is_clock(str(table.cells(name)[0])):
        if (seconds := spreadsheet_seconds(numbers := table.numbers(name))) is None:
            return numbers, False
        notes.append(f"Took {name} for a spreadsheet's dates, which count days.")
        return seconds, True
    texts = list(map(" ".join, zip(*map(table.text, columns.when), strict=True)))
    remedy = "In `track_columns`, call this column dmy or mdy."
    return read_seconds(table, texts, targets, columns.order, remedy), True


def _since_start(times: np.ndarray) -> np.ndarray:
    """Without the error of subtraction, which would make equal gaps differ."""
    error = np.spacing(max(np.abs(times).max(), 1.0))
    return (times - times.min()).round(max(0, int(-np.log10(error)) - 1))


def _even_spacing(times: np.ndarray, targets: np.ndarray) -> int:
    steps, samples = np.unique(times, return_inverse=True)
    count, gaps = int(targets.max()) + 1, np.unique(np.diff(steps))
    complete = len(steps) * count == len(times) == len(np.unique(samples * count + targets))
    return int(gaps.max(initial=1)) if complete and len(gaps) < 2 and not (steps % 1).any() else 0
