"""The daemon's loop: readings from the broker and from files; then the clock, fits, revisions and requests."""

import logging
import sqlite3
import time
from collections.abc import Sequence
from threading import Event
from typing import TYPE_CHECKING

from adapters.daemon import host
from adapters.daemon.broker import Broker
from adapters.daemon.couriers import Courier, influx_sink, notify_sink
from adapters.daemon.engine import Engine
from adapters.daemon.fits import Fitter
from adapters.daemon.heartbeat import Heartbeat
from adapters.daemon.on_call import sink_of, told_of_problems
from adapters.daemon.problems import Problems
from adapters.daemon.requests import answer_requests
from adapters.daemon.reviser import Reviser
from adapters.daemon.status import system_notice
from adapters.influx.lines import Lines
from adapters.journal.entries import Entry
from adapters.store.database import ROOM
from adapters.store.outbox import HISTORY, INFLUX
from monitor import AlarmChange, BaselineEnded
from monitor.times import SECOND

if TYPE_CHECKING:
    from adapters.daemon.folder import Folder

log = logging.getLogger(__name__)

_POLL, _SHORTEST_TICK, _LONGEST_TICK, _HEARTBEAT, _REMINDING = 0.1, 0.25, 30.0, 30.0, 2.0  # seconds
_MOST_QUEUED = 30_000  # readings behind fits, past which further ones are left where they are
_CLOCK_JUMP = 60 * SECOND
_STORE_RETRY, _FAREWELL = 5.0, 5.0
_COUNTERS = ("messages", "readings", "duplicates", "garbage", "unused", "retained", "points_refused", "points_dropped")


