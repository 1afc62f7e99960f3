"""Writes a trace: one Parquet row for each transmission, streamed as the mission goes."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..contract import Channel, Simulation
from ..formats.files import writable
from ..formats.signals import uninterrupted
from ..messaging.ledger import FATES, kind_sizes
from ..messaging.mail import DST, SENT, SEQ, SRC, as_records
from ..messaging.outbox import TraceChunk
from ..version import VERSION
from .trace_file import TraceFile

FORMAT_VERSION = 1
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
}
NAME_COLUMNS = {"sender_name": SRC, "receiver_name": DST}  # if the user's files name the agents
_ORDER = [(name, "ascending") for name in ("fate_step", "step", "sender", "seq", "attempt", "kind")]


class TraceWriter:
    """The file takes its place when the `with` block ends, even if the mission failed."""

    def __init__(self, path: str, simulation: Simulation[Any]) -> None:
        self._path, self._simulation = writable(path, "trace", replaces=_is_trace), simulation
        self._kinds, self._fates = pa.array(list(kind_sizes(simulation))), pa.array(FATES)
        self._names = simulation.names()
        self._name_of = pa.array([*(self._names or ()), None], pa.string())  # the world has none
        self._own = COLUMNS | dict.fromkeys(NAME_COLUMNS if self._names else (), pa.string())
        self._columns = _payload_columns(simulation, list(self._own))
        self._chunks: list[TraceChunk] = []
        self._buffered = 0

    def __enter__(self) -> Self:
        self._file = TraceFile(self._path, self._schema())
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted(), self._file:
            self._flush()

    def write(self, chunks: list[TraceChunk]) -> None:
        self._chunks += chunks
        self._buffered += sum(events.nbytes + words.nbytes for events, words in chunks)
        if self._buffered >= FLUSH_BYTES:
            with uninterrupted():
                self._flush()

    def _flush(self) -> None:
        chunks, self._chunks, self._buffered = self._chunks, [], 0
        tables = []
        for index, channel in enumerate(self._simulation.channels):
            width = channel.words.shape[0]
            mine = [(events, words, events["channel"] == index) for events, words in chunks]
            if mine := [(e[chosen], w[chosen, :width]) for e, w, chosen in mine if chosen.any()]:
                events, words = (np.concatenate(parts) for parts in zip(*mine, strict=True))
                tables.append(self._table(channel, events, words))
        if tables:
            self._file.append(pa.concat_tables(tables).sort_by(_ORDER))

    def _table(self, channel: Channel, events: np.ndarray, words: np.ndarray) -> pa.Table:
        columns = {
            "step": words[:, SENT],
            "sender": words[:, SRC],
            "receiver": words[:, DST],
            "seq": words[:, SEQ],
            "kind": self._kinds.take(events["kind"]),
            "bytes": events["size"],
            "attempt": events["attempt"],
            "fate": self._fates.take(events["fate"]),
            "fate_step": events["step"],
        }
        if self._names:
            columns |= {name: self._name_of.take(words[:, at]) for name, at in NAME_COLUMNS.items()}
        messages = as_records(words, channel)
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
                types[name] = _column(np.zeros(0, channel.record)[field], np.zeros(0, bool)).type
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
    fields = {c.name: c.fields if c.billed else [] for c in simulation.channels}
    uses = Counter([*taken, *(field for own in fields.values() for field in own)])
    return {
        channel: {field: field if uses[field] == 1 else f"{channel}_{field}" for field in own}
        for channel, own in fields.items()
    }


def _column(values: np.ndarray, absent: np.ndarray) -> pa.Array:
    """A payload field; one that is itself an array becomes a flat list."""
    if values.ndim == 1:
        return pa.array(np.ascontiguousarray(values), mask=absent)
    offsets = np.concatenate([[0], np.cumsum(~absent * np.prod(values.shape[1:]))])
    return pa.LargeListArray.from_arrays(offsets, values[~absent].ravel(), mask=pa.array(absent))
