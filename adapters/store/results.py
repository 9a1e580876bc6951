"""What the monitor made of a site's readings, as it said it at the time."""

import json
from collections.abc import Collection, Iterator
from sqlite3 import Connection
from typing import Any

from adapters.store.predictions import StoredPredictions
from adapters.store.versions import Versions
from monitor import ActionTaken, AlarmChange, BatchTest, Event, Flag, Predictions, Refitted
from monitor.events import Superseded
from monitor.saved.migrations import Subject
from monitor.saved.state import from_plain, to_plain
from monitor.times import from_datetime


class Results:
    def __init__(self, database: Connection) -> None:
        self._database, self.predictions = database, StoredPredictions(database)

    def add(self, entry: int, events: list[Event]) -> None:
        run = self._database.execute
        for event in events:
            match event:
                case Predictions() if event.flags[0] != Flag.FUTURE:
                    self.predictions.add(entry, event)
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
        self.predictions.remove(channel, since)
        for table in ("batches", "refits"):
            self._database.execute(f"DELETE FROM {table} WHERE channel = ? AND time >= ?", (channel, since))

    @property
    def transitions(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(rowid), 0) FROM alarms").fetchone()[0])

    def of_channel(self, channel: str, start: int, end: int) -> Iterator[Event]:
        """Its predictions, refits and batches from `start` to before `end`."""
        yield from self.predictions.between(channel, start, end)
        query = "SELECT entry, body FROM refits WHERE channel = ? AND time >= ? AND time < ? ORDER BY time"
        yield from self._read("refit", query, channel, start, end)
        query = "SELECT entry, body FROM batches WHERE channel = ? AND time >= ? AND time < ? ORDER BY time"
        yield from self._read("batch test", query, channel, start, end)

    def changes(self, after: int = 0) -> list[AlarmChange]:
        """The changes of alarms, from entries later than `after`."""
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