class Daemon:
    def __init__(self, engine: Engine, stop: Event) -> None:
        site = engine.site
        self._engine = engine
        self._stop = stop
        self._problems = Problems()
        self._lines = Lines(site.site.name)
        sinks = [notify_sink(people, site.site, self._problems) for people in site.notify]
        sinks += [influx_sink(site.influx, name) for name in (INFLUX, HISTORY)] if site.influx else []
        self._couriers = [Courier(sink, site.site.state_dir, self._problems) for sink in sinks]
        self._heartbeat = site.heartbeat and Heartbeat(site.heartbeat, self._problems)
        self._broker = site.mqtt and Broker(engine, site.mqtt, self._problems)
        self._clock_offset: int | None = None
        self._ticked = self._looked = self._beat_at = self._reminded = 0.0
        self._stated_problems: dict[str, str] | None = None
        self._begin_work()

    def _begin_work(self) -> None:
        """On the monitor as it has been loaded."""
        self._fitter, self._reviser = Fitter(self._engine), Reviser(self._engine)
        self._folder: Folder | None = None
        if watch := self._engine.site.watch:
            from adapters.daemon import folder

            self._folder = folder.Folder(self._engine, watch, self._problems)

    def run(self) -> None:
        host.keep_the_heap_compact()
        for courier in self._couriers:
            courier.start()
        host.tell_systemd("READY=1")
        log.info("watching %s: %d channel(s)", self._engine.site.site.name, len(self._engine.monitor.settings.channels))
        while not self._stop.is_set():
            try:
                self._step()
            except sqlite3.OperationalError as error:
                self._wait_for_the_disk(error)
        host.tell_systemd("STOPPING=1")
        if self._broker and self._broker.inbox.messages:
            self._broker.commit(self._now(), self._tick)
        for courier in self._couriers:
            courier.stop()
        if self._broker:
            self._broker.leave("stopped")
        deadline = time.monotonic() + _FAREWELL
        for courier in self._couriers:
            courier.join(max(deadline - time.monotonic(), 0))

    def _step(self) -> None:
        engine, broker = self._engine, self._broker
        is_behind = self._fitter.is_busy and engine.monitor.queued > _MOST_QUEUED
        if not broker:
            self._stop.wait(_POLL)
        elif broker.receive(_POLL, is_behind):
            broker.commit(self._now(), self._tick)
        now, moment = self._now(), time.monotonic()
        answer_requests(engine)
        if moment - self._looked < _POLL:
            return
        self._looked = moment
        if self._folder and not is_behind:
            self._folder.step(now)
        if not broker or (not broker.inbox.messages and moment - self._ticked >= broker.inbox.hold):
            self._tick(now)
        self._note(self._fitter.step(now))
        self._fitter.drop(self._reviser.step())
        if moment - self._reminded >= _REMINDING:
            self._reminded = moment
            engine.outlet.remind(now)
            engine.outlet.warn((broker.warnings(now) if broker else {}) | engine.warnings(now))
        if broker:
            broker.step(now)
        engine.tidy()
        if (standing := self._problems.standing) != self._stated_problems:
            engine.notes.state("problems", standing)
            self._stated_problems, self._beat_at = standing, 0.0
        if self._heartbeat:
            self._heartbeat.step(self._is_listening)
        self._show_life()

    @property
    def _is_listening(self) -> bool:
        return not self._broker or self._broker.is_ready

    def _tick(self, now: int) -> None:
        waited = time.monotonic() - self._ticked
        if waited >= _LONGEST_TICK or (waited >= _SHORTEST_TICK and now >= self._engine.monitor.next_due):
            self._ticked = time.monotonic()
            self._record(Entry("tick", now))

    def _now(self) -> int:
        """After a start, or a jump of the clock, the time since the last reading says nothing about the sensors."""
        now = time.time_ns()
        offset, before = now - time.monotonic_ns(), self._clock_offset
        if before is None or abs(offset - before) > _CLOCK_JUMP:
            self._record(Entry("resume", now))
        self._clock_offset = offset
        return now

    def _record(self, entry: Entry) -> None:
        with self._engine.transaction():
            self._note(self._engine.record(entry))

    def _note(self, events: Sequence[object]) -> None:
        """News is shown to InfluxDB at once."""
        if any(isinstance(event, AlarmChange | BaselineEnded) for event in events):
            self._beat_at = 0.0

    def _show_life(self, storing: bool = True) -> None:
        site, problems = self._engine.site.site.name, self._problems
        for text in problems.to_tell():
            sinks = {sink_of(people) for people in told_of_problems(self._engine.site.notify)}
            for courier in (courier for courier in self._couriers if courier.name in sinks):
                courier.passing.append(system_notice(site, text))
        if time.monotonic() < self._beat_at:
            return
        self._beat_at = time.monotonic() + _HEARTBEAT
        host.return_free_memory()
        host.tell_systemd(f"WATCHDOG=1\nSTATUS={' '.join(next(iter(problems.standing.values()), 'watching').split())}")
        for courier in (courier for courier in self._couriers if courier.name == INFLUX):
            now, counters = time.time_ns(), self._engine.notes.counters()
            fields = {name: counters.get(name, 0) for name in _COUNTERS} | {
                "connected": int(self._is_listening and storing),
                "problems": len(problems.standing),
            }
            states = [self._lines.state(status, now) for status in self._engine.monitor.status()]
            courier.passing.append("\n".join([self._lines.heartbeat(fields, now), *states]))

    def _wait_for_the_disk(self, error: sqlite3.OperationalError) -> None:
        """Leave the broker, which keeps what was not acknowledged, and come back when the store can be written."""
        question = "does another program hold it" if "locked" in str(error) else "is the disk full"
        cause = f"the store cannot be written ({error}); {question}? No message is acknowledged or judged"
        self._problems.note("store", cause, urgent=True)
        if self._broker:
            self._broker.leave("cannot store")
        self._beat_at, self._clock_offset = 0.0, None
        while True:
            self._show_life(storing=False)
            if self._stop.wait(_STORE_RETRY):
                raise OSError(cause)
            try:
                self._engine.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                self._engine.notes.state("room", "0" * ROOM)
                self._engine.notes.state("room", "")
                self._engine.reload()
            except sqlite3.OperationalError:
                continue
            self._problems.note("store", None)
            self._begin_work()
            if self._broker:
                self._broker.connect()
            return
