"""Writes a trace: one Parquet row for each transmission, streamed as the mission goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..contract import LogEvent, Simulation
from ..engine.mission import Mission
from ..engine.watchers import Watcher
from ..formats.files import writable
from ..formats.signals import uninterrupted
from ..messaging.mail import words_of
from ..messaging.outbox import TraceChunk
from .trace_file import TraceFile
from .trace_rows import METADATA_KEY, TraceRows

FLUSH_BYTES = 16 * 2**20
_EVENT_BYTES = 300  # about what one takes in memory, apart from its fields


class TraceWriter(Watcher):
    """The file takes its place when the mission closes, even if the mission failed."""

    reads_messages = True

    def __init__(self, path: str, simulation: Simulation[Any]) -> None:
        self._path, self._rows = writable(path, "trace", replaces=_is_trace), TraceRows(simulation)
        self._chunks: list[TraceChunk] = []
        self._events: list[LogEvent] = []
        self._buffered = 0

    @contextmanager
    def watching(self, mission: Mission) -> Iterator[None]:
        self._file = TraceFile(self._path, self._rows.schema)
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
        self._events += events
        self._buffered += sum(_EVENT_BYTES + len(event.fields) for event in events)
        # Only now is the step whole.
        if self._buffered >= FLUSH_BYTES:
            with uninterrupted():
                self._flush()

    def _flush(self) -> None:
        chunks, events = self._chunks, self._events
        self._chunks, self._events, self._buffered = [], [], 0
        if chunks or events:
            self._file.append(self._rows.table(chunks, events))


def _is_trace(file: Path) -> bool:
    try:
        return METADATA_KEY in (pq.read_schema(file).metadata or {})
    except (pa.ArrowException, OSError, ValueError):
        return False
