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
    """Write every run to the CSV file `out`; those that failed come last, with their `error`.

    A result that may not finish gets a column NAME_finished, since a spreadsheet's average would
    skip its empty cells without a word.
    """
    results = open_results(folder)
    file, rows = writable(out, "out", (".csv",)), 0
    flags = {
        f"{name}_finished": name
        for name, column in results.measures.items()
        if column.may_not_finish and f"{name}_finished" not in results.columns
    }
    schema = pa.schema([*results.manifest.arrow_schema, *((flag, pa.bool_()) for flag in flags)])
    with replacing(file) as partial, csv.CSVWriter(partial, schema) as sink:
        for prefix in (FINISHED, FAILED):
            for chunk in results.chunks(prefix=prefix):
                finished = [chunk[name].is_valid() for name in flags.values()]
                if prefix == FAILED:
                    finished = [pa.nulls(len(chunk), pa.bool_()) for _ in flags]
                sink.write(pa.table([*map(_inert_column, chunk.columns), *finished], schema=schema))
                rows += len(chunk)
    return Exported(file, rows)


def _inert_column(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if column.type != pa.string():
        return column
    coded = column.combine_chunks().dictionary_encode()  # a column has few distinct texts
    return pa.array(map(inert, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
