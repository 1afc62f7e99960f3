"""Arrow's grouping, and the way there and back from NumPy, without pandas.

Where pandas is installed, `Table.group_by`, `pyarrow.array` and `to_numpy` import it, which takes
longer than a whole `compare`. So this calls the engine behind them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from pyarrow._acero import AggregateNodeOptions, Declaration, TableSourceNodeOptions


def arrow_table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    """Columns of numbers, which are not copied."""
    arrays = [
        pa.Array.from_buffers(pa.from_numpy_dtype(of.dtype), len(of), [None, pa.py_buffer(of)])
        for of in columns.values()
    ]
    return pa.Table.from_arrays(arrays, list(columns))


def rows_where(table: pa.Table, mask: np.ndarray) -> pa.Table:
    return table if mask.all() else table.take(arrow_table({"row": np.flatnonzero(mask)})["row"])


def as_numbers(column: pa.ChunkedArray) -> np.ndarray:
    """A column of numbers, with NaN for a missing one."""
    if column.null_count or not len(column):
        return np.array(column.to_pylist(), np.float64)
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks if len(chunk)])


def aggregated(
    table: pa.Table, keys: Sequence[str], wanted: Mapping[str, tuple[str, str]]
) -> pa.Table:
    """A row for each combination of `keys`, in order. `wanted` is {name: (column, function)}."""
    prefix = "hash_" if keys else ""
    aggregates = [(column, prefix + how, None, name) for name, (column, how) in wanted.items()]
    source = Declaration("table_source", TableSourceNodeOptions(table))
    grouping = Declaration("aggregate", AggregateNodeOptions(aggregates, keys), [source])
    found = grouping.to_table(use_threads=False)  # one thread always adds in the same order
    return found.sort_by([(key, "ascending") for key in keys]) if keys else found
