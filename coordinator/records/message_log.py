"""The messages that a recording has kept: rows as in a trace."""

import bisect
import functools
import zlib
from typing import TYPE_CHECKING, Any

import numpy as np
import pydantic

if TYPE_CHECKING:
    import pyarrow as pa

MOST_UNPACKED_BYTES = 2**27  # of one stored section


class Vocabulary(pydantic.BaseModel):
    """What it takes to read the rows."""

    model_config = pydantic.ConfigDict(defer_build=True)

    kinds: list[str] = []
    names: list[str] | None = None  # of the agents
    tokens: dict[str, dict[str, Any]] = {}  # by kind, as in a trace


class Section:
    """The rows whose `fate_step` is from `start` up to `stop`, in that order."""

    def __init__(self, start: int, stop: int, is_whole: bool, rows: "pa.Table | bytes") -> None:
        self.start, self.stop, self.is_whole, self._rows = start, stop, is_whole, rows

    @functools.cached_property
    def table(self) -> "pa.Table":
        """`place` numbers the rows of each step. Stored rows that make no sense: a ValueError."""
        table = _unpacked(self._rows) if isinstance(self._rows, bytes) else self._rows
        if "place" in table.schema.names:
            return table
        steps = table["fate_step"].to_numpy()
        places = np.arange(len(steps)) - np.searchsorted(steps, steps)
        return table.append_column("place", [places.astype(np.int32)])

    @functools.cached_property
    def steps(self) -> np.ndarray:
        return self.table["fate_step"].to_numpy()

    def packed(self) -> tuple[int, int, bool, bytes]:
        import pyarrow as pa

        sink, table = pa.BufferOutputStream(), self.table.drop_columns("place").combine_chunks()
        with pa.ipc.new_stream(sink, table.schema.remove_metadata()) as writer:
            writer.write_table(table)
        return self.start, self.stop, self.is_whole, zlib.compress(sink.getvalue(), 1)


class MessageLog:
    """`sections` is replaced and never changed, so one thread may read while another adds."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary()
        self.sections: list[Section] = []

    def between(self, start: int, stop: int) -> list[Section]:
        """The sections that cover any of these steps."""
        sections = self.sections
        first = bisect.bisect_right(sections, start, key=lambda section: section.stop)
        return sections[
            first : bisect.bisect_left(sections, stop, key=lambda section: section.start)
        ]

    def ended(self, start: int, stop: int) -> "pa.Table | None":
        """The transmissions that ended, and the events that were logged, in these steps."""
        import pyarrow as pa

        parts = []
        for section in self.between(start, stop):
            first, last = np.searchsorted(section.steps, [start, stop]).tolist()
            parts += [section.table[first:last]] * (last > first)
        return pa.concat_tables(parts) if parts else None


def _unpacked(packed: bytes) -> "pa.Table":
    import pyarrow as pa

    try:
        unpacked = zlib.decompressobj().decompress(packed, MOST_UNPACKED_BYTES)
        table = pa.ipc.open_stream(unpacked).read_all()
        table.validate(full=True)
    except (zlib.error, pa.ArrowException, OSError) as error:
        raise ValueError(f"Its messages are damaged: {error}") from None
    return table
