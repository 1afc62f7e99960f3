"""Writes a results folder as one CSV file."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute, csv

from ...coordinator.files import PathLike, replacing, writable
from ...coordinator.results_folder import FAILED, FINISHED, open_results


class Exported(NamedTuple):
    file: Path
    rows: int


def export(folder: PathLike, out: PathLike) -> Exported:
    """Write every run to the CSV file `out`; those that failed come last, with their `error`."""
    results = open_results(folder)
    file, rows = writable(out, "out", (".csv",)), 0
    with replacing(file) as partial, csv.CSVWriter(partial, results.manifest.arrow_schema) as sink:
        for prefix in (FINISHED, FAILED):
            for chunk in results.chunks(prefix=prefix):
                sink.write(pa.table(list(map(_as_text, chunk.columns)), schema=chunk.schema))
                rows += len(chunk)
    return Exported(file, rows)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads it."""
    if column.type != pa.string():
        return column
    return compute.replace_substring_regex(column, r"^([=+\-@\t\r])", r"'\1")  # pyright: ignore
