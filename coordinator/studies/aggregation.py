"""Arrow's grouping, without pandas.

Where pandas is installed, `Table.group_by` and `pyarrow.array` import it, which takes longer than
a whole `compare`. So this calls the engine behind them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from pyarrow._acero import AggregateNodeOptions, Declaration, TableSourceNodeOptions


def arrow_table(columns: Mapping[str, np.ndarray], rows: np.ndarray) -> pa.Table:
    """The `rows`, given as a mask, of columns of numbers."""
    arrays = [
        pa.Array.from_buffers(
            pa.from_numpy_dtype(kept.dtype), len(kept), [None, pa.py_buffer(kept)]
        )
        for kept in (column[rows] for column in columns.values())
    ]
    return pa.Table.from_arrays(arrays, list(columns))


def aggregated(
    table: pa.Table, keys: Sequence[str], wanted: Mapping[str, tuple[str, str]]
) -> pa.Table:
    """A row for each combination of `keys`, in order. `wanted` is {name: (column, function)}."""
    aggregates = [(column, f"hash_{how}", None, name) for name, (column, how) in wanted.items()]
    source = Declaration("table_source", TableSourceNodeOptions(table))
    grouping = Declaration("aggregate", AggregateNodeOptions(aggregates, keys), [source])
    # One thread adds in one order, and keeps the order of the rows within a list.
    return grouping.to_table(use_threads=False).sort_by([(key, "ascending") for key in keys])
