"""A `Monitor` bound to its store. An input, its results and their parcels are committed together or not at all."""

import json
import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from adapters.daemon.changes import aliases, relearnable
from adapters.daemon.on_call import OnCall, sink_of, told_of_problems
from adapters.daemon.past import Past
from adapters.daemon.status import alarm_json, channels_json, system_notice
from adapters.errors import InputError
from adapters.influx.lines import Lines
from adapters.journal import Entry, apply, begin, settings_entry
from adapters.site import Site
from adapters.store import database as store
from adapters.store.deliveries import Deliveries
from adapters.store.histories import Histories
from adapters.store.inputs import Inputs
from adapters.store.notes import Notes
from adapters.store.outbox import HISTORY, INFLUX, MQTT, Outbox
from adapters.store.reader import load_monitor, require_own_store
from adapters.store.readings import Reading, in_turns
from adapters.store.results import Results
from adapters.store.retention import Retention
from monitor import Action, ActionTaken, Alarm, AlarmChange, BaselineEnded, Event, Monitor, Refitted, Series, StateError
from monitor.learning.baseline import FitJob
from monitor.times import iso, to_datetime

log = logging.getLogger(__name__)

_LINES_IN_A_PARCEL = 2000
_LEAST_WORK, _WORK_TO_SNAPSHOT = 3.0, 10  # seconds that a restart may have to redo; or this many snapshots' time
SNAPSHOT_BYTES_A_READING, _MOST_WORK = 400, 300.0  # a snapshot waits until it wears the flash no more; or for so much
_UNFILED = 30_000  # readings
_STATUS_SECONDS_A_CHANNEL = 0.2  # spares the gateway's flash on a large site


