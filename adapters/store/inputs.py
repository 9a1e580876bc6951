"""The journal and the snapshots in a store. A `Monitor` is its latest snapshot and the entries since."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import Any

import numpy as np

from adapters.journal import Entry, apply, begin
from adapters.store.notes import Notes
from adapters.store.results import Results
from adapters.store.versions import Versions
from monitor import Monitor, Series
from monitor.intake.sequencer import CLOCK_SLACK
from monitor.monitor import METHOD

Reading = tuple[str, int, float]  # signal, time and value

_ADD = "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?)"
_COMPARED = 200  # the latest values at one time, of which a clock that has stopped gives any number


def in_turns(readings: list[Reading]) -> list[list[Reading]]:
    """An entry holds one value for a signal and time, so further values go in further entries."""
    turns: list[list[Reading]] = [[]]
    seen = Counter[tuple[str, int]]()
    for reading in dict.fromkeys(readings):
        turn = seen[reading[:2]]
        seen[reading[:2]] += 1
        if turn == len(turns):
            turns.append([])
        turns[turn].append(reading)
    return turns


def _packed(text: bytes) -> bytes:
    """Arrays of floats have no repeats to find, and looking for them would hold up the daemon."""
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(text) + packer.flush()


class Inputs:
    def __init__(self, database: Connection) -> None:
        self._database = database

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT name, signal FROM signals"))

    @cached_property
    def _names(self) -> dict[int, str]:
        return {signal: name for name, signal in self._ids.items()}

    def declare(self, signals: list[str]) -> None:
        for name in signals:
            if name not in self._ids:
                signal = self._database.execute("INSERT INTO signals (name) VALUES (?)", (name,)).lastrowid or 0
                self._ids[name], self._names[signal] = signal, name

    @property
    def last(self) -> int:
        found = self._database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'journal'").fetchone()
        return int(found[0]) if found else 0

    def append(self, entry: Entry, readings: list[Reading]) -> tuple[int, Entry]:
        """The entry's number, and the entry with those of `readings` that are no duplicates. See `in_turns`.

        Another value at a known time is no duplicate. Nor is a reading stamped in the future a duplicate of the true
        one that comes when its time does.
        """
        body = None if entry.body is None else json.dumps(entry.body)
        self._database.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?)", (entry.kind, entry.clock, body))
        number = self.last
        if not readings:
            return number, entry
        ids, future = self._ids, entry.clock + CLOCK_SLACK
        rows = [(number, ids[name], time, value, time >= future) for name, time, value in readings]
        added = self._database.executemany(_ADD, rows).rowcount
        for row in rows if added < len(rows) else ():
            self._add_if_other(*row)
        return number, replace(entry, readings=self._readings(number))

    def _add_if_other(self, entry: int, signal: int, time: int, value: float, is_ahead: bool) -> None:
        """`ahead` numbers one time's values, and is odd for those from the future."""
        query = "SELECT ahead, value FROM readings WHERE signal = ? AND time = ? AND ahead % 2 = ? ORDER BY ahead DESC"
        known = dict(self._database.execute(f"{query} LIMIT {_COMPARED}", (signal, time, is_ahead)))
        if value not in known.values():
            self._database.execute(_ADD, (entry, signal, time, value, max(known) + 2))

    def _readings(self, number: int) -> dict[str, Series]:
        query = "SELECT signal, time, value FROM readings WHERE entry = ? ORDER BY signal, time"
        readings = {}
        for signal, rows in groupby(self._database.execute(query, (number,)), itemgetter(0)):
            _, times, values = zip(*rows, strict=True)
            readings[self._names[signal]] = Series(np.array(times, np.int64), np.array(values, float))
        return readings

    def entries(self, snapshot: int) -> Iterator[Entry]:
        """From the snapshot taken after that entry on. With 0, from the beginning."""
        versions = Versions(self._database)
        if snapshot:
            yield Entry("state", 0, self._parts(snapshot), {}, *versions.of(snapshot))
        for number, kind, clock, text in self._database.execute("SELECT * FROM journal WHERE entry > ?", (snapshot,)):
            readings = self._readings(number) if kind in ("readings", "unstamped", "history") else {}
            body = self._parts(number) if kind == "state" else text and json.loads(text)
            yield Entry(kind, clock, body, readings, *versions.of(number))

    def whole(self) -> Iterator[Entry]:
        return self.entries(Notes(self._database).fact("horizon") or 0)

    def _parts(self, snapshot: int) -> Iterator[Any]:
        for (body,) in self._database.execute("SELECT body FROM snapshots WHERE entry = ? ORDER BY part", (snapshot,)):
            yield json.loads(zlib.decompress(body))

    @property
    def latest_snapshot(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(entry), 0) FROM snapshots").fetchone()[0])

    def load(self) -> Monitor | None:
        """The events of the entries since the snapshot are dropped, since they were committed with them.

        If another method judged those entries, what was committed then holds, and not what this one makes of them.
        """
        snapshot, results = self.latest_snapshot, Results(self._database)
        entries = self.entries(snapshot)
        if not (first := next(entries, None)):
            return None
        monitor, methods = begin(first), set()
        standing = monitor.alarms()
        for entry in entries:
            apply(monitor, entry)
            methods.add(entry.method)
        if methods - {METHOD}:
            told = [*standing, *(change.alarm for change in results.changes(after=snapshot))]
            monitor.uphold(list({alarm.id: alarm for alarm in told}.values()), results.ledger(after=snapshot))
        return monitor

    def upgrade(self, monitor: Monitor | None, clock: int) -> None:
        """Go on in today's method and format. A snapshot marks the change, so no tail spans it."""
        versions = Versions(self._database)
        if not versions.is_current:
            versions.begin_current(self.last + 1)
            if monitor:
                self.append(Entry("state", clock), [])
                self.snapshot(monitor, kept=True)

    def snapshot(self, monitor: Monitor, kept: bool) -> None:
        """One that is `kept` outlives the next, as a place at which old history can be cut off."""
        number = self.last
        if self.latest_snapshot < number:
            self._database.execute("DELETE FROM snapshots WHERE NOT kept")
            bodies = (_packed(json.dumps(part).encode()) for part in monitor.save_in_parts())
            rows = ((number, index, body) for index, body in enumerate(bodies))
            self._database.executemany("INSERT INTO snapshots VALUES (?, ?, 0, ?)", rows)
            size = self._database.execute(
                "SELECT sum(length(body)) FROM snapshots WHERE entry = ?", (number,)
            ).fetchone()
            Notes(self._database).state("snapshot size", size[0])
        if kept:
            self._database.execute("UPDATE snapshots SET kept = 1 WHERE entry = ?", (number,))
