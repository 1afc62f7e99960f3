"""Collects a mission's messages for a log. Of too many, it keeps the same ones on any placement."""

from typing import Any

import numpy as np

from ..channels import ByteMessages
from ..contract import Simulation
from ..messaging.mail import DST, SENT, SEQ, SRC, words_of
from ..messaging.outbox import TraceChunk
from .message_log import Section, Vocabulary

MOST_AGENTS = 5000  # a larger team runs much faster if nobody reads its messages
WHOLE_ROWS, WHOLE_BYTES = 250_000, 2**26  # that a log keeps before it samples, or forgets
MOST_ROWS_A_STEP, MOST_BYTES_A_STEP = 10_000, 2**21


def can_log(simulation: Simulation[Any]) -> bool:
    return simulation.agents <= MOST_AGENTS


def kept_bytes(chunk: TraceChunk) -> int:
    """About what its payloads take in a log, where the copies of a body share it."""
    _, events, messages = chunk
    counted = events["copy"] <= 0 if isinstance(messages, ByteMessages) else slice(None)
    return int(events["size"][counted].sum())


class MessageCollector:
    def __init__(self, simulation: Simulation[Any], step: int) -> None:
        from .trace_rows import TraceRows  # pyarrow takes a while

        self._rows = TraceRows(simulation)
        self.vocabulary = Vocabulary.model_validate(self._rows.about)
        self._chunks: list[TraceChunk] = []
        self._events: list[Any] = []
        self._start, self._is_whole = step, True

    def take(self, chunks: list[TraceChunk], most: int = MOST_ROWS_A_STEP) -> None:
        """One step's transmissions, or about `most` of them."""
        rows = sum(len(events) for _, events, _ in chunks)
        if not rows:
            return
        size = sum(map(kept_bytes, chunks))
        if most:
            one_in = -(-max(rows * MOST_BYTES_A_STEP, size * most) // (most * MOST_BYTES_A_STEP))
            self._chunks += chunks if one_in == 1 else [_sample(each, one_in) for each in chunks]
        self._is_whole &= most >= rows and size <= MOST_BYTES_A_STEP

    def take_log(self, events: list[Any]) -> None:
        self._events += events[:MOST_ROWS_A_STEP]

    def section(self, stop: int) -> Section | None:
        """All that was taken since the last call. What is still in flight is left out."""
        if stop <= self._start:
            return None
        table = self._rows.table([each for each in self._chunks if len(each[1])], self._events)
        if "fields" in table.schema.names:  # a broadcast's copies then share their text
            place = table.schema.get_field_index("fields")
            table = table.set_column(place, "fields", table["fields"].dictionary_encode())
        ended = int(np.searchsorted(table["fate_step"].to_numpy(), stop))
        section = Section(self._start, stop, self._is_whole, table[:ended])
        self._chunks, self._events, self._start, self._is_whole = [], [], stop, True
        return section


def _sample(chunk: TraceChunk, one_in: int) -> TraceChunk:
    channel, events, messages = chunk
    names = words_of(messages)[:, [SENT, SRC, SEQ, DST]].astype(np.uint32)
    mixed = names @ np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F], np.uint32)
    kept = mixed < 2**32 // one_in
    return TraceChunk(channel, events[kept], messages[kept])
