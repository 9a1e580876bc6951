"""A `Monitor` bound to its store. An input, its results and their parcels are committed together or not at all."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from adapters.daemon.outlet import Outlet
from adapters.daemon.past import Past
from adapters.daemon.snapshots import SnapshotSchedule
from adapters.daemon.standing import StoredStatus, state_learned, state_settings, unstated
from adapters.daemon.status import channels_json
from adapters.journal.entries import Entry, apply, begin, settings_entry
from adapters.site import Site
from adapters.site.swaps import diverted
from adapters.store import database as store
from adapters.store.inputs import Inputs
from adapters.store.notes import Notes
from adapters.store.reader import load_monitor
from adapters.store.readings import Reading, in_turns
from adapters.store.results import Results
from adapters.store.retention import Retention
from adapters.store.schema import ARCHIVE_SINCE, migrate
from monitor import ActionTaken, AlarmChange, BaselineEnded, Event, Monitor, Refitted, Series
from monitor.times import NEVER

_UNFILED = 30_000  # readings
_STATUS_SECONDS_A_CHANNEL = 0.2  # spares the gateway's flash on a large site


class Engine:
    def __init__(self, site: Site, database: sqlite3.Connection) -> None:
        self.site, self.database, self.notes = site, database, Notes(database)
        self.retention = Retention(database, site.store.max_size_mb * 1e6)
        self._results, self._pace = Results(database), SnapshotSchedule()
        self._unfiled, self._status_due = 0, 0.0
        self.unstated = True  # the store's status is behind the monitor's
        self.is_seeding = False  # nobody is called for the past
        self.reload()

    def _loaded(self) -> Monitor:
        """An earlier release's store is migrated here, in one transaction."""
        started, self._inputs = time.monotonic(), Inputs(self.database)
        with store.transaction(self.database):
            had_archive = migrate(self.database, write=True) >= ARCHIVE_SINCE
            self._inputs.file_recent()
            monitor = load_monitor(self.database, self.site.site.state_dir)
            self._pace.work = time.monotonic() - started
            if monitor and not had_archive:
                self._inputs.fill_archive(monitor)
            self._inputs.upgrade(monitor, time.time_ns())
            if monitor:
                return monitor
            first = settings_entry(time.time_ns(), self.site.settings)
            self._inputs.append(first, [])
        return begin(first)

    def reload(self) -> None:
        """Load the monitor from the store again, since after a failed commit it is ahead of the store."""
        self.monitor = self._loaded()
        self.past = Past(self.database, self.monitor)
        self.outlet = Outlet(self.site, self.database, self.monitor)
        self._relearned = unstated(self.notes, self.monitor)  # the models that the store's status is behind
        self._has_new_settings = not StoredStatus.is_in(self.database)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with store.transaction(self.database):
            yield
            if self.unstated and time.monotonic() >= self._status_due:
                self._state_status()

    def _state_status(self) -> None:
        self.notes.state("status", channels_json(self.monitor))
        if self._has_new_settings:
            state_settings(self.notes, self.monitor.settings)
        for name in self._relearned & self.monitor.histories.keys():
            state_learned(self.notes, self.monitor, name)
        self.unstated, self._has_new_settings, self._relearned = False, False, set()
        self._status_due = time.monotonic() + _STATUS_SECONDS_A_CHANNEL * len(self.monitor.settings.channels)

    def record(self, entry: Entry, readings: list[Reading] | None = None) -> list[Event]:
        """Journal an input, apply it to the monitor, and store its results. Call it inside a transaction."""
        events, new = [], 0
        for turn in in_turns(readings or []):
            number, stored = self._inputs.append(entry, turn)
            events += self._apply(number, stored)
            new += sum(map(len, stored.readings.values()))
        if readings:
            self.notes.count({"readings": new, "duplicates": len(readings) - new})
        self._pace.readings += new
        self._unfiled += new
        return events

    def _apply(self, number: int, entry: Entry) -> list[Event]:
        started = time.monotonic()
        events = apply(self.monitor, entry)
        self._pace.work += time.monotonic() - started
        if entry.kind == "settings":
            self.past.adopt()
        self.past.take(events, entry.clock, is_seeded=entry.kind == "history")
        is_past = self.is_seeding or entry.kind == "revision"
        self.outlet.publish([event for event in events if isinstance(event, AlarmChange)], self.is_seeding)
        self.outlet.publish([event for event in events if not isinstance(event, AlarmChange)], is_past)
        self._results.add(number, events)
        for event in events:
            if isinstance(event, AlarmChange | ActionTaken | BaselineEnded | Refitted):
                self._status_due = 0.0
                if not self.is_seeding:
                    self.outlet.announce(event, entry.clock)
        self.unstated = self.unstated or bool(events)
        if entry.kind in ("settings", "revision"):
            self._status_due, self.unstated = 0.0, True
            self._has_new_settings |= entry.kind == "settings"
            self._relearned |= (
                {*self.monitor.histories} if entry.kind == "settings" else self._models_in(entry.body["names"])
            )
        if entry.kind == "install":
            self._status_due, self.unstated = 0.0, True
            self._relearned.add(entry.body["channel"])
        return events

    def _models_in(self, names: list[str]) -> set[str]:
        groups = (group for group in self.monitor.settings.groups if group.name in names)
        return {*names, *(group.apart(member) for group in groups for member in group.channels)}

    @property
    def last_entry(self) -> int:
        return self._inputs.last

    def keep_spare(self, signals: Mapping[str, Series]) -> None:
        """Archive readings of signals that no channel uses, or judge them if a swap has given them to one.

        Call it inside a transaction.
        """
        taken, rest = diverted(self.monitor.swaps if signals else (), signals)
        self.past.add_spare(rest)
        self._unfiled += sum(map(len, rest.values()))
        self._take_swapped(taken)

    def catch_up_on_swaps(self) -> None:
        """Judge the readings that came under a swap's new name before the swap. Call it inside a transaction."""
        archive, swaps = self.past.archive, self.monitor.swaps
        kept = {swap.source: archive.between(swap.source, -NEVER, NEVER) for swap in swaps if swap.source}
        self._take_swapped({name: archive.unknown(name, series) for name, series in diverted(swaps, kept)[0].items()})

    def _take_swapped(self, signals: Mapping[str, Series]) -> None:
        if rows := [(name, *row) for name, series in signals.items() for row in series.pairs()]:
            self.record(Entry("readings", self.monitor.clock or time.time_ns()), rows)

    def warnings(self, now: int) -> dict[str, str]:
        """The store's own."""
        return self.retention.warnings | self.past.warnings(now)

    def tidy(self) -> None:
        """Whatever is due of the status, a snapshot, the filing of recent rows and the pruning of old history."""
        if self._pace.is_due(self.notes):
            self.snapshot()
        if self._unfiled > _UNFILED:
            with store.transaction(self.database):
                self._inputs.file_recent()
            self._unfiled = 0
        if self.retention.is_due:
            with self.transaction():
                self.retention.step(self.monitor)
        if self.unstated and time.monotonic() >= self._status_due:
            with store.transaction(self.database):
                self._state_status()

    def snapshot(self) -> None:
        started = time.monotonic()
        with store.transaction(self.database):
            self._inputs.snapshot(self.monitor, kept=False)
            self._state_status()
        self._pace, self._unfiled = SnapshotSchedule(cost=time.monotonic() - started), 0
