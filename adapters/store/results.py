"""What the monitor made of a site's readings, as it said it at the time."""

import json
from collections.abc import Collection, Iterator
from itertools import groupby
from sqlite3 import Connection
from typing import Any

import numpy as np

from adapters.journal.rows import as_predictions, as_rows, row_of
from adapters.store.database import file_recent
from adapters.store.versions import Versions
from monitor import ActionTaken, AlarmChange, BatchTest, Event, Flag, Predictions, Refitted
from monitor.events import Superseded
from monitor.saved.migrations import Subject
from monitor.saved.state import from_plain, to_plain
from monitor.times import NEVER, from_datetime

_PREDICTIONS = ("predictions", "recent_predictions")


class Results:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, entry: int, events: list[Event]) -> None:
        run = self._database.execute
        for event in events:
            match event:
                case Predictions() if event.flags[0] != Flag.FUTURE:
                    span = int(event.times[0]), int(event.times[-1])
                    row = entry, event.channel, *span, as_rows(event).tobytes()
                    run("INSERT INTO recent_predictions VALUES (?, ?, ?, ?, ?)", row)
                case Superseded(channel, since):
                    self._remove(channel, since)
                case BatchTest():
                    body = _text("batch test", event)
                    run("INSERT INTO batches VALUES (?, ?, ?, ?)", (entry, event.channel, event.time, body))
                case Refitted():
                    run(
                        "INSERT INTO refits VALUES (?, ?, ?, ?)",
                        (entry, event.channel, event.time, _text("refit", event)),
                    )
                case AlarmChange():
                    run("INSERT INTO alarms VALUES (?, ?, ?)", (entry, event.time, _text("alarm change", event)))
                case ActionTaken():
                    time = from_datetime(event.action.time)
                    run("INSERT INTO ledger VALUES (?, ?, ?)", (entry, time, _text("ledger entry", event)))

    def _remove(self, channel: str, since: int) -> None:
        run, versions = self._database.execute, Versions(self._database)
        file_recent(self._database)
        run("DELETE FROM predictions WHERE channel = ?1 AND last >= ?2 AND first >= ?2", (channel, since))
        straddling = run("SELECT rowid, entry, body FROM predictions WHERE channel = ? AND last >= ?", (channel, since))
        for row, entry, body in straddling.fetchall():
            rows = np.frombuffer(body, row_of(versions.of(entry).format, body))
            rows = rows[rows["times"] < since]
            run(
                "UPDATE predictions SET last = ?, body = ? WHERE rowid = ?",
                (int(rows["times"][-1]), rows.tobytes(), row),
            )
        for table in ("batches", "refits"):
            run(f"DELETE FROM {table} WHERE channel = ? AND time >= ?", (channel, since))

    @property
    def span(self) -> tuple[int, int]:
        """The times of the first and the last reading."""
        spans = (
            self._database.execute(f"SELECT min(first), max(last) FROM {table}").fetchone() for table in _PREDICTIONS
        )
        times = [time for span in spans for time in span if time is not None]
        return min(times, default=0), max(times, default=0)

    def first_time(self, channel: str) -> int:
        """Of the readings that it judged as they came; NEVER if there is none."""
        query = "SELECT first FROM {} WHERE channel = ? ORDER BY rowid LIMIT 1"
        found = (self._database.execute(query.format(table), (channel,)).fetchone() for table in _PREDICTIONS)
        return int(next(filter(None, found), [NEVER])[0])

    @property
    def transitions(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(rowid), 0) FROM alarms").fetchone()[0])

    def of_channel(self, channel: str, start: int, end: int) -> Iterator[Event]:
        """Its predictions, refits and batches from `start` to before `end`."""
        query = "SELECT entry, body FROM {} WHERE channel = ? AND last >= ? AND first < ? ORDER BY rowid"
        versions, tables = Versions(self._database), _PREDICTIONS
        stored = (row for table in tables for row in self._database.execute(query.format(table), (channel, start, end)))
        for layout, run in groupby(stored, lambda row: row_of(versions.of(row[0]).format, row[1])):
            rows = np.frombuffer(b"".join(body for _, body in run), layout)
            if len(rows := rows[(rows["times"] >= start) & (rows["times"] < end)]):
                yield as_predictions(channel, rows)
        query = "SELECT entry, body FROM refits WHERE channel = ? AND time >= ? AND time < ? ORDER BY time"
        yield from self._read("refit", query, channel, start, end)
        query = "SELECT entry, body FROM batches WHERE channel = ? AND time >= ? AND time < ? ORDER BY time"
        yield from self._read("batch test", query, channel, start, end)

    def changes(self, after: int = 0) -> list[AlarmChange]:
        """Those from entries later than `after`."""
        return self._read("alarm change", "SELECT entry, body FROM alarms WHERE entry > ? ORDER BY rowid", after)

    def changes_of(self, channels: Collection[str]) -> list[AlarmChange]:
        theirs = "json_extract(body, '$.alarm.channel') IN (SELECT value FROM json_each(?))"
        return self._read(
            "alarm change", f"SELECT entry, body FROM alarms WHERE {theirs} ORDER BY rowid", json.dumps([*channels])
        )

    def ledger(self, after: int = 0) -> list[ActionTaken]:
        return self._read("ledger entry", "SELECT entry, body FROM ledger WHERE entry > ? ORDER BY rowid", after)

    def _read(self, subject: Subject, query: str, *values: object) -> list[Any]:
        versions, rows = Versions(self._database), self._database.execute(query, values)
        return [from_plain(subject, json.loads(body), versions.of(entry).format) for entry, body in rows]


def _text(subject: Subject, event: Event) -> str:
    return json.dumps(to_plain(subject, event), separators=(",", ":"))
