"""Turns transmissions and logged events into a trace's rows."""

import functools
import json
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from ..channels import CAUSE, Channel, Messages, joined
from ..contract import LogEvent, Simulation
from ..messaging.ledger import FATES, LOSSES, kinds_of
from ..messaging.mail import DST, SENT, SEQ, SRC, as_records, words_of
from ..messaging.media import medium_of
from ..messaging.outbox import TraceChunk
from ..version import VERSION

FORMAT_VERSION = 2  # 1 lacks `cause` and `copy`
METADATA_KEY = b"teamwire.trace"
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
ENVELOPE_COLUMNS = frozenset([*COLUMNS, *NAME_COLUMNS, *AGENTS_COLUMNS])  # the others are payload
_ORDER = ("fate_step", "step", "sender", "seq", "entry", "attempt", "kind", "copy")


class TraceRows:
    """`about` is what it takes to read the rows, which the schema's metadata holds too."""

    def __init__(self, simulation: Simulation[Any]) -> None:
        self._simulation = simulation
        self._kinds, self._fates = pa.array(kinds_of(simulation)), pa.array(FATES)
        causes = medium_of(simulation).causes().items()
        self._causes = pa.array([cause if fate in LOSSES else None for cause, fate in causes])
        self._names = simulation.names()
        self._name_of = pa.array([*(self._names or ()), None], pa.string())  # the world has none
        self._own = COLUMNS | dict.fromkeys(NAME_COLUMNS if self._names else (), pa.string())
        self._own |= AGENTS_COLUMNS if any(map(_knows_causes, simulation.channels)) else {}
        self._columns = _payload_columns(simulation, list(self._own))
        self._describe()

    def table(self, chunks: list[TraceChunk], events: list[LogEvent]) -> pa.Table:
        """The rows of whole steps, in the order in which they ended."""
        tables = []
        for index, channel in enumerate(self._simulation.channels):
            if own := [chunk[1:] for chunk in chunks if chunk[0] == index]:
                tables.append(self._table(channel, *map(joined, zip(*own, strict=True))))
        if events:
            tables.append(self._log_table(events))
        order = [(name, "ascending") for name in _ORDER if name in self._own]
        return pa.concat_tables(tables).sort_by(order) if tables else self.schema.empty_table()

    def _log_table(self, events: list[LogEvent]) -> pa.Table:
        counted: Counter[tuple[int, ...]] = Counter()
        columns: dict[str, Any] = {"entry": []}
        for event in events:
            columns["entry"].append(counted[event[:2]])
            counted[event[:2]] += 1
        columns |= dict(zip(LogEvent._fields, map(list, zip(*events, strict=True)), strict=True))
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
        schema = self.schema
        return pa.table(
            [columns.get(c.name, pa.nulls(rows, c.type)) for c in schema], schema=schema
        )

    def _describe(self) -> None:
        simulation, types, tokens = self._simulation, dict(self._own), {}
        for channel in simulation.channels:
            names = self._columns[channel.name]
            for field, name in names.items():
                types[name] = _column(channel.messages((), ())[field], np.zeros(0, bool)).type
            if channel.hops:
                same = [name for field, name in names.items() if field != channel.hops]
                tokens |= {k: {"hops": names[channel.hops], "same": same} for k in channel.kinds}
        self.about = {
            "format": FORMAT_VERSION,
            "teamwire": VERSION,
            "simulation": simulation.name,
            "config": simulation.config.values(),
            "world": simulation.agents,
            "names": self._names and list(self._names),
            "kinds": self._kinds.to_pylist(),
            "tokens": tokens,
        }
        self.schema = pa.schema(types, metadata={METADATA_KEY: json.dumps(self.about)})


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
