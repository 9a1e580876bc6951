"""The journal and the snapshots in a store. A `Monitor` is its latest snapshot and the entries since."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import Any

import numpy as np

from adapters.journal import Entry, apply, begin
from adapters.store.notes import Notes
from monitor import Monitor, Series
from monitor.sequencer import CLOCK_SLACK

Reading = tuple[str, int, float]  # signal, time and value


def _packed(text: bytes) -> bytes:
    """Arrays of floats have no repeats to find, and looking for them would hold up the daemon."""
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(text) + packer.flush()


class Inputs:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def _signals(self) -> dict[int, str]:
        return dict(self._database.execute("SELECT signal, name FROM signals"))

    def declare(self, signals: list[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO signals (name) VALUES (?)", zip(signals))

    @property
    def last(self) -> int:
        found = self._database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'journal'").fetchone()
        return int(found[0]) if found else 0

    def append(self, entry: Entry, readings: list[Reading]) -> tuple[int, Entry]:
        """The entry's number, and the entry with those of `readings` that are no duplicates.

        A reading stamped in the future is no duplicate of the true one that comes when its time does.
        """
        body = None if entry.body is None else json.dumps(entry.body)
        self._database.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?)", (entry.kind, entry.clock, body))
        number = self.last
        if not readings:
            return number, entry
        names, future = self._signals(), entry.clock + CLOCK_SLACK
        ids = {name: signal for signal, name in names.items()}
        rows = ((number, ids[name], time, value, time >= future) for name, time, value in readings)
        self._database.executemany("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?)", rows)
        return number, replace(entry, readings=self._readings(number, names))

    def _readings(self, number: int, names: dict[int, str]) -> dict[str, Series]:
        query = "SELECT signal, time, value FROM readings WHERE entry = ? ORDER BY signal, time"
        readings = {}
        for signal, rows in groupby(self._database.execute(query, (number,)), itemgetter(0)):
            _, times, values = zip(*rows, strict=True)
            readings[names[signal]] = Series(np.array(times, np.int64), np.array(values, float))
        return readings

    def entries(self, snapshot: int) -> Iterator[Entry]:
        """From the snapshot taken after that entry on. With 0, from the beginning."""
        if snapshot:
            yield Entry("state", 0, self._parts(snapshot))
        names = self._signals()
        for number, kind, clock, body in self._database.execute("SELECT * FROM journal WHERE entry > ?", (snapshot,)):
            readings = self._readings(number, names) if kind in ("readings", "unstamped", "history") else {}
            yield Entry(kind, clock, body and json.loads(body), readings)

    def whole(self) -> Iterator[Entry]:
        return self.entries(Notes(self._database).fact("horizon") or 0)

    def _parts(self, snapshot: int) -> Iterator[Any]:
        for (body,) in self._database.execute("SELECT body FROM snapshots WHERE entry = ? ORDER BY part", (snapshot,)):
            yield json.loads(zlib.decompress(body))

    @property
    def latest_snapshot(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(entry), 0) FROM snapshots").fetchone()[0])

    def load(self) -> Monitor | None:
        entries = self.entries(self.latest_snapshot)
        if not (first := next(entries, None)):
            return None
        monitor = begin(first)
        for entry in entries:
            apply(monitor, entry)
        return monitor

    def snapshot(self, monitor: Monitor, kept: bool) -> None:
        """One that is `kept` outlives the next, as a place at which old history can be cut off."""
        number = self.last
        if self.latest_snapshot < number:
            self._database.execute("DELETE FROM snapshots WHERE NOT kept")
            bodies = (_packed(json.dumps(part).encode()) for part in monitor.save_in_parts())
            rows = ((number, index, body) for index, body in enumerate(bodies))
            self._database.executemany("INSERT INTO snapshots VALUES (?, ?, 0, ?)", rows)
        if kept:
            self._database.execute("UPDATE snapshots SET kept = 1 WHERE entry = ?", (number,))
