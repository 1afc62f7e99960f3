"""Writes a trace: one Parquet row for each transmission, streamed as the mission goes."""

import functools
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..channels import CAUSE, Channel, Messages, joined
from ..contract import LogEvent, Simulation
from ..engine.mission import Mission
from ..engine.watchers import Watcher
from ..formats.files import writable
from ..formats.signals import uninterrupted
from ..messaging.ledger import FATES, LOSSES, kinds_of
from ..messaging.mail import DST, SENT, SEQ, SRC, as_records, words_of
from ..messaging.media import medium_of
from ..messaging.outbox import TraceChunk
from ..version import VERSION
from .trace_file import TraceFile

FORMAT_VERSION = 2  # 1 lacks `cause` and `copy`
METADATA_KEY = b"teamwire.trace"
FLUSH_BYTES = 16 * 2**20
_EVENT_BYTES = 300  # about what one takes in memory, apart from its fields
COLUMNS: dict[str, Any] = {
    "step": pa.int32(),  # in which the agent sent it
    "sender": pa.int32(),
    "receiver": pa.int32(),
    "seq": pa.int32(),
    "kind": pa.string(),
    "bytes": pa.int32(),
    "attempt": pa.int32(),  # 0, and then each resend
    "fate": pa.string(),
    "fate_step": pa.int32(),
    "cause": pa.string(),  # of a loss or a drop
    "copy": pa.int32(),  # a broadcast has a row for each, from 0; only the first has `bytes`
}
NAME_COLUMNS = {"sender_name": SRC, "receiver_name": DST}  # if the user's files name the agents
# Only if messages know their cause. An event has a row, with neither a kind nor a fate.
AGENTS_COLUMNS: dict[str, Any] = {
    "fields": pa.large_string(),  # a JSON object
    "trigger": pa.string(),
    "parent": pa.string(),
    "timer_step": pa.int32(),
    "event": pa.string(),
    "entry": pa.int32(),  # counts the events of a sender and step
}
_ORDER = ("fate_step", "step", "sender", "seq", "entry", "attempt", "kind", "copy")


