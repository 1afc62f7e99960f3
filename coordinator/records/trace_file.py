"""A Parquet file that grows, and that can still be finished when the disk fills up."""

import itertools
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import RunError
from ..formats.files import WriteError, claiming, naming_errors, replacing

_FEWEST_ROWS = 256  # in a group; smaller ones would be mostly footer
_BYTES_A_COLUMN = 300  # ample for one group's headers and its entry in the footer
_ZEROS = bytes(2**16)


class TraceFile:
    """Parquet cannot be read without its footer, so room for rows and footer is taken first.

    A whole file takes the place of `path` when the `with` block ends. One that ran out of room
    gets a name of its own, and an earlier file stays.
    """

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._path, self.schema = path, schema
        self._footer = 3 * schema.serialize().size  # it holds the schema twice, once in Base64
        self._rows, self._failure = 0, None
        with ExitStack() as self._open:
            self._open.enter_context(claiming(path, "trace"))
            self._partial = self._open.enter_context(replacing(path))
            self._sink = self._open.enter_context(pa.OSFile(str(self._partial), "wb"))
            self._writer = self._open.enter_context(
                pq.ParquetWriter(self._sink, schema, compression="zstd", write_page_checksum=True)
            )
            self._open = self._open.pop_all()

    def append(self, table: pa.Table) -> None:
        """Add rows. When there is no room for all, keep the first that fit, and end the file."""
        if self._failure:
            raise self._failure
        try:
            with naming_errors(self._path, self._partial):
                refusal = self._write(table)
            if refusal is not None:
                raise self._set_aside(refusal)
        except BaseException as error:
            self._failure = error
            with self._open:
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._open:
            if error:
                raise error  # past `replacing`, which then keeps the earlier file
            if not self._failure:
                self._finish()

    def _write(self, table: pa.Table) -> OSError | None:
        """Return the disk's refusal, if some rows found no room."""
        overhead = _BYTES_A_COLUMN * len(self.schema)
        try:
            self._reserve(self._sink.tell() + table.nbytes * 5 // 4 + overhead + self._footer)
        except OSError as refusal:
            if (half := len(table) // 2) < _FEWEST_ROWS:
                return refusal
            # Rows take less room once they are compressed, so they may fit piece by piece.
            return self._write(table.slice(0, half)) or self._write(table.slice(half))
        self._writer.write_table(table)
        self._rows, self._footer = self._rows + len(table), self._footer + overhead
        return None

    def _reserve(self, size: int) -> None:
        with self._partial.open("ab", buffering=0) as stream:
            while (missing := size - stream.tell()) > 0:
                stream.write(_ZEROS[:missing])

    def _finish(self) -> None:
        self._writer.close()
        size = self._sink.tell()
        self._sink.close()
        os.truncate(self._partial, size)

    def _set_aside(self, refusal: OSError) -> RunError:
        path = self._path
        error = WriteError(refusal.errno, refusal.strerror, str(path))
        if not self._rows:
            return error
        self._finish()
        names = (path.with_stem(f"{path.stem}-incomplete-{n}") for n in itertools.count(1))
        kept = self._partial.rename(next(name for name in names if not name.exists()))
        return RunError(f"{error} The trace's first {self._rows:,} rows are in {kept}.")
