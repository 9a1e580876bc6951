"""A store's predictions. New ones are rows of `recent_predictions`, and are then joined and packed in `predictions`."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from adapters.journal.rows import EARLIER, as_predictions, as_rows, row_of
from adapters.store.packing import packed_rows, unpacked_rows
from adapters.store.versions import Versions
from monitor import Predictions
from monitor.times import NEVER

_TABLES = ("predictions", "recent_predictions")
_MOST_BYTES = 400_000  # of the rows that are joined in one block


class _Run(NamedTuple):
    """A row of `recent_predictions`, with the layout of its body."""

    entry: int
    first: int
    last: int
    body: bytes
    layout: np.dtype


def _block(rows: np.ndarray, version: int) -> bytes:
    """Earlier releases did not pack theirs."""
    return rows.tobytes() if version in EARLIER else packed_rows(rows)


def _rows(block: bytes, version: int) -> np.ndarray:
    if version in EARLIER:
        return np.frombuffer(block, EARLIER[version])
    return unpacked_rows(block, lambda start: row_of(version, start))


def _joinable(runs: Iterable[_Run]) -> Iterator[list[_Run]]:
    """Those that follow each other in time, and have one layout."""
    joined, size = list[_Run](), 0
    for run in runs:
        if joined and (run.first < joined[-1].last or run.layout != joined[-1].layout or size > _MOST_BYTES):
            yield joined
            joined, size = [], 0
        joined.append(run)
        size += len(run.body)
    yield joined


class StoredPredictions:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, entry: int, predictions: Predictions) -> None:
        first = int(predictions.times[0])
        last = int(predictions.times[-1])
        body = as_rows(predictions).tobytes()
        row = entry, predictions.channel, first, last, body
        self._database.execute("INSERT INTO recent_predictions VALUES (?, ?, ?, ?, ?)", row)

    def file_recent(self) -> None:
        versions = Versions(self._database)
        recent = self._database.execute("SELECT * FROM recent_predictions ORDER BY channel, rowid")
        for channel, stored in groupby(recent, itemgetter(1)):
            runs = (
                _Run(entry, first, last, body, row_of(versions.of(entry).format, body))
                for entry, _, first, last, body in stored
            )
            for joined in _joinable(runs):
                first, last = joined[0], joined[-1]
                rows = np.frombuffer(b"".join(run.body for run in joined), last.layout)
                row = last.entry, channel, first.first, last.last, _block(rows, versions.of(last.entry).format)
                self._database.execute("INSERT INTO predictions VALUES (?, ?, ?, ?, ?)", row)
        self._database.execute("DELETE FROM recent_predictions")

    def remove(self, channel: str, since: int) -> None:
        run, versions = self._database.execute, Versions(self._database)
        self.file_recent()
        run("DELETE FROM predictions WHERE channel = ?1 AND last >= ?2 AND first >= ?2", (channel, since))
        straddling = run("SELECT rowid, entry, body FROM predictions WHERE channel = ? AND last >= ?", (channel, since))
        for row, entry, block in straddling.fetchall():
            rows = _rows(block, version := versions.of(entry).format)
            rows = rows[rows["times"] < since]
            shortened = int(rows["times"][-1]), _block(rows, version), row
            run("UPDATE predictions SET last = ?, body = ? WHERE rowid = ?", shortened)

    @property
    def span(self) -> tuple[int, int]:
        """The times of the first and the last reading."""
        spans = (self._database.execute(f"SELECT min(first), max(last) FROM {table}").fetchone() for table in _TABLES)
        times = [time for span in spans for time in span if time is not None]
        return min(times, default=0), max(times, default=0)

    def first_time(self, channel: str) -> int:
        """Of the readings that the channel judged as they came; NEVER if there is none."""
        query = "SELECT first FROM {} WHERE channel = ? ORDER BY rowid LIMIT 1"
        found = (self._database.execute(query.format(table), (channel,)).fetchone() for table in _TABLES)
        return int(next(filter(None, found), [NEVER])[0])

    def between(self, channel: str, start: int, end: int) -> Iterator[Predictions]:
        query = "SELECT entry, body FROM {} WHERE channel = ? AND last >= ? AND first < ? ORDER BY rowid"
        versions = Versions(self._database)
        filed, recent = (self._database.execute(query.format(table), (channel, start, end)) for table in _TABLES)
        runs = [_rows(block, versions.of(entry).format) for entry, block in filed]
        runs += (np.frombuffer(body, row_of(versions.of(entry).format, body)) for entry, body in recent)
        for layout, alike in groupby(runs, lambda rows: rows.dtype):
            rows = np.frombuffer(b"".join(run.tobytes() for run in alike), layout)
            if len(rows := rows[(rows["times"] >= start) & (rows["times"] < end)]):
                yield as_predictions(channel, rows)