class TraceWriter(Watcher):
    """The file takes its place when the mission closes, even if the mission failed."""

    reads_messages = True

    def __init__(self, path: str, simulation: Simulation[Any]) -> None:
        self._path, self._simulation = writable(path, "trace", replaces=_is_trace), simulation
        self._kinds, self._fates = pa.array(kinds_of(simulation)), pa.array(FATES)
        causes = medium_of(simulation).causes().items()
        self._causes = pa.array([cause if fate in LOSSES else None for cause, fate in causes])
        self._names = simulation.names()
        self._name_of = pa.array([*(self._names or ()), None], pa.string())  # the world has none
        self._own = COLUMNS | dict.fromkeys(NAME_COLUMNS if self._names else (), pa.string())
        self._own |= AGENTS_COLUMNS if any(map(_knows_causes, simulation.channels)) else {}
        self._columns = _payload_columns(simulation, list(self._own))
        self._chunks: list[TraceChunk] = []
        self._events: list[tuple[Any, ...]] = []
        self._buffered = 0

    @contextmanager
    def watching(self, mission: Mission) -> Iterator[None]:
        self._file = TraceFile(self._path, self._schema())
        try:
            yield
        finally:
            with uninterrupted(), self._file:
                self._flush()

    def take(self, messages: list[TraceChunk]) -> None:
        self._chunks += messages
        for _, events, held in messages:
            self._buffered += int(events["size"].sum()) + events.nbytes + words_of(held).nbytes

    def take_log(self, events: list[LogEvent]) -> None:
        entries: Counter[tuple[int, ...]] = Counter()
        for event in events:
            self._events.append((*event, entries[event[:2]]))
            entries[event[:2]] += 1
            self._buffered += _EVENT_BYTES + len(event.fields)
        # Only now is the step whole.
        if self._buffered >= FLUSH_BYTES:
            with uninterrupted():
                self._flush()

    def _flush(self) -> None:
        chunks, self._chunks, self._buffered = self._chunks, [], 0
        tables = []
        for index, channel in enumerate(self._simulation.channels):
            if own := [chunk[1:] for chunk in chunks if chunk[0] == index]:
                tables.append(self._table(channel, *map(joined, zip(*own, strict=True))))
        if self._events:
            tables.append(self._log_table())
        if tables:
            order = [(name, "ascending") for name in _ORDER if name in self._own]
            self._file.append(pa.concat_tables(tables).sort_by(order))

    def _log_table(self) -> pa.Table:
        events, self._events = self._events, []
        columns = dict(zip([*LogEvent._fields, "entry"], zip(*events, strict=True), strict=True))
        columns = {name: list(values) for name, values in columns.items()}
        columns |= _cause_columns(columns) | {"fate_step": columns["step"]}
        if self._names:
            columns["sender_name"] = self._name_of.take(columns["sender"])
        return self._filled(columns, len(events))

    def _table(self, channel: Channel, events: np.ndarray, held: Messages) -> pa.Table:
        words, copies = words_of(held), np.ascontiguousarray(events["copy"])
        columns = {
            "step": words[:, SENT],
            "sender": words[:, SRC],
            "receiver": words[:, DST],
            "seq": words[:, SEQ],
            "kind": self._kinds.take(events["kind"]),
            "bytes": pa.array(np.ascontiguousarray(events["size"]), mask=copies > 0),
            "attempt": events["attempt"],
            "fate": self._fates.take(events["fate"]),
            "fate_step": events["step"],
            "cause": self._causes.take(events["cause"]),
            "copy": pa.array(copies, mask=copies < 0),
        }
        if self._names:
            columns |= {
                name: self._name_of.take(words[:, at] % len(self._name_of))
                for name, at in NAME_COLUMNS.items()
            }
        messages = as_records(held, channel)
        is_ack = events["kind"] == len(self._kinds) - 1
        for field, name in self._columns[channel.name].items():
            columns[name] = _column(messages[field], is_ack)
        if _knows_causes(channel):
            columns |= _cause_columns(messages, is_ack) | {"fields": self._fields(held, is_ack)}
        return self._filled(columns, len(events))

    def _fields(self, messages: Messages, is_ack: np.ndarray) -> pa.Array:
        describe = functools.cache(self._simulation.fields_in)  # a broadcast has many copies
        bodies = zip(messages.bodies.tolist(), is_ack.tolist(), strict=True)
        return pa.array(
            [None if ack else describe(body) for body, ack in bodies], pa.large_string()
        )

    def _filled(self, columns: dict[str, Any], rows: int) -> pa.Table:
        schema = self._file.schema
        return pa.table(
            [columns.get(c.name, pa.nulls(rows, c.type)) for c in schema], schema=schema
        )

    def _schema(self) -> pa.Schema:
        simulation, types, tokens = self._simulation, dict(self._own), {}
        for channel in simulation.channels:
            names = self._columns[channel.name]
            for field, name in names.items():
                types[name] = _column(channel.messages((), ())[field], np.zeros(0, bool)).type
            if channel.hops:
                same = [name for field, name in names.items() if field != channel.hops]
                tokens |= {k: {"hops": names[channel.hops], "same": same} for k in channel.kinds}
        about = {
            "format": FORMAT_VERSION,
            "teamwire": VERSION,
            "simulation": simulation.name,
            "config": simulation.config.values(),
            "world": simulation.agents,
            "names": self._names and list(self._names),
            "kinds": self._kinds.to_pylist(),
            "tokens": tokens,
        }
        return pa.schema(types, metadata={METADATA_KEY: json.dumps(about)})


def _is_trace(file: Path) -> bool:
    try:
        return METADATA_KEY in (pq.read_schema(file).metadata or {})
    except (pa.ArrowException, OSError, ValueError):
        return False


def _knows_causes(channel: Channel) -> bool:
    return channel.any_length and channel.fields == [name for name, _ in CAUSE]


def _cause_columns(given: Any, absent: Any = False) -> dict[str, Any]:
    trigger, parent, timer_step = (np.array(given[name]) for name, _ in CAUSE)
    texts = {"trigger": trigger.astype(str), "parent": parent.astype(str)}
    columns = {
        n: pa.array(text, pa.string(), mask=(text == "") | absent) for n, text in texts.items()
    }
    return columns | {
        "timer_step": pa.array(timer_step.astype(np.int32), mask=(timer_step < 0) | absent)
    }


def _payload_columns(simulation: Simulation[Any], taken: list[str]) -> dict[str, dict[str, str]]:
    """For each channel, its fields' columns; a name that is not unique gains the channel's."""
    fields = {
        c.name: [*c.fields, *["body"] * c.any_length] if c.billed and not _knows_causes(c) else []
        for c in simulation.channels
    }
    uses = Counter([*taken, *(field for own in fields.values() for field in own)])
    return {
        channel: {field: field if uses[field] == 1 else f"{channel}_{field}" for field in own}
        for channel, own in fields.items()
    }


def _column(values: np.ndarray, absent: np.ndarray) -> pa.Array:
    """A payload field; one that is itself an array becomes a flat list."""
    if values.dtype == object:
        return pa.array(values, pa.large_binary(), mask=absent)
    if values.ndim == 1:
        return pa.array(np.ascontiguousarray(values), mask=absent)
    offsets = np.concatenate([[0], np.cumsum(~absent * np.prod(values.shape[1:]))])
    return pa.LargeListArray.from_arrays(offsets, values[~absent].ravel(), mask=pa.array(absent))
