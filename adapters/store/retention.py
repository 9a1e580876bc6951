"""Keeping a store within its size. The oldest history goes, back to a snapshot; alarms and the ledger never do."""

import logging
from sqlite3 import Connection

from adapters.store.archive import Archive
from adapters.store.database import size_of
from adapters.store.histories import LATEST
from adapters.store.inputs import Inputs
from adapters.store.notes import BYTES_KEPT, Notes
from adapters.store.outbox import HISTORY, INFLUX
from monitor import Monitor

log = logging.getLogger(__name__)

_SLICES = 16  # the history goes in parts of this share of the size
_SNAPSHOTS = 8  # a store needs room for this many, so that history lies between those that it keeps
_ROWS_AT_ONCE = 20_000
_FOR_THE_ARCHIVE, _NEARLY = 0.25, 0.8  # shares of the size
_ORDERS = {
    "readings": "entry",
    "packed_readings": "rowid",
    "journal": "entry",
    "predictions": "rowid",
    "batches": "rowid",
}


class Retention:
    """The `horizon` is the entry whose snapshot the remaining journal starts from."""

    def __init__(self, database: Connection, most_bytes: float) -> None:
        self._database, self._asked, self._notes = database, most_bytes, Notes(database)
        self._archive = Archive(database)

    @property
    def _snapshot_size(self) -> int:
        return int(self._notes.fact("snapshot size") or 0) + int(self._notes.fact("histories' size") or 0)

    @property
    def _most(self) -> float:
        return max(self._asked, _SNAPSHOTS * self._snapshot_size)

    @property
    def warnings(self) -> dict[str, str]:
        warnings, most = {}, self._most
        if most > self._asked:
            room = "max_size_mb leaves no room for history beside the site's models"
            warnings["size"] = f"{room}, so the store may take {most / 1e6:.0f} MB"
        if size_of(self._database) > _NEARLY * most and not self._notes.fact("horizon"):
            warnings["pruning"] = (
                f"the store is nearly at its size of {most / 1e6:.0f} MB, and its oldest results and journal will then "
                "go. Raise max_size_mb, or export them"
            )
        if self._archive.size > _NEARLY * _FOR_THE_ARCHIVE * most and not self._notes.fact("thinned"):
            warnings["thinning"] = (
                "the store's oldest readings will soon be thinned, and late ones from that time can then not be "
                "judged. Raise max_size_mb to keep them whole"
            )
        return warnings

    def _trim_set_aside(self) -> None:
        """Garbage must not push out the history."""
        query = "DELETE FROM set_aside WHERE id <= (SELECT max(id) FROM set_aside) - ?"
        self._database.execute(query, (max(self._most / _SLICES // BYTES_KEPT, 3),))

    @property
    def is_due(self) -> bool:
        size = size_of(self._database)
        if size > _FOR_THE_ARCHIVE * self._most and self._is_archive_too_large:
            return True
        return self._grown(size) or bool(self._notes.fact("pruning") or (size > self._most and self._next_horizon()))

    @property
    def _is_archive_too_large(self) -> bool:
        return self._archive.size > _FOR_THE_ARCHIVE * self._most

    def _next_horizon(self) -> int | None:
        query = "SELECT min(entry) FROM snapshots WHERE kept AND entry > ?"
        entry: int | None = self._database.execute(query, (self._notes.fact("horizon") or 0,)).fetchone()[0]
        return entry

    def _grown(self, size: int) -> bool:
        return bool(
            size
            > (self._notes.fact("size at the last kept snapshot") or 0) + max(self._most / _SLICES, self._snapshot_size)
        )

    def step(self, monitor: Monitor) -> None:
        """Do a small part of the thinning or pruning that is due, inside the caller's transaction."""
        self._trim_set_aside()
        if self._is_archive_too_large:
            self._archive.thin()
            self._notes.state("thinned", True)
        before, horizon = size_of(self._database), self._notes.fact("horizon") or 0
        mark = self._notes.fact("size at the last kept snapshot") or 0
        if self._notes.fact("pruning"):
            self._notes.state("pruning", self._delete_through(horizon))
            mark -= before - size_of(self._database)
        elif self._grown(before):
            Inputs(self._database).snapshot(monitor, kept=True)
            mark = size_of(self._database)
        elif before > self._most and (later := self._next_horizon()):
            log.info("the store is at its size of %g MB, so its oldest history goes", self._most / 1e6)
            self._notes.state("horizon", later)
            self._notes.state("pruning", True)
        self._notes.state("size at the last kept snapshot", mark)

    def _delete_through(self, horizon: int) -> bool:
        """Whether there may be more. Rows lie about in the order of their entries, so only the first are looked at."""
        run, deleted = self._database.execute, 0
        for table, key in _ORDERS.items():
            beyond = run(f"SELECT entry FROM {table} ORDER BY {key} LIMIT 1 OFFSET {_ROWS_AT_ONCE}").fetchone()
            through = min(horizon, beyond[0]) if beyond else horizon
            first = f"rowid < (SELECT min(rowid) FROM {table}) + {_ROWS_AT_ONCE} AND " if key == "rowid" else ""
            deleted += run(f"DELETE FROM {table} WHERE {first}entry <= ?", (through,)).rowcount
        if deleted:
            return True
        where = "FROM outbox WHERE sink IN (?, ?) AND entry <= ?"
        if dropped := run(f"SELECT sum(size) {where}", (INFLUX, HISTORY, horizon)).fetchone()[0]:
            log.error("%d points never reached InfluxDB, and no longer fit in the store", dropped)
            self._notes.count({"points_dropped": dropped})
            run(f"DELETE {where}", (INFLUX, HISTORY, horizon))
        run("DELETE FROM snapshots WHERE entry < ?", (horizon,))
        run("DELETE FROM histories WHERE snapshot > ? AND snapshot < ?", (LATEST, horizon))
        return False
