"""Writes a results folder as one CSV file."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from ...coordinator.formats.files import PathLike, replacing, writable
from ...coordinator.formats.spelling import inert
from ...coordinator.studies.results_folder import FAILED, FINISHED, open_results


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
                sink.write(pa.table(list(map(_inert_column, chunk.columns)), schema=chunk.schema))
                rows += len(chunk)
    return Exported(file, rows)


def _inert_column(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if column.type != pa.string():
        return column
    coded = column.combine_chunks().dictionary_encode()  # a column has few distinct texts
    return pa.array(map(inert, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
