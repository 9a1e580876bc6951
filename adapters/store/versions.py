"""Which method judged each stretch of a store's journal, and in which format its data is."""

from bisect import bisect_right
from sqlite3 import Connection
from typing import NamedTuple

from monitor.monitor import METHOD
from monitor.saved.schema import VERSION


class Version(NamedTuple):
    method: int
    format: int


CURRENT = Version(METHOD, VERSION)


class Versions:
    def __init__(self, database: Connection) -> None:
        self._database = database
        self._rows = database.execute("SELECT entry, method, format FROM versions ORDER BY entry").fetchall()

    def of(self, entry: int) -> Version:
        """Of the entry with that number, and of its results."""
        return Version(*self._rows[bisect_right(self._rows, entry, key=lambda row: row[0]) - 1][1:])

    @property
    def is_current(self) -> bool:
        return bool(self._rows) and Version(*self._rows[-1][1:]) == CURRENT

    @property
    def has_one_method(self) -> bool:
        return all(method == METHOD for _, method, _ in self._rows)

    def begin_current(self, entry: int) -> None:
        self._database.execute("INSERT INTO versions VALUES (?, ?, ?)", (entry, *CURRENT))
        self._rows.append((entry, *CURRENT))
