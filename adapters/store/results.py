"""What the monitor made of a site's readings, as it said it at the time."""

import json
from collections.abc import Iterator
from itertools import groupby
from sqlite3 import Connection
from typing import Any

import numpy as np

from adapters.store.versions import Versions
from monitor import ActionTaken, AlarmChange, BatchTest, Event, Flag, Predictions, Refitted
from monitor.saved.migrations import Subject
from monitor.saved.state import from_plain, to_plain
from monitor.times import NEVER, from_datetime

_FIGURES = ("observed", "predicted", "sigma", "innovation", "plain")
_MOTION = ("reversible", "irreversible", "velocity", "velocity_error")
_FIRST_ROW = [("times", "<i8"), *((name, "<f8") for name in _FIGURES), ("flags", "u1")]
ROW = np.dtype([*_FIRST_ROW, ("reversible", "<f8"), *((name, "<f4") for name in _MOTION[1:])])
_MOTION_SINCE = 3  # the format whose rows first held it


class Results:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, entry: int, events: list[Event]) -> None:
        run = self._database.execute
        for event in events:
            match event:
                case Predictions() if event.flags[0] != Flag.FUTURE:
                    rows = np.empty(len(event.times), ROW)
                    for name in ("times", *_FIGURES, "flags", *_MOTION):
                        rows[name] = getattr(event, name)
                    span = int(event.times[0]), int(event.times[-1])
                    row = entry, event.channel, *span, rows.tobytes()
                    run("INSERT INTO recent_predictions VALUES (?, ?, ?, ?, ?)", row)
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

    @property
    def transitions(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(rowid), 0) FROM alarms").fetchone()[0])

    def of_channel(self, channel: str, start: int, end: int) -> Iterator[Event]:
        """Its predictions, refits and batches from `start` to before `end`."""
        query = "SELECT entry, body FROM {} WHERE channel = ? AND last >= ? AND first < ? ORDER BY rowid"
        versions, tables = Versions(self._database), ("predictions", "recent_predictions")
        stored = (row for table in tables for row in self._database.execute(query.format(table), (channel, start, end)))
        for has_motion, run in groupby(stored, lambda row: versions.of(row[0]).format >= _MOTION_SINCE):
            rows = np.frombuffer(b"".join(body for _, body in run), ROW if has_motion else np.dtype(_FIRST_ROW))
            if len(rows := rows[(rows["times"] >= start) & (rows["times"] < end)]):
                figures = {name: rows[name] for name in _FIGURES}
                figures |= {
                    name: rows[name].astype(float) if has_motion else np.full(len(rows), np.nan) for name in _MOTION
                }
                yield Predictions(channel, rows["times"], flags=rows["flags"].astype(np.int8), **figures)
        query = "SELECT entry, body FROM refits WHERE channel = ? AND time >= ? AND time < ? ORDER BY time"
        yield from self._read("refit", query, channel, start, end)
        query = "SELECT entry, body FROM batches WHERE channel = ? AND time >= ? AND time < ? ORDER BY time"
        yield from self._read("batch test", query, channel, start, end)

    def changes(self, end: int = NEVER, after: int = 0) -> list[AlarmChange]:
        """Those before the time `end`, and from entries later than `after`."""
        query = "SELECT entry, body FROM alarms WHERE time < ? AND entry > ? ORDER BY rowid"
        return self._read("alarm change", query, end, after)

    def ledger(self, end: int = NEVER, after: int = 0) -> list[ActionTaken]:
        query = "SELECT entry, body FROM ledger WHERE time < ? AND entry > ? ORDER BY rowid"
        return self._read("ledger entry", query, end, after)

    def _read(self, subject: Subject, query: str, *values: object) -> list[Any]:
        versions, rows = Versions(self._database), self._database.execute(query, values)
        return [from_plain(subject, json.loads(body), versions.of(entry).format) for entry, body in rows]


def _text(subject: Subject, event: Event) -> str:
    return json.dumps(to_plain(subject, event), separators=(",", ":"))
