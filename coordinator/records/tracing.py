"""Writes a trace: one Parquet row for each transmission, streamed as the mission goes."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..channels import Channel, Messages, joined
from ..contract import Simulation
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
_ORDER = [
    (name, "ascending")
    for name in ("fate_step", "step", "sender", "seq", "attempt", "kind", "copy")
]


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
        self._columns = _payload_columns(simulation, list(self._own))
        self._chunks: list[TraceChunk] = []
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
        if self._buffered >= FLUSH_BYTES:
            with uninterrupted():
                self._flush()

    def _flush(self) -> None:
        chunks, self._chunks, self._buffered = self._chunks, [], 0
        tables = []
        for index, channel in enumerate(self._simulation.channels):
            if own := [chunk[1:] for chunk in chunks if chunk[0] == index]:
                tables.append(self._table(channel, *map(joined, zip(*own, strict=True))))
        if tables:
            self._file.append(pa.concat_tables(tables).sort_by(_ORDER))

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
        schema = self._file.schema
        filled = [columns.get(c.name, pa.nulls(len(events), c.type)) for c in schema]
        return pa.table(filled, schema=schema)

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


def _payload_columns(simulation: Simulation[Any], taken: list[str]) -> dict[str, dict[str, str]]:
    """For each channel, its fields' columns; a name that is not unique gains the channel's."""
    fields = {
        c.name: [*c.fields, *["body"] * c.any_length] if c.billed else []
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
