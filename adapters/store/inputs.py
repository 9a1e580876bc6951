"""The journal and the snapshots in a store. A `Monitor` is its latest snapshot and the entries since."""

import json
from collections.abc import Iterator
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from adapters.journal.entries import WITH_READINGS, Entry, apply, begin
from adapters.store.archive import Archive
from adapters.store.histories import LATEST, Histories
from adapters.store.notes import Notes
from adapters.store.packing import packed, unpacked
from adapters.store.predictions import StoredPredictions
from adapters.store.readings import Reading, Readings
from adapters.store.results import Results
from adapters.store.revisions import Revisions
from adapters.store.versions import Versions
from monitor import Monitor
from monitor.intake.sequencer import EARLIEST
from monitor.monitor import METHOD
from monitor.saved.schema import VERSION

_LARGE = ("install", "revision")  # the kinds of entry whose bodies are packed


def _stored_body(entry: Entry) -> bytes | str | None:
    if entry.body is None:
        return None
    return packed(entry.body) if entry.kind in _LARGE else json.dumps(entry.body)


def _body(stored: bytes | str | None) -> Any:
    return unpacked(stored) if isinstance(stored, bytes) else json.loads(stored or "null")


class Inputs:
    def __init__(self, database: Connection) -> None:
        self._database = database
        self._readings = Readings(database)
        self._histories = Histories(database)

    @property
    def last(self) -> int:
        return Notes(self._database).last_entry

    def append(self, entry: Entry, readings: list[Reading]) -> tuple[int, Entry]:
        """The entry's number, and the entry with those of `readings` that are no duplicates."""
        row = entry.kind, entry.clock, _stored_body(entry)
        added = self._database.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?)", row)
        number = added.lastrowid or 0
        return number, replace(entry, readings=self._readings.add(number, entry.clock, readings)) if readings else entry

    def entries(self, snapshot: int) -> Iterator[Entry]:
        """The journal, from the snapshot taken after that entry on; with 0, from the beginning."""
        versions = Versions(self._database)
        if snapshot:
            yield Entry("state", 0, self._parts(snapshot), {}, *versions.of(snapshot))
        for number, kind, clock, stored in self._database.execute("SELECT * FROM journal WHERE entry > ?", (snapshot,)):
            readings = self._readings.of(number) if kind in WITH_READINGS else {}
            body = self._parts(number) if kind == "state" else _body(stored)
            yield Entry(kind, clock, body, readings, *versions.of(number))

    def whole(self) -> Iterator[Entry]:
        """All that is left of the journal, with the histories put back into its states."""
        horizon = Notes(self._database).fact("horizon") or 0
        marks = self._database.execute("SELECT entry FROM journal WHERE kind = 'state' AND entry > ?", (horizon,))
        states = iter([*([horizon] if horizon else []), *(number for (number,) in marks)])
        for entry in self.entries(horizon):
            if entry.kind == "state" and self._histories.has(snapshot := next(states)):
                monitor = begin(entry)
                self._histories.give_back(monitor.histories, snapshot)
                yield replace(entry, body=monitor.save_in_parts(), format=VERSION)
            else:
                yield entry

    def _parts(self, snapshot: int) -> Iterator[Any]:
        for (body,) in self._database.execute("SELECT body FROM snapshots WHERE entry = ? ORDER BY part", (snapshot,)):
            yield unpacked(body)

    @property
    def latest_snapshot(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(entry), 0) FROM snapshots").fetchone()[0])

    def load(self) -> Monitor | None:
        """The events of the entries since the snapshot are dropped, since they were committed with them.

        If another method judged those entries, what was committed then holds, and not what this one makes of them.
        """
        snapshot, results = self.latest_snapshot, Results(self._database)
        entries = self.entries(snapshot)
        if not (first := next(entries, None)):
            return None
        monitor, methods = begin(first), set()
        standing = monitor.alarms()
        if not Versions(self._database).is_current:  # it may have to be refitted on the way
            self._histories.give_back(monitor.histories, LATEST)
        for entry in entries:
            apply(monitor, entry)
            methods.add(entry.method)
        if methods - {METHOD}:
            told = [*standing, *(change.alarm for change in results.changes(after=snapshot))]
            monitor.reinstate(list({alarm.id: alarm for alarm in told}.values()), results.ledger(after=snapshot))
        return monitor

    def upgrade(self, monitor: Monitor | None, clock: int) -> None:
        """Go on in today's method and format. A snapshot marks the change, so no tail spans it."""
        versions = Versions(self._database)
        if not versions.is_current:
            versions.begin_current(self.last + 1)
            if monitor:
                self.append(Entry("state", clock), [])
                self.snapshot(monitor, kept=True)

    def fill_archive(self, monitor: Monitor) -> None:
        """Give a store that had no archive one, from its journal's readings, and remember its ledger's decisions."""
        archive, is_pruned = Archive(self._database), bool(Notes(self._database).fact("horizon"))
        for name, readings in self._readings.packed():
            archive.add(name, readings.split(EARLIEST)[1])
            archive.file_recent()
        for name, kept in archive.kept().items() if is_pruned else ():
            archive.lacks_before(name, kept.first)
        taken = dict.fromkeys(entry.action for entry in Results(self._database).ledger())
        monitor.remember(
            action for action in taken if action.changes_a_model and action not in monitor.settings.all_actions
        )

    def snapshot(self, monitor: Monitor, kept: bool) -> None:
        """Save the monitor. A snapshot that is `kept` outlives the next, so that old history can be cut off there."""
        number = self.last
        if self.latest_snapshot < number:
            self._database.execute("DELETE FROM snapshots WHERE NOT kept")
            self._histories.take_over(monitor, number)
            rows = ((number, index, packed(part)) for index, part in enumerate(monitor.save_in_parts()))
            self._database.executemany("INSERT INTO snapshots VALUES (?, ?, 0, ?)", rows)
            Revisions(self._database).note_snapshot(number, monitor.latest)
            size = self._database.execute(
                "SELECT sum(length(body)) FROM snapshots WHERE entry = ?", (number,)
            ).fetchone()
            Notes(self._database).state("snapshot size", size[0])
        self.file_recent()
        if kept:
            self._database.execute("UPDATE snapshots SET kept = 1 WHERE entry = ?", (number,))
            self._histories.keep(number)

    def file_recent(self) -> None:
        """Move the rows that came one by one to the tables that are packed and indexed."""
        self._readings.pack_older()
        StoredPredictions(self._database).file_recent()
        Archive(self._database).file_recent()
