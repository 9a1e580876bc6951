"""A regular block of text as columns, at once."""

import io
from collections.abc import Collection
from typing import Any

import numpy as np
from arro3.core import DataType, Field, Schema
from arro3.io import read_csv

from monitor.arrays import Floats

_SWAPPED = str.maketrans(",.", ".,")


def columns_of(
    lines: list[str], width: int, texts: Collection[int], separator: str, quote: str, decimal: str
) -> list[Any] | None:
    """None unless each line is a row of that width. Any column but the `texts` must be plain numbers, and is an array.

    In such an array NaN is an empty cell, and infinity a word for no value.
    """
    text = "".join(lines)
    if f"{separator} " in lines[0] and quote not in text:
        text = text.replace(f"{separator} ", separator)
    if decimal == ",":
        text = text.translate(_SWAPPED)
    schema = Schema(
        [Field(str(column), DataType.string() if column in texts else DataType.float64()) for column in range(width)]
    )
    try:
        rows = read_csv(
            io.BytesIO(text.encode()), schema, has_header=False, delimiter=separator, quote=quote, batch_size=len(lines)
        ).read_next_batch()
    except Exception:  # it has no class of its own for a row that does not fit
        return None
    if rows.num_rows != len(lines):
        return None
    return [
        _cells(rows.column(column), decimal) if column in texts else _numbers(rows.column(column))
        for column in range(width)
    ]


def _cells(column: Any, decimal: str) -> list[str]:
    cells: list[str] = [cell or "" for cell in column.to_pylist()] if column.null_count else column.to_pylist()
    return [cell.translate(_SWAPPED) for cell in cells] if decimal == "," else cells


def _numbers(column: Any) -> Floats:
    if not column.null_count:
        values: Floats = column.to_numpy()
        return np.where(np.isnan(values), np.inf, values) if np.isnan(values).any() else values
    return np.array([np.nan if cell is None else cell if cell == cell else np.inf for cell in column.to_pylist()])
