"""Each signal's readings by their time, which is what the past is judged again on, and new channels learn from.

It outlasts the journal, at 16 bytes a reading or less, and holds the signals that no channel uses yet. A time has one
value, the first that came. When it outgrows its room the oldest readings are thinned, those of the largest signal
first. Nothing else removes a reading: one that must not count is moved `aside`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from adapters.store.packing import packed_rows, unpacked_rows
from monitor import Series
from monitor.times import DAY, HOUR, NEVER

BYTES_A_READING = 16

_ROW = np.dtype([("time", "<i8"), ("value", "<f8")])
_AT_ONCE = 20_000  # readings in a row of the table, and about those of one signal in a stretch
_STEPS = (0, HOUR, 5 * HOUR, 25 * HOUR, 7 * DAY + HOUR)  # of thinning; the longer ones go round the day's cycle


class Kept(NamedTuple):
    """Of one signal. Before `whole_from` some of its readings are missing."""

    first: int
    last: int
    readings: int
    whole_from: int


def aside(signal: str, reason: str) -> str:
    """The name under which such readings are kept. No signal has it, since it is not printable."""
    return f"{signal}\x1f{reason}"


def _series(bodies: list[bytes]) -> Series:
    rows = np.frombuffer(b"".join(bodies), _ROW)
    return Series(rows["time"].copy(), rows["value"].copy()).without_repeats()


def _rows(readings: Series) -> np.ndarray:
    rows = np.empty(len(readings), _ROW)
    rows["time"], rows["value"] = readings.times, readings.values
    return rows


def _shortest_body(readings: Series) -> bytes:
    """It is packed only if that makes it shorter, so its length tells which it is."""
    rows = _rows(readings)
    return min(rows.tobytes(), packed_rows(rows), key=len)


def _unpacked(count: int, body: bytes) -> bytes:
    return body if len(body) == count * BYTES_A_READING else unpacked_rows(body, lambda _: _ROW).tobytes()


class Archive:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, signal: str, readings: Series) -> None:
        """Append readings, which are in order of time, to the signal's archive."""
        if len(readings):
            row = signal, int(readings.times[0]), int(readings.times[-1]), _rows(readings).tobytes()
            self._database.execute("INSERT INTO recent_archive VALUES (?, ?, ?, ?)", row)

    def file_recent(self) -> None:
        """Join each signal's recent rows, and move them to the indexed table."""
        recent = self._database.execute("SELECT signal, body FROM recent_archive ORDER BY signal, rowid").fetchall()
        for signal, rows in groupby(recent, itemgetter(0)):
            self._file(signal, _series([body for _, body in rows]), step=0)
        self._database.execute("DELETE FROM recent_archive")

    def _file(self, signal: str, readings: Series, step: int) -> None:
        for start in range(0, len(readings), _AT_ONCE):
            part = readings[start : start + _AT_ONCE]
            span = signal, int(part.times[0]), int(part.times[-1]), len(part)
            self._database.execute("INSERT INTO archive VALUES (?, ?, ?, ?, ?, ?)", (*span, step, _shortest_body(part)))
            self._database.execute(
                "INSERT INTO archived VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (signal) DO UPDATE "
                "SET first = min(first, ?2), last = max(last, ?3), readings = readings + ?4",
                (*span, -NEVER),
            )

    def _remove(self, signal: str, rows: list[int]) -> Series:
        query = "DELETE FROM archive WHERE rowid = ? RETURNING readings, body"
        removed = [self._database.execute(query, (row,)).fetchall()[0] for row in sorted(rows)]
        count = sum(count for count, _ in removed)
        self._database.execute("UPDATE archived SET readings = readings - ? WHERE signal = ?", (count, signal))
        return _series([_unpacked(count, body) for count, body in removed])

    def kept(self) -> dict[str, Kept]:
        """What it holds of each signal, as of the last filing."""
        return {signal: Kept(*rest) for signal, *rest in self._database.execute("SELECT * FROM archived")}

    def first(self, signal: str) -> int:
        query = "SELECT first FROM archived WHERE signal = ?1 UNION SELECT first FROM recent_archive WHERE signal = ?1"
        return min((int(first) for (first,) in self._database.execute(query, (signal,))), default=NEVER)

    def last(self, signal: str) -> int:
        query = "SELECT last FROM archived WHERE signal = ?1 UNION SELECT last FROM recent_archive WHERE signal = ?1"
        return max((int(last) for (last,) in self._database.execute(query, (signal,))), default=-NEVER)

    def whole_from(self, signal: str) -> int:
        found = self._database.execute("SELECT whole_from FROM archived WHERE signal = ?", (signal,)).fetchone()
        return int(found[0]) if found else -NEVER

    def lacks_before(self, signal: str, time: int) -> None:
        self._database.execute("UPDATE archived SET whole_from = max(whole_from, ?) WHERE signal = ?", (time, signal))

    @contextmanager
    def _at_one_moment(self) -> Iterator[None]:
        """So that a filing on another connection cannot hide rows between two queries."""
        self._database.execute("SAVEPOINT reading")
        try:
            yield
        finally:
            self._database.execute("RELEASE reading")

    def latest(self, signal: str, count: int) -> Series:
        """Its last readings, if they lie within a few years."""
        last = self.last(signal)
        for days in (0.1, 3, 100, 3000) if last > -NEVER else ():
            if len(readings := self.between(signal, last - int(days * DAY), NEVER)) >= count or days > 1000:
                return readings[-count:]
        return Series()

    def between(self, signal: str, start: int, end: int) -> Series:
        run, where = self._database.execute, "WHERE signal = ? AND last >= ? AND first < ? ORDER BY rowid"
        with self._at_one_moment():
            filed = run(f"SELECT readings, body FROM archive {where}", (signal, start, end))
            bodies = [_unpacked(count, body) for count, body in filed]
            bodies += [body for (body,) in run(f"SELECT body FROM recent_archive {where}", (signal, start, end))]
        return _series(bodies).split(start)[1].split(end)[0]

    def stretches(self, wanted: Mapping[str, tuple[int, int]]) -> Iterator[dict[str, Series]]:
        """Those signals, each from a time and until before another, cut at common times."""
        start = -NEVER
        while spans := {name: (max(first, start), end) for name, (first, end) in wanted.items() if start < end}:
            start = min(self._end_of_stretch(name, first) for name, (first, _) in spans.items())
            yield {name: self.between(name, first, min(end, start)) for name, (first, end) in spans.items()}

    def _end_of_stretch(self, signal: str, start: int) -> int:
        query, count = "SELECT last, readings FROM archive WHERE signal = ? AND last >= ? ORDER BY last", 0
        for last, readings in self._database.execute(f"{query} LIMIT {_AT_ONCE}", (signal, start)).fetchall():
            if (count := count + readings) >= _AT_ONCE:
                return int(last) + 1
        return NEVER

    def unknown(self, signal: str, readings: Series, other_values: bool = False) -> Series:
        """Those of the ordered readings whose time it lacks and, with `other_values`, those whose value differs."""
        if not len(readings):
            return readings
        if not len(known := self.between(signal, int(readings.times[0]), int(readings.times[-1]) + 1)):
            return readings
        nearest = known[np.minimum(known.times.searchsorted(readings.times), len(known) - 1)]
        return readings[(nearest.times != readings.times) | (other_values & (nearest.values != readings.values))]

    def move(self, signal: str, name: str, after: int = -NEVER) -> int:
        """Move the signal's readings that are later than `after` to another name. Returns how many they were."""
        self.file_recent()
        run, count, whole_from = self._database.execute, 0, self.whole_from(signal)
        rows = run("SELECT rowid, step FROM archive WHERE signal = ? AND last > ?", (signal, after)).fetchall()
        for row, step in rows:
            stay, go = self._remove(signal, [row]).split(after + 1)
            self._file(signal, stay, step)
            self._file(name, go, step)
            count += len(go)
        self.lacks_before(name, whole_from)
        run("UPDATE archived SET last = (SELECT max(last) FROM archive WHERE signal = ?1) WHERE signal = ?1", (signal,))
        run("DELETE FROM archived WHERE signal = ? AND NOT readings", (signal,))
        return count

    def around(self, signal: str, time: int) -> tuple[int, int]:
        """The times of its latest reading by then and of the next, as of the last filing. It must have both."""
        run = self._database.execute
        (first,) = run("SELECT max(first) FROM archive WHERE signal = ? AND first <= ?", (signal, time)).fetchone()
        (last,) = run("SELECT min(last) FROM archive WHERE signal = ? AND last > ?", (signal, time)).fetchone()
        before, after = self.between(signal, first, last + 1).split(time + 1)
        return int(before.times[-1]), int(after.times[0])

    @property
    def size(self) -> int:
        return BYTES_A_READING * int(self._database.execute("SELECT total(readings) FROM archived").fetchone()[0])

    def thin(self) -> None:
        """Thin a few of the oldest readings of the largest signal. Half of its room stays for its latest, whole."""
        run = self._database.execute
        signal, total = run("SELECT signal, readings FROM archived ORDER BY readings DESC LIMIT 1").fetchone()
        rows = run("SELECT rowid, step, readings FROM archive WHERE signal = ? ORDER BY first", (signal,)).fetchall()
        is_mostly_whole = 2 * sum(count for _, step, count in rows if not step) > total
        step = 0 if is_mostly_whole else min(step for _, step, _ in rows if step)
        alike = [(row, count) for row, its_step, count in rows if its_step == step]
        enough = np.cumsum([count for _, count in alike]).searchsorted(share := min(_AT_ONCE, total // 8 + 1))
        oldest = self._remove(signal, [row for row, _ in alike[: enough + 1]])
        self._file(signal, oldest[share:], step)
        oldest = oldest[:share]
        coarser = next((coarser for coarser in _STEPS if coarser > step), None)
        left = oldest[np.unique(oldest.times // coarser, return_index=True)[1]] if coarser else Series()
        self._file(signal, left, coarser or step)
        if len(left) < len(oldest):
            self.lacks_before(signal, int(oldest.times[-1]) + 1)
