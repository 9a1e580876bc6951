"""The readings of the journal's entries, each once.

Another value at a known time is no duplicate. Nor is a reading stamped in the future a duplicate of the true one that
comes when its time does. The column `ahead` numbers one time's values, and is odd for those from the future.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from sqlite3 import Connection

from adapters.store.packed_readings import PackedReadings
from monitor import Series
from monitor.intake.sequencer import CLOCK_SLACK
from monitor.times import NEVER

Reading = tuple[str, int, float]  # signal, time and value
_Row = tuple[int, int, float]  # the same, with the signal's number

_AT_ONCE = 100
_WORTH_PACKING = 10_000  # readings
_COMPARED = 200  # the latest values at one time, of which a clock that has stopped gives any number


def in_turns(readings: list[Reading]) -> list[list[Reading]]:
    """Share readings out among entries, each of which holds only one value for a signal and time."""
    turns: list[list[Reading]] = [[]]
    seen = Counter[tuple[str, int]]()
    for reading in dict.fromkeys(readings):
        turn = seen[reading[:2]]
        seen[reading[:2]] += 1
        if turn == len(turns):
            turns.append([])
        turns[turn].append(reading)
    return turns


class Readings:
    """What it remembers of the store is void once a transaction has failed."""

    def __init__(self, database: Connection) -> None:
        self._database, self._packed = database, PackedReadings(database)
        self._numbers: dict[str, int] = {}
        self._names: dict[int, str] = {}

    @cached_property
    def _latest(self) -> dict[int, int]:
        """By signal: no stored reading is later."""
        unpacked = "SELECT signal, max(time) AS last FROM readings GROUP BY signal"
        packed = "SELECT signal, max(last) FROM packed_readings GROUP BY signal"
        rows = self._database.execute(f"SELECT signal, max(last) FROM ({unpacked} UNION ALL {packed}) GROUP BY signal")
        return defaultdict(lambda: -NEVER, rows)

    def _number(self, name: str) -> int:
        if name not in self._numbers:
            run = self._database.execute
            run("INSERT OR IGNORE INTO signals (name) VALUES (?)", (name,))
            (self._numbers[name],) = run("SELECT signal FROM signals WHERE name = ?", (name,)).fetchone()
        return self._numbers[name]

    def add(self, entry: int, clock: int, readings: list[Reading]) -> dict[str, Series]:
        """Returns those that are no duplicates. See `in_turns`."""
        rows = sorted((self._number(name), time, value) for name, time, value in readings)
        known = self._known([(signal, time) for signal, time, _ in rows if time <= self._latest[signal]])
        future, new = clock + CLOCK_SLACK, []
        for signal, time, value in rows:
            ahead = int(time >= future)
            if others := known.get((signal, time, ahead)):
                if value in (stored for _, stored in sorted(others)[-_COMPARED:]):
                    continue
                ahead = max(others)[0] + 2
            new.append((entry, signal, time, value, ahead))
        self._insert(new)
        for signal, time in {signal: time for signal, time, _ in rows}.items():
            self._latest[signal] = max(self._latest[signal], time)
        return self._by_name(row[1:4] for row in new)

    def _insert(self, rows: list[tuple[int, int, int, float, int]]) -> None:
        """Many to a statement, since each statement gives way to a fit on another thread, and then waits for it."""
        insert, values = "INSERT INTO readings VALUES ", "(?, ?, ?, ?, ?)"
        whole = len(rows) - len(rows) % _AT_ONCE
        parts = ([*chain.from_iterable(rows[start : start + _AT_ONCE])] for start in range(0, whole, _AT_ONCE))
        self._database.executemany(insert + ", ".join([values] * _AT_ONCE), parts)
        self._database.executemany(insert + values, rows[whole:])

    def _known(self, wanted: list[tuple[int, int]]) -> dict[tuple[int, int, int], list[tuple[int, float]]]:
        """By signal, time and whether it came from the future: each stored value's `ahead`, and that value."""
        known: dict[tuple[int, int, int], list[tuple[int, float]]] = defaultdict(list)
        if not wanted:
            return known
        query = "SELECT signal, time, ahead, value FROM readings WHERE time IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, (json.dumps([time for _, time in wanted]),)).fetchall()
        for signal, pairs in groupby(wanted, itemgetter(0)):
            rows += self._packed.at(signal, [time for _, time in pairs], enough=2 * _COMPARED)
        for signal, time, ahead, value in rows:
            known[signal, time, ahead % 2].append((ahead, value))
        return known

    def pack_older(self) -> None:
        if self._database.execute("SELECT count(*) FROM readings").fetchone()[0] >= _WORTH_PACKING:
            self._packed.pack()

    def of(self, entry: int) -> dict[str, Series]:
        query = "SELECT signal, time, value FROM readings WHERE entry = ? ORDER BY signal, time"
        return self._by_name(self._database.execute(query, (entry,)).fetchall() or self._packed.of_entry(entry))

    def packed(self) -> Iterator[tuple[str, Series]]:
        """Each signal's packed readings, in parts, without further values or those from the future."""
        for block in self._packed.blocks():
            yield from self._by_name(block[block["ahead"] == 0][["signal", "time", "value"]].tolist()).items()

    def _by_name(self, rows: Iterable[_Row]) -> dict[str, Series]:
        readings = {}
        for signal, its_rows in groupby(rows, itemgetter(0)):
            if signal not in self._names:
                self._names = dict(self._database.execute("SELECT signal, name FROM signals"))
            readings[self._names[signal]] = Series.of(row[1:] for row in its_rows)
        return readings
