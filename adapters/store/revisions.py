"""Which channels wait to be judged again, and the earlier states from which that can start.

A start is a snapshot of the site, or a checkpoint that a revision of that part has left. A snapshot no longer serves
once a time before it has been revised.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, NamedTuple

from adapters.store.histories import LATEST, Histories
from adapters.store.packing import packed, unpacked
from adapters.store.versions import CURRENT, Versions
from monitor import Settings
from monitor.events import Cause
from monitor.saved.state import from_parts, part_from
from monitor.site.pipeline import Pipeline
from monitor.times import NEVER

_SITE = ""  # in place of a part's or a channel's name
_CHECKPOINTS = 4  # of a part: its oldest, and the latest


@dataclass
class RevisionRequest:
    """One part's revision. It answers the requests up to the one numbered `through`."""

    since: int
    until: int  # the latest time that any of them names
    through: int
    causes: set[Cause]
    names: set[str]


class Start(NamedTuple):
    time: int  # of the latest reading that it had
    row: int
    snapshot: int | None


class Revisions:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def ask(self, name: str, part: str, since: int, cause: Cause) -> None:
        self._database.execute("INSERT INTO revisions VALUES (NULL, ?, ?, ?, NULL)", (name, since, cause))
        self._database.execute("DELETE FROM checkpoints WHERE part = ? AND time >= ?", (part, since))

    def answer(self, names: Collection[str], through: int, entry: int) -> None:
        query = "UPDATE revisions SET done = ? WHERE name = ? AND id <= ? AND done IS NULL"
        self._database.executemany(query, ((entry, name, through) for name in names))

    def give_up(self, names: Collection[str], through: int) -> None:
        """The past stays as it was judged, so every snapshot still serves."""
        query = "DELETE FROM revisions WHERE name = ? AND id <= ? AND done IS NULL"
        self._database.executemany(query, ((name, through) for name in names))

    def note_snapshot(self, entry: int, time: int | None) -> None:
        run = self._database.execute
        run("DELETE FROM checkpoints WHERE part = ? AND entry NOT IN (SELECT entry FROM snapshots)", (_SITE,))
        run("DELETE FROM revisions WHERE done < (SELECT min(entry) FROM snapshots)")
        if time is not None:
            run("INSERT INTO checkpoints VALUES (?, ?, ?, NULL)", (_SITE, entry, time))

    def keep(self, part: str, entry: int, time: int, state: list[Any]) -> None:
        run = self._database.execute
        run("DELETE FROM checkpoints WHERE part = ? AND time = ?", (part, time))
        run("INSERT INTO checkpoints VALUES (?, ?, ?, ?)", (part, entry, time, packed(state)))
        rows = run("SELECT rowid FROM checkpoints WHERE part = ? ORDER BY time", (part,)).fetchall()
        self._database.executemany("DELETE FROM checkpoints WHERE rowid = ?", rows[1 : 1 - _CHECKPOINTS])

    def forget(self, settings: Settings) -> None:
        """The requests and checkpoints of whatever those settings no longer have."""
        run, others = self._database.execute, "NOT IN (SELECT value FROM json_each(?))"
        run(f"DELETE FROM checkpoints WHERE part {others}", (json.dumps([_SITE, *settings.parts]),))
        run(
            f"DELETE FROM revisions WHERE done IS NULL AND name {others}",
            (json.dumps([*settings.watched, *settings.parts]),),
        )

    def starts(self, part: str, settings: Settings, whole_from: int) -> list[Start]:
        """The states from which the part can be judged again, in order of time.

        Today's method must have made each, and the archive must be whole after it.
        """
        run = self._database.execute
        versions = Versions(self._database)
        names = json.dumps([_SITE, *settings.watched])
        revised = (
            "SELECT 1 FROM revisions WHERE name IN (SELECT value FROM json_each(?)) "
            f"AND since <= ? AND coalesce(done, {NEVER}) > ?"
        )
        stored = "SELECT 1 FROM snapshots WHERE entry = ?"
        query = "SELECT time, rowid, part, entry FROM checkpoints WHERE part IN (?, ?) AND time >= ? ORDER BY time"
        starts = []
        for time, row, snapshot_part, entry in run(query, (part, _SITE, whole_from)).fetchall():
            if versions.of(entry).method != CURRENT.method:
                continue
            if snapshot_part == part:
                starts.append(Start(time, row, None))
            elif run(stored, (entry,)).fetchone() and not run(revised, (names, time, entry)).fetchone():
                starts.append(Start(time, row, entry))
        return starts

    def restore(self, start: Start, settings: Settings) -> Pipeline:
        run = self._database.execute
        if start.snapshot is None:
            (body,) = run("SELECT body FROM checkpoints WHERE rowid = ?", (start.row,)).fetchone()
            return from_parts(unpacked(body)).pipeline

        def item(index: int) -> Any:
            query = "SELECT body FROM snapshots WHERE entry = ? AND part = ?"
            return unpacked(run(query, (start.snapshot, index)).fetchone()[0])

        pipeline, histories = part_from(item, settings), Histories(self._database)
        by_channel = {name: channel.history for name, channel in pipeline.judged.items()}
        histories.give_back(by_channel, start.snapshot if histories.has(start.snapshot) else LATEST)
        return pipeline
