"""The older rows of the channels' histories. They are kept here and not in memory, and a snapshot only adds the new."""

import zlib
from dataclasses import replace
from sqlite3 import Connection, DatabaseError

from adapters.store.notes import Notes
from adapters.store.packing import packed, unpacked
from adapters.store.versions import Versions
from monitor import Monitor
from monitor.learning.history import History
from monitor.saved.state import from_plain, to_plain

LATEST = 0  # stands for whichever snapshot is the latest

_MOST_PARTS = 200  # of one history. After a thinning or a revision, some rows of them are no longer needed
_OF_ONE = "FROM histories WHERE snapshot = ? AND channel = ?"


class Histories:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def _parts(self, snapshot: int, channel: str) -> list[History]:
        versions = Versions(self._database)
        rows = self._database.execute(f"SELECT entry, body {_OF_ONE} ORDER BY rowid", (snapshot, channel))
        try:
            return [from_plain("history", unpacked(body), versions.of(entry).format) for entry, body in rows]
        except (zlib.error, ValueError) as error:
            raise DatabaseError(f'the history of "{channel}" is damaged ({error}). Restore a backup') from None

    def whole(self, channel: str, history: History) -> History:
        """A copy of a running monitor's history, with the rows that it has handed over."""
        whole = replace(history)
        if whole.away:
            whole.take_back(self._parts(LATEST, channel))
        return whole

    def give_back(self, histories: dict[str, History], snapshot: int) -> None:
        """To those that were restored from that snapshot."""
        for channel, history in histories.items():
            if history.away:
                history.take_back(self._parts(snapshot, channel))

    def has(self, snapshot: int) -> bool:
        return bool(self._database.execute("SELECT 1 FROM histories WHERE snapshot = ?", (snapshot,)).fetchone())

    def take_over(self, monitor: Monitor, entry: int) -> None:
        """Move the older rows of the monitor's histories here. The snapshot at that entry must follow, without them."""
        run, histories = self._database.execute, monitor.histories
        query = "SELECT channel, min(stride), count(*) FROM histories WHERE snapshot = ? GROUP BY channel"
        stored = {channel: (stride, parts) for channel, stride, parts in run(query, (LATEST,))}
        for channel in stored.keys() - histories.keys():
            run(f"DELETE {_OF_ONE}", (LATEST, channel))
        for channel, history in histories.items():
            stride, parts = stored.get(channel, (history.stride, 0))
            if history.away and (stride < history.stride or parts >= _MOST_PARTS):  # they are written anew, as one
                history.take_back(self._parts(LATEST, channel))
            if not history.away:
                run(f"DELETE {_OF_ONE}", (LATEST, channel))
            if rows := history.hand_over():
                body = packed(to_plain("history", rows))
                run("INSERT INTO histories VALUES (?, ?, ?, ?, ?)", (LATEST, channel, entry, rows.stride, body))
        (size,) = run("SELECT total(length(body)) FROM histories WHERE snapshot = ?", (LATEST,)).fetchone()
        Notes(self._database).state("histories' size", size)

    def keep(self, snapshot: int) -> None:
        """Copy the histories as they are now, for a snapshot that outlives the next."""
        if self.has(snapshot):
            return
        rows = self._database.execute("SELECT rowid FROM histories WHERE snapshot = ?", (LATEST,))
        query = "INSERT INTO histories SELECT ?, channel, entry, stride, body FROM histories WHERE rowid = ?"
        # One statement for all would hold them all in memory.
        self._database.executemany(query, [(snapshot, row) for (row,) in sorted(rows)])
