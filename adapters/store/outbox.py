"""What each sink has yet to get. A parcel is written with the results that it tells of, and deleted once delivered."""

from sqlite3 import Connection
from typing import NamedTuple

INFLUX, MQTT = "influx", "mqtt"
HISTORY = "influx history"  # seeded points, which live ones must not wait for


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
        rows = self._database.execute(
            "SELECT id, size, body FROM outbox WHERE sink = ? AND id > ? ORDER BY id", (sink, after)
        )
        while size > 0 and (row := rows.fetchone()):
            parcels.append(Parcel(*row))
            size -= parcels[-1].size
        rows.close()
        return parcels

    def delivered(self, sink: str, through: int) -> None:
        self._database.execute("DELETE FROM outbox WHERE sink = ? AND id <= ?", (sink, through))

    def waiting(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT sink, sum(size) FROM outbox GROUP BY sink"))
