"""How the store compresses what it keeps: plain data, and tables of numbers."""

import json
import zlib
from collections.abc import Callable
from sqlite3 import DatabaseError
from typing import Any

import numpy as np


def packed(plain: Any) -> bytes:
    return zlib.compress(json.dumps(plain).encode(), 1)


def unpacked(body: bytes) -> Any:
    return json.loads(zlib.decompress(body))


def packed_rows(rows: np.ndarray) -> bytes:
    """Of a structured array, without loss.

    Each 8-byte integer, such as a time, becomes its change from the row before. Then come the first bytes of all rows,
    the second bytes, and so on, since a column's leading digits seldom change.
    """
    changes = rows.copy()
    for name in _integers(rows.dtype):
        changes[name][1:] -= rows[name][:-1]
    return zlib.compress(changes.view(np.uint8).reshape(len(rows), -1).T.tobytes(), 3)


def unpacked_rows(body: bytes, layout_of: Callable[[bytes], np.dtype]) -> np.ndarray:
    """`layout_of` tells the rows' type, from bytes that begin as the first row does."""
    try:
        planes = zlib.decompress(body)
    except zlib.error as error:
        raise DatabaseError(f"a block of its readings or results is damaged ({error}). Restore a backup") from None
    layout = layout_of(planes)
    rows = np.frombuffer(planes, np.uint8).reshape(layout.itemsize, -1).T.copy().view(layout).ravel()
    for name in _integers(layout):
        rows[name] = rows[name].cumsum()
    return rows


def _integers(layout: np.dtype) -> list[str]:
    return [name for name in layout.names or () if layout[name] == np.int64]
