"""The journal's older readings, compressed in a block for each signal.

The blocks that are packed together hold whole entries, and bear the number of the last of those.
"""

from collections.abc import Iterator
from sqlite3 import Connection

import numpy as np

from adapters.store.packing import packed_rows, unpacked_rows

ROW = np.dtype([("entry", "<i8"), ("signal", "<i8"), ("time", "<i8"), ("value", "<f8"), ("ahead", "<i8")])

_AT_ONCE = 50_000  # readings, about


def _rows(body: bytes) -> np.ndarray:
    return unpacked_rows(body, lambda _: ROW)


class PackedReadings:
    def __init__(self, database: Connection) -> None:
        self._database = database
        self._opened: tuple[int, np.ndarray] | None = None  # the last blocks that were read together, by their entry

    def pack(self) -> None:
        """Move all rows of the table `readings` here."""
        run = self._database.execute
        first_rows = f"SELECT entry FROM readings ORDER BY entry LIMIT {_AT_ONCE}"
        while through := run(f"SELECT max(entry) FROM ({first_rows})").fetchone()[0]:
            rows = np.fromiter(run("SELECT * FROM readings WHERE entry <= ?", (through,)), ROW)
            rows = rows[np.lexsort((rows["ahead"], rows["time"], rows["signal"]))]
            for block in np.split(rows, np.flatnonzero(np.diff(rows["signal"])) + 1):
                signal = int(block["signal"][0])
                first = int(block["time"][0])
                last = int(block["time"][-1])
                row = through, signal, first, last, packed_rows(block)
                run("INSERT INTO packed_readings VALUES (?, ?, ?, ?, ?)", row)
            run("DELETE FROM readings WHERE entry <= ?", (through,))

    def of_entry(self, entry: int) -> list[tuple[int, int, float]]:
        """Each reading's signal, time and value, in that order. It is quick for entries that are asked for in turn."""
        run = self._database.execute
        (through,) = run("SELECT min(entry) FROM packed_readings WHERE entry >= ?", (entry,)).fetchone()
        if through is None:
            return []
        if not self._opened or self._opened[0] != through:
            blocks = run("SELECT body FROM packed_readings WHERE entry = ? ORDER BY signal", (through,))
            rows = np.concatenate([_rows(body) for (body,) in blocks])
            self._opened = through, rows[rows["entry"].argsort(kind="stable")]
        rows = self._opened[1]
        start, end = rows["entry"].searchsorted([entry, entry + 1])
        readings: list[tuple[int, int, float]] = rows[start:end][["signal", "time", "value"]].tolist()
        return readings

    def at(self, signal: int, times: list[int], enough: int) -> Iterator[tuple[int, int, int, float]]:
        """The signal, time, `ahead` and value of its readings at those times: all, or the latest `enough` of each."""
        query = "SELECT rowid FROM packed_readings WHERE signal = ? AND last >= ? AND first <= ? ORDER BY rowid DESC"
        wanted = np.unique(times)
        found = np.zeros(len(wanted), np.int64)
        for block in self._database.execute(query, (signal, min(times), max(times))).fetchall():
            rows = _rows(
                self._database.execute("SELECT body FROM packed_readings WHERE rowid = ?", block).fetchone()[0]
            )
            rows = rows[np.isin(rows["time"], wanted[found < enough])]
            yield from rows[["signal", "time", "ahead", "value"]].tolist()
            found += np.bincount(wanted.searchsorted(rows["time"]), minlength=len(wanted))
            if found.min() >= enough:
                return

    def blocks(self) -> Iterator[np.ndarray]:
        """Each is of one signal, in order of time."""
        return (_rows(body) for (body,) in self._database.execute("SELECT body FROM packed_readings ORDER BY rowid"))
