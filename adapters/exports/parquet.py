"""Tables of columns as one Parquet file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from arro3.core import Array, DataType, RecordBatch, Table
from arro3.io import write_parquet


def write_tables(path: Path, tables: Iterable[Mapping[str, Any]]) -> None:
    """They have the same columns: lists of text, and arrays of numbers or of times in UTC."""
    batches = [RecordBatch.from_pydict({name: _array(column) for name, column in table.items()}) for table in tables]
    write_parquet(Table.from_batches(batches), str(path), compression="zstd(3)")


def _array(column: Any) -> Array:
    if isinstance(column, list):
        return Array(column, DataType.string())
    if column.dtype.kind == "M":
        return Array.from_numpy(np.ascontiguousarray(column.view(np.int64))).cast(DataType.timestamp("ns", tz="UTC"))
    return Array.from_numpy(np.ascontiguousarray(column))
