"""Measured links: each pair's loss or delivery ratio, perhaps over time, or a list of contacts."""

import os
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.clock_times import is_clock, read_seconds, spreadsheet_seconds
from ..formats.csv_layout import split_csv
from ..formats.edge_headers import named_ends
from ..formats.tables import MAX_CSV_BYTES, Table, is_parquet, read_table
from ..formats.text_files import read_text
from .graphs import MOST_NODES, natural_order
from .parameters import Loaded
from .table_nodes import WHOLE

_ONE_WAY = (
    *(("src", "dst"), ("source", "target"), ("source", "destination"), ("src", "dest")),
    *(("from", "to"), ("sender", "receiver"), ("tx", "rx")),
)
_BOTH_WAYS = (("a", "b"), ("i", "j"), ("u", "v"), ("1", "2"))
_DELIVERY = ("pdr", "prr", "delivery", "delivery_ratio", "delivered")
_LOSS = ("loss", "loss_rate", "loss_ratio", "loss_percent", "loss_%", "loss_(%)", "per")
_TIME = ("step", "time", "t", "datetime", "timestamp", "seconds", "time_s")
_SPANS = (
    *(("start", "end"), ("start", "stop"), ("begin", "end"), ("up", "down")),
    *(("start_step", "end_step"), ("start_time", "end_time"), ("start_s", "end_s")),
)
_EXPECTED = {
    name for names in (*_ONE_WAY, *_BOTH_WAYS, *_SPANS, _DELIVERY, _LOSS, _TIME) for name in names
}
_EPOCH_SECONDS = 1e8  # times that start above this are a clock's


class LinkTable(NamedTuple):
    """Sorted by sender, receiver and time. A row holds until the pair's next."""

    nodes: tuple[str, ...]  # `src` and `dst` are places in this list
    src: np.ndarray
    dst: np.ndarray
    times: np.ndarray  # -inf for what holds from the start
    in_seconds: bool  # or else in steps
    delivery: np.ndarray
    latency: np.ndarray  # in steps
    notes: tuple[str, ...]


def load_link_table(data: Any) -> Loaded:
    """`data` is a text or Parquet file, or a table in memory. The content is a `LinkTable`."""
    is_file = isinstance(data, str | os.PathLike)
    if is_file and not is_parquet(data):
        text = read_text(data, "link table", MAX_CSV_BYTES)
        if text.startswith("{"):  # a K7 trace begins with a line of JSON
            text = text[text.find("\n") :]
        table = Table(str(data), *split_csv(str(data), text, _EXPECTED, (), ()))
    else:
        table = read_table(data)
    links = _links_of(table)
    arrays = (links.src, links.dst, links.times, links.delivery, links.latency)
    identity = repr((links.nodes, links.in_seconds)).encode() + b"".join(map(bytes, arrays))
    fingerprint = Loaded.of("", links, identity).fingerprint
    return Loaded.of(str(data) if is_file else f"table:{fingerprint[:8]}", links, identity)


def _links_of(table: Table) -> LinkTable:
    notes: list[str] = []
    nodes, src, dst, is_one_way = _ends(table)
    span = next((pair for pair in _SPANS if all(name in table for name in pair)), None)
    moment = _first_of(table, _TIME)
    delivery = _delivery(table, notes)
    times, in_seconds = _times(table, list(span or filter(None, [moment])))
    latency = _latency(table)
    if span is None and moment and delivery is None and "latency" not in table:
        gaps = np.diff(np.unique(times))  # each row is a sighting, which lasts one sample
        times = np.array([times[0], times[0] + (gaps.min() if in_seconds and len(gaps) else 1)])
    if delivery is None:
        delivery = np.full(len(table), WHOLE)
    are_contacts = len(times) == 2
    if are_contacts and (backwards := times[1] < times[0]).any():
        raise table.fault(int(backwards.argmax()), "the contact ends before it starts.")
    channels = np.zeros(len(table), int)
    if "channel" in table and not are_contacts:
        channels = np.unique(table.text("channel"), return_inverse=True)[1]
        if channels.any():
            notes.append(f"Links hop over its {channels.max() + 1} channels, and get their mean.")

    rows, pairs = np.flatnonzero(src != dst), src * len(nodes) + dst
    if not len(rows):
        raise InputError(f"{table.source} has no link between two nodes. Add some.")
    pairs = pairs[rows]
    if are_contacts or not is_one_way:
        reverse = (dst * len(nodes) + src)[rows]
        mirrored = are_contacts | ~np.isin(reverse, pairs)
        pairs, rows = np.append(pairs, reverse[mirrored]), np.append(rows, rows[mirrored])
    if are_contacts:
        pairs, moments, rows, is_up = _contacts(pairs, times[:, rows], rows)
        shares = delivery[rows] * is_up
    else:
        moments = times[0, rows] if len(times) else np.zeros(len(rows))
        pairs, moments, rows, shares = _measurements(
            table, pairs, moments, rows, channels, delivery
        )
    notes = [f"{table.source}: {note}" for note in notes]
    src, dst = np.divmod(pairs, len(nodes))
    return LinkTable(nodes, src, dst, moments, in_seconds, shares, latency[rows], tuple(notes))


