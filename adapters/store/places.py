"""How far each watched file has been read."""

import json
import os
from sqlite3 import Connection
from typing import Any


class Places:
    """A path is kept as its bytes, which need not be UTF-8."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def all(self) -> list[tuple[str, dict[str, Any]]]:
        return [(os.fsdecode(path), json.loads(body)) for path, body in self._database.execute("SELECT * FROM files")]

    def put(self, path: str, place: dict[str, Any] | None) -> None:
        if place:
            self._database.execute("REPLACE INTO files VALUES (?, ?)", (os.fsencode(path), json.dumps(place)))
        else:
            self._database.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))
