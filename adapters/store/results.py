"""What the monitor made of a site's readings, as it said it at the time."""

from collections.abc import Iterator
from sqlite3 import Connection

import numpy as np
from pydantic import TypeAdapter

from monitor import ActionTaken, AlarmChange, BatchTest, Event, Flag, Predictions
from monitor.times import from_datetime

_FIGURES = ("observed", "predicted", "sigma", "innovation", "plain")
_ROW = np.dtype([("times", "<i8"), *((name, "<f8") for name in _FIGURES), ("flags", "u1")])
_BATCH, _CHANGE, _ACTION = TypeAdapter(BatchTest), TypeAdapter(AlarmChange), TypeAdapter(ActionTaken)


class Results:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, entry: int, events: list[Event]) -> None:
        run = self._database.execute
        for event in events:
            match event:
                case Predictions() if event.flags[0] != Flag.FUTURE:
                    rows = np.empty(len(event.times), _ROW)
                    for name in ("times", *_FIGURES, "flags"):
                        rows[name] = getattr(event, name)
                    span = int(event.times[0]), int(event.times[-1])
                    run("INSERT INTO predictions VALUES (?, ?, ?, ?, ?)", (entry, event.channel, *span, rows.tobytes()))
                case BatchTest():
                    body = _BATCH.dump_json(event).decode()
                    run("INSERT INTO batches VALUES (?, ?, ?, ?)", (entry, event.channel, event.time, body))
                case AlarmChange():
                    run("INSERT INTO alarms VALUES (?, ?, ?)", (entry, event.time, _CHANGE.dump_json(event).decode()))
                case ActionTaken():
                    time = from_datetime(event.action.time)
                    run("INSERT INTO ledger VALUES (?, ?, ?)", (entry, time, _ACTION.dump_json(event).decode()))

    @property
    def transitions(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(rowid), 0) FROM alarms").fetchone()[0])

    def of_channel(self, channel: str, start: int, end: int) -> Iterator[Event]:
        """Its predictions and batches from `start` to before `end`."""
        query = "SELECT body FROM predictions WHERE channel = ? AND last >= ? AND first < ? ORDER BY rowid"
        rows = np.frombuffer(b"".join(body for (body,) in self._database.execute(query, (channel, start, end))), _ROW)
        if len(rows := rows[(rows["times"] >= start) & (rows["times"] < end)]):
            figures = {name: rows[name] for name in _FIGURES}
            yield Predictions(channel, rows["times"], flags=rows["flags"].astype(np.int8), **figures)
        query = "SELECT body FROM batches WHERE channel = ? AND time >= ? AND time < ? ORDER BY time"
        yield from (_BATCH.validate_json(body) for (body,) in self._database.execute(query, (channel, start, end)))

    def changes(self, end: int) -> list[AlarmChange]:
        rows = self._database.execute("SELECT body FROM alarms WHERE time < ? ORDER BY rowid", (end,))
        return [_CHANGE.validate_json(body) for (body,) in rows]

    def ledger(self, end: int) -> list[ActionTaken]:
        rows = self._database.execute("SELECT body FROM ledger WHERE time < ? ORDER BY rowid", (end,))
        return [_ACTION.validate_json(body) for (body,) in rows]
