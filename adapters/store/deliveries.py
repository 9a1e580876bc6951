"""Readings from files that `seed` has left for the store's writer."""

from sqlite3 import Connection

import numpy as np

from adapters.store.packing import packed, unpacked
from monitor import Series


class Deliveries:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, readings: dict[str, Series]) -> None:
        plain = {
            name: [series.times.tolist(), series.values.tolist()] for name, series in readings.items() if len(series)
        }
        self._database.execute("INSERT INTO deliveries VALUES (NULL, ?)", (packed(plain),))

    @property
    def any(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM deliveries LIMIT 1").fetchall())

    def take(self) -> dict[str, Series]:
        """The oldest, inside the transaction that stores it."""
        query = "DELETE FROM deliveries WHERE id = (SELECT min(id) FROM deliveries) RETURNING body"
        ((body,),) = self._database.execute(query).fetchall()
        return {
            name: Series(np.array(times), np.array(values, float)) for name, (times, values) in unpacked(body).items()
        }