def _contacts(pairs: np.ndarray, spans: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """A link is up while any of its contacts lasts, and is then as the latest to start says."""
    change, pairs, rows = np.repeat([1, -1], len(rows)), np.tile(pairs, 2), np.tile(rows, 2)
    order = np.lexsort([-change, spans.ravel(), pairs])
    change, places = change[order], np.arange(len(order))
    latest = np.maximum.accumulate(np.where(change > 0, places, 0))
    return pairs[order], spans.ravel()[order], rows[order][latest], np.cumsum(change) > 0


def _measurements(
    table: Table,
    pairs: np.ndarray,
    times: np.ndarray,
    rows: np.ndarray,
    channels: np.ndarray,
    delivery: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The mean over channels of each one's latest measurement, or before that, of its first."""
    order = np.lexsort([times, channels[rows], pairs])
    pairs, times, rows = pairs[order], times[order], rows[order]
    first = np.append(True, (np.diff(pairs) != 0) | (np.diff(channels[rows]) != 0))
    change = np.where(first, delivery[rows], np.diff(delivery[rows], prepend=0))
    if (twice := ~first & (np.diff(times, prepend=0) == 0) & (change != 0)).any():
        raise table.fault(
            int(rows[twice.argmax()]),
            "an earlier row gives this pair another value. Keep one, or add a column `time`.",
        )
    times = np.where(first, -np.inf, times)
    order = np.lexsort([times, pairs])
    pairs, change = pairs[order], change[order]
    total = np.cumsum(change)
    before = (total - change)[np.searchsorted(pairs, pairs)]
    return pairs, times[order], rows[order], (total - before) // (channels.max() + 1)


def _first_of(table: Table, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in table), None)


def _ends(table: Table) -> tuple[tuple[str, ...], np.ndarray, np.ndarray, bool]:
    one_way = named_ends(table.names, _ONE_WAY)
    if not (ends := one_way or named_ends(table.names, _BOTH_WAYS)):
        raise InputError(
            f"{table.source} must name each link's ends: `src` and `dst`, or for both ways, `a` "
            f"and `b`. Its columns are {', '.join(table.names)[:200]}."
        )
    src, dst = (table.text(table.names[end]) for end in ends)
    nodes = tuple(sorted({*src, *dst}, key=natural_order))
    if len(nodes) > MOST_NODES:
        raise InputError(f"{table.source} has {len(nodes):,} nodes; the limit is {MOST_NODES:,}.")
    place = {name: at for at, name in enumerate(nodes)}.__getitem__
    return nodes, np.array([*map(place, src)]), np.array([*map(place, dst)]), one_way is not None


def _delivery(table: Table, notes: list[str]) -> np.ndarray | None:
    """Numbers are shares of 1, unless a % or a value above 1 shows that they are percent."""
    if not (name := _first_of(table, _DELIVERY + _LOSS)):
        return None
    cells = table.cells(name)
    marked = cells.dtype.kind == "O" and any("%" in str(cell) for cell in cells)
    if marked:
        bare = np.array([str(cell).replace("%", "") for cell in cells], object)
        table = Table(table.source, [(name, bare)], table.rows)
    values = table.numbers(name)
    in_percent = marked or "percent" in name or "%" in name or values.max() > 1
    if name in _LOSS and not in_percent and values.any():
        notes.append(f"No {name} is above 1, so 1 is taken as 100%. For percent, write 1%.")
    shares = values / 100 if in_percent else values
    if (outside := (shares < 0) | (shares > 1)).any():
        raise table.fault(int(outside.argmax()), f"{name} must be from 0 to 1, or to 100%.")
    return np.rint(WHOLE * (1 - shares if name in _LOSS else shares)).astype(np.int64)


def _latency(table: Table) -> np.ndarray:
    if "latency" not in table:
        for name in ("latency_ms", "delay", "delay_ms", "latency_s"):
            if name in table:
                raise InputError(f"{table.source}: give {name} in whole steps, as `latency`.")
        return np.zeros(len(table), np.int64)
    latency = table.whole_numbers("latency")
    if (outside := (latency < 0) | (latency > 10_000)).any():
        raise table.fault(int(outside.argmax()), "latency must be from 0 to 10,000 steps.")
    return latency


def _times(table: Table, names: list[str]) -> tuple[np.ndarray, bool]:
    """One row for each column, and whether they are seconds. A clock's count from its earliest."""
    if not names:
        return np.zeros((0, len(table))), False
    if is_clock(str(table.cells(names[0])[0])):
        texts = [text for name in names for text in table.text(name)]
        stacked = Table(
            table.source, [("time", np.array(texts, object))], [*table.rows] * len(names)
        )
        seconds = read_seconds(stacked, texts, np.zeros(len(texts)), "", "Write the year first.")
        return seconds.reshape(len(names), -1), True
    times = np.array([table.numbers(name) for name in names])
    if "step" not in names[0]:
        clock = times if times.min() > _EPOCH_SECONDS else spreadsheet_seconds(times.ravel())
        if clock is not None:
            return (clock - clock.min()).reshape(times.shape), True
    return times, names[0] == "seconds" or names[0].endswith("_s")
