"""What each sink has yet to get. A parcel is written with the results that it tells of, and deleted once delivered."""

from sqlite3 import Connection
from typing import NamedTuple

from monitor.times import NEVER

INFLUX, MQTT = "influx", "mqtt"
HISTORY = "influx history"  # seeded and revised points, which live ones must not wait for


class Parcel(NamedTuple):
    id: int
    size: int  # in points or messages
    body: str


class Outbox:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, sink: str, entry: int, body: str, size: int = 1) -> None:
        self._database.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?)", (sink, entry, size, body))

    def next(self, sink: str, after: int, size: int) -> list[Parcel]:
        """The oldest parcels with an id above `after`, until they hold `size`."""
        parcels: list[Parcel] = []
        query = "SELECT id, size, body FROM outbox WHERE sink = ? AND id > ? AND id < ? ORDER BY id"
        rows = self._database.execute(query, (sink, after, self._first(INFLUX) if sink == HISTORY else NEVER))
        while size > 0 and (row := rows.fetchone()):
            parcels.append(Parcel(*row))
            size -= parcels[-1].size
        rows.close()
        return parcels

    def _first(self, sink: str) -> int:
        """The id of the sink's oldest parcel. A revised point must not be written before the one that it replaces."""
        return int(self._database.execute("SELECT min(id) FROM outbox WHERE sink = ?", (sink,)).fetchone()[0] or NEVER)

    def delivered(self, sink: str, through: int) -> None:
        self._database.execute("DELETE FROM outbox WHERE sink = ? AND id <= ?", (sink, through))

    def waiting(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT sink, sum(size) FROM outbox GROUP BY sink"))
