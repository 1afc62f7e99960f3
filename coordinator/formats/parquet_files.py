"""Opens Parquet files so that damage is an error, and not other numbers."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError

# Parquet may store other types, such as times, as their nearest kin.
_KEPT_AS_WRITTEN = (pa.int32(), pa.int64(), pa.float64(), pa.string(), pa.large_string())


@contextmanager
def open_parquet(path: Path, if_damaged: str) -> Iterator[pq.ParquetFile]:
    """A read in the `with` block that meets damage raises an InputError with that message."""
    try:
        with (
            path.open("rb") as stream,
            pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False) as file,
        ):
            if not _agrees_with_itself(file.metadata):
                raise InputError(if_damaged)
            yield file
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (pa.ArrowException, OSError, ValueError):
        raise InputError(if_damaged) from None


def _agrees_with_itself(footer: pq.FileMetaData) -> bool:
    """Checksums cover the pages alone, but a footer states its rows and its columns twice."""
    groups = [footer.row_group(at) for at in range(footer.num_row_groups)]
    if footer.num_rows != sum(group.num_rows for group in groups):
        return False
    if not (copy := (footer.metadata or {}).get(b"ARROW:schema")):
        return True
    written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(copy)))
    found = footer.schema.to_arrow_schema()
    return written.names == found.names and all(
        before.type == after.type
        for before, after in zip(written, found, strict=True)
        if before.type in _KEPT_AS_WRITTEN
    )
