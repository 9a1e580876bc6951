"""What a store tells without its models: facts, counters, what was set aside, and the work that waits."""

import json
from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from typing import Any

from monitor.events import Cause

MOST_SET_ASIDE = 1000
BYTES_KEPT = 4096
_REPLIES_KEPT = 200
_KEY = "json_extract(action, '$.key')"


def _storable(text: str) -> str:
    """JSON may hold half of a surrogate pair, which UTF-8 cannot."""
    return text[:300].encode(errors="backslashreplace").decode()


class Notes:
    def __init__(self, database: Connection) -> None:
        self._database = database

    @property
    def last_entry(self) -> int:
        found = self._database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'journal'").fetchone()
        return int(found[0]) if found else 0

    @property
    def last_clock(self) -> int | None:
        found = self._database.execute("SELECT clock FROM journal ORDER BY entry DESC LIMIT 1").fetchone()
        return found and int(found[0])

    def waiting_revisions(self) -> list[tuple[int, str, int, Cause]]:
        """Each request's number, channel or group, time and cause."""
        return self._database.execute("SELECT id, name, since, cause FROM revisions WHERE done IS NULL").fetchall()

    def fact(self, name: str) -> Any:
        found = self._database.execute("SELECT body FROM facts WHERE name = ?", (name,)).fetchone()
        return found and json.loads(found[0])

    def has_fact(self, name: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM facts WHERE name = ?", (name,)).fetchone())

    def state(self, name: str, value: Any) -> None:
        self._database.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def counters(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT * FROM counters"))

    def count(self, counts: Mapping[str, int]) -> None:
        query = "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET count = count + excluded.count"
        self._database.executemany(query, ((name, count) for name, count in counts.items() if count))

    def set_aside(self, clock: int, items: Iterable[tuple[str, str, bytes]]) -> None:
        """Each item is where it came from, why it is of no use, and its bytes. The latest are kept."""
        rows = ((clock, _storable(source), _storable(reason), body[:BYTES_KEPT]) for source, reason, body in items)
        if self._database.executemany("INSERT INTO set_aside VALUES (NULL, ?, ?, ?, ?)", rows).rowcount > 0:
            query = "DELETE FROM set_aside WHERE id <= (SELECT max(id) FROM set_aside) - ?"
            self._database.execute(query, (MOST_SET_ASIDE,))

    def last_set_aside(self) -> list[tuple[int, str, str]]:
        return self._database.execute("SELECT clock, source, reason FROM set_aside ORDER BY id DESC LIMIT 3").fetchall()

    def request(self, action: str) -> int:
        return self._database.execute("INSERT INTO requests (action) VALUES (?)", (action,)).lastrowid or 0

    def request_once(self, key: str, asked: str) -> int | None:
        """Queue a request, inside the caller's transaction. Returns None if one with that key has been made."""
        old = f"DELETE FROM requests WHERE reply IS NOT NULL AND {_KEY} IS NOT NULL AND id <= ?"
        if self.has_request(key):
            return None
        number = self.request(asked)
        self._database.execute(old, (number - _REPLIES_KEPT,))
        return number

    def has_request(self, key: str) -> bool:
        return bool(self._database.execute(f"SELECT 1 FROM requests WHERE {_KEY} = ?", (key,)).fetchone())

    def reply_to(self, key: str) -> tuple[bool, str] | None:
        found = self._database.execute(f"SELECT reply FROM requests WHERE {_KEY} = ?", (key,)).fetchone()
        return tuple(json.loads(found[0])) if found and found[0] else None

    def open_requests(self) -> list[tuple[int, str]]:
        return self._database.execute("SELECT id, action FROM requests WHERE reply IS NULL").fetchall()

    def reply(self, request: int, done: bool, text: str) -> None:
        self._database.execute("UPDATE requests SET reply = ? WHERE id = ?", (json.dumps([done, text]), request))

    def take_reply(self, request: int) -> tuple[bool, str] | None:
        if reply := self._database.execute("SELECT reply FROM requests WHERE id = ?", (request,)).fetchone()[0]:
            self._database.execute("DELETE FROM requests WHERE id = ?", (request,))
            done, text = json.loads(reply)
            return done, text
        return None