class Engine:
    def __init__(self, site: Site, database: sqlite3.Connection) -> None:
        self.site, self.database, self.notes = site, database, Notes(database)
        self._results, self._outbox = Results(database), Outbox(database)
        self._since_snapshot = self._unfiled = 0  # readings
        self.retention = Retention(database, site.store.max_size_mb * 1e6)
        self._work, self._snapshot_cost, self._status_due = 0.0, 0.0, 0.0
        self.unstated = True  # the store's status is behind the monitor's
        self.is_seeding = False  # nobody is called for the past
        self._on_call = OnCall(site.notify, self.notes, self._send)
        self.reload()

    def _loaded(self) -> Monitor:
        """An earlier release's store is migrated here, in one transaction."""
        started, self._inputs = time.monotonic(), Inputs(self.database)
        with store.transaction(self.database):
            had_archive = store.migrate(self.database, write=True) >= store.ARCHIVE_SINCE
            store.file_recent(self.database)
            monitor = load_monitor(self.database, self.site.site.state_dir)
            self._work = time.monotonic() - started
            if monitor and not had_archive:
                self._inputs.fill_archive(monitor)
            self._inputs.upgrade(monitor, time.time_ns())
            if monitor:
                return monitor
            first = settings_entry(time.time_ns(), self.site.settings)
            self._inputs.append(first, [])
        return begin(first)

    def reload(self) -> None:
        """After a failed commit the monitor is ahead of the store."""
        self.monitor = self._loaded()
        self.past = Past(self.database, self.monitor)

    def adopt_settings(self, discard: Iterable[str], rename: bool) -> None:
        old, new = self.monitor.settings, self.site.settings
        if not rename:
            require_own_store(old, self.site)
        if unknown := set(discard) - set(old.watched):
            raise InputError(f'--discard: the store has no channel or group "{min(unknown)}"')
        if old != new or discard:
            try:
                with self.transaction():
                    discard = {*discard, *relearnable(self.monitor, self.site, self.past.archive)}
                    for name, alias in aliases(self.past.archive.kept(), old, self.site).items():
                        self.past.archive.rename(alias, name) if alias else self.past.archive.forget(name)
                    self.record(settings_entry(time.time_ns(), new, discard))
                    self.past.revisions.forget(new.parts)
            except StateError as error:
                raise InputError(f"{error}. Undo the change, or run once with --discard and that name") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with store.transaction(self.database):
            yield
            if self.unstated and time.monotonic() >= self._status_due:
                self._state_status()

    def _state_status(self) -> None:
        self.notes.state("status", channels_json(self.monitor))
        self.unstated = False
        self._status_due = time.monotonic() + _STATUS_SECONDS_A_CHANNEL * len(self.monitor.settings.channels)

    def record(self, entry: Entry, readings: list[Reading] | None = None) -> list[Event]:
        """Inside a transaction."""
        events, new = [], 0
        for turn in in_turns(readings or []):
            number, stored = self._inputs.append(entry, turn)
            events += self._apply(number, stored)
            new += sum(map(len, stored.readings.values()))
        if readings:
            self.notes.count({"readings": new, "duplicates": len(readings) - new})
        self._since_snapshot, self._unfiled = self._since_snapshot + new, self._unfiled + new
        return events

    def _apply(self, number: int, entry: Entry) -> list[Event]:
        started = time.monotonic()
        events = apply(self.monitor, entry)
        self._work += time.monotonic() - started
        if entry.kind == "settings":
            self.past.adopt()
        self.past.take(number, events, entry.clock)
        is_past = self.is_seeding or entry.kind == "revision"
        self.publish([own for own in events if isinstance(own, AlarmChange)], self.is_seeding)
        self.publish([own for own in events if not isinstance(own, AlarmChange)], is_past)
        self._results.add(number, events)
        for event in events:
            if isinstance(event, AlarmChange | ActionTaken | BaselineEnded | Refitted):
                self._status_due = 0.0
                if not self.is_seeding:
                    self.announce(event, entry.clock)
        self.unstated = self.unstated or bool(events)
        if entry.kind in ("settings", "revision"):
            self._status_due, self.unstated = 0.0, True
        return events

    @property
    def last_entry(self) -> int:
        return self._inputs.last

    def publish(self, events: Sequence[Event], is_past: bool) -> None:
        """To InfluxDB."""
        if self.site.influx and events:
            lines = Lines(self.site.site.name, transitions=self._results.transitions).of(events)
            while parcel := list(islice(lines, _LINES_IN_A_PARCEL)):
                self._outbox.add(HISTORY if is_past else INFLUX, self.last_entry, "\n".join(parcel), len(parcel))

    def keep_spare(self, signals: Mapping[str, Series]) -> None:
        """Inside a transaction. Readings of signals that no channel uses."""
        self.past.add_spare(signals)
        self._unfiled += sum(map(len, signals.values()))

    def file(self, signals: Mapping[str, Series], now: int) -> None:
        """Inside a transaction. Readings from files, which the past is judged again with."""
        used, past, new, old = set(self.monitor.settings.signal_names), self.past, [], []
        self.keep_spare({name: past.archive.unknown(name, own) for name, own in signals.items() if name not in used})
        for name in signals.keys() & used:
            unknown = past.archive.unknown(name, signals[name])
            too_old, judgeable = unknown.split(past.floor_of(name))
            self.notes.count({"duplicates": len(signals[name]) - len(unknown)})
            past.archive.add(name, too_old)
            past.count_unjudged(name, too_old, now)
            past.add(name, judgeable)
            old += [(name, *own) for own in too_old.pairs()]
            new += [(name, *own) for own in judgeable.pairs()]
        for entry, readings in ((Entry("filed", now), new), (Entry("history", now), old)):
            if readings:
                self.record(entry, readings)

    def announce(self, event: AlarmChange | ActionTaken | BaselineEnded | Refitted, now: int) -> None:
        if isinstance(event, ActionTaken | Refitted):
            log.info("%s", event.message)
        elif isinstance(event, BaselineEnded):
            log.info("%s: %s", event.channel, event.problem or "the baseline is fitted, and the channel is watched")
        else:
            log.log(logging.WARNING if event.calls else logging.INFO, "%s: %s", event.change, event.alarm.message)
            notice = self._notice(event.alarm, event)
            if self.site.mqtt:
                self._send(MQTT, json.dumps(notice))
            self._on_call.tell(event, notice, now)

    def _notice(self, alarm: Alarm, change: AlarmChange | None = None) -> dict[str, Any]:
        local = to_datetime(change.time if change else alarm.raised).astimezone(self.site.site.zone)
        beside = {"value": self.monitor.last_value(alarm.channel), "local_time": f"{local.day} {local:%B %Y %H:%M %Z}"}
        return alarm_json(alarm, self.site.site.name, change) | beside

    def _send(self, sink: str, body: str) -> None:
        self._outbox.add(sink, self._inputs.last, body)

    def remind(self, now: int) -> None:
        standing = self.monitor.alarms() if self.site.notify else []
        with store.transaction(self.database):
            self._on_call.remind(standing, self._notice, now)

    def warn(self, warnings: dict[str, str]) -> None:
        """Of what voids a promise, and is no fault of the daemon's. `status` shows them, and people hear each once."""
        if warnings != (known := self.notes.fact("warnings") or {}):
            with store.transaction(self.database):
                self.notes.state("warnings", warnings)
                for text in (text for name, text in warnings.items() if known.get(name) != text):
                    log.warning("%s", text)
                    for people in told_of_problems(self.site.notify):
                        self._send(sink_of(people), system_notice(self.site.site.name, text))

    def warnings(self, now: int) -> dict[str, str]:
        """The store's own."""
        return self.retention.warnings | self.past.warnings(now)

    def decide(self, action: Action, now: int) -> tuple[bool, str]:
        """Inside a transaction. Whether it was taken, and the reply."""
        self.record(Entry("tick", now))
        try:
            self.monitor.check(action)
        except ValueError as error:
            return False, str(error)
        signal = self.monitor.settings.signal_of(action)
        if action.kind == "replace" and not len(self.past.archive.between(signal, action.first, action.due)):
            return False, f'the store has no measured reading of "{signal}" at {iso(action.first)}'
        events = self.record(Entry("action", now, action.model_dump(mode="json")))
        told = [event.message for event in events if isinstance(event, ActionTaken)]
        return True, "\n".join(told) or "Recorded. It takes effect with the next readings."

    def answer_requests(self) -> bool:
        """All of people's decisions, and one delivery of `seed`'s. Says whether there may be another."""
        for request, text in self.notes.open_requests():
            with self.transaction():
                self.notes.reply(request, *self.decide(Action.model_validate_json(text), time.time_ns()))
        if not (deliveries := Deliveries(self.database)).any:
            return False
        with self.transaction():
            self.file(deliveries.take(), time.time_ns())
        return True

    def next_fit(self) -> FitJob | None:
        """A first baseline is left to the revision that its channel waits for, which has more of its readings."""
        if not (jobs := self.monitor.jobs):
            return None
        outdated = {name for wanted in self.past.wanted().values() for name in wanted.names}
        if not (job := next((own for name, own in jobs.items() if own.since or name not in outdated), None)):
            return None
        return replace(job, history=Histories(self.database).whole(job.settings.name, job.history))

    @property
    def _is_snapshot_due(self) -> bool:
        if self._work <= max(_LEAST_WORK, _WORK_TO_SNAPSHOT * self._snapshot_cost):
            return False
        is_cheap = self._since_snapshot * SNAPSHOT_BYTES_A_READING >= (self.notes.fact("snapshot size") or 0)
        return is_cheap or self._work > _MOST_WORK

    def tidy(self) -> None:
        """Whatever is due of the status, a snapshot, the filing of recent rows and the pruning of old history."""
        if self._is_snapshot_due:
            self.snapshot()
        if self._unfiled > _UNFILED:
            with store.transaction(self.database):
                store.file_recent(self.database)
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
        self._work, self._snapshot_cost = 0.0, time.monotonic() - started
        self._since_snapshot = self._unfiled = 0


@contextmanager
def open_engine(site: Site, discard: Iterable[str] = (), rename: bool = False, adopt: bool = True) -> Iterator[Engine]:
    """As the store's one writer. It is left with a snapshot, so that an upgrade has nothing to redo."""
    folder = site.site.state_dir
    with store.lock(folder):
        store.create(folder)
        with closing(store.connect(folder, write=True, thorough=True)) as database:
            engine = Engine(site, database)
            if adopt:
                engine.adopt_settings(discard, rename)
            yield engine
            engine.snapshot()
