"""The daemon's loop: receive, commit, acknowledge; then the clock, fits, operators' requests and the heartbeat."""

import logging
import sqlite3
import time
from concurrent.futures import Future
from functools import partial
from threading import Event, Thread

from adapters.daemon import host
from adapters.daemon.announcer import Announcer
from adapters.daemon.couriers import Courier, influx_sink, notify_sink
from adapters.daemon.engine import Engine
from adapters.daemon.heartbeat import Heartbeat
from adapters.daemon.intake import Intake
from adapters.daemon.on_call import sink_of, told_of_problems
from adapters.daemon.problems import Problems
from adapters.daemon.status import system_notice
from adapters.influx.lines import Lines
from adapters.journal import Entry, install_entry
from adapters.mqtt.client import Connection, Link, Message
from adapters.mqtt.inbox import Inbox
from adapters.mqtt.payloads import Decoder
from adapters.site import MqttSection
from adapters.store.outbox import HISTORY, INFLUX, Outbox
from monitor import AlarmChange, BaselineEnded
from monitor.learning.baseline import FitJob
from monitor.learning.fitted import BaselineError, Fitted
from monitor.times import DAY, SECOND, spoken

log = logging.getLogger(__name__)

_POLL, _SHORTEST_TICK, _LONGEST_TICK, _HEARTBEAT = 0.1, 0.25, 30.0, 30.0  # seconds
_REMINDING, _LOSS_SHOWN = 2.0, 7 * DAY
_MOST_QUEUED, _THROTTLED = 30_000, 20.0  # readings, and seconds
_CLOCK_JUMP = 60 * SECOND
_STORE_RETRY, _FAREWELL = 5.0, 5.0
_ROOM = 2**21  # bytes that must fit on the disk before intake starts again
_COUNTERS = ("messages", "readings", "duplicates", "garbage", "unused", "retained", "points_refused", "points_dropped")


class Daemon:
    def __init__(self, engine: Engine, mqtt: MqttSection, stop: Event) -> None:
        site = engine.site
        self._engine, self._stop, self._problems, self._lines = engine, stop, Problems(), Lines(site.site.name)
        sinks = [notify_sink(own, site.site.name) for own in site.notify]
        sinks += [influx_sink(site.influx, name) for name in (INFLUX, HISTORY)] if site.influx else []
        self._couriers = [Courier(sink, site.site.state_dir, self._problems) for sink in sinks]
        self._announcer = Announcer(site.site.name, Outbox(engine.database))
        decoder = Decoder(site.settings.signal_names, mqtt.map, site.site.zone)
        commands = self._announcer.commands if mqtt.commands else None
        self._intake = Intake(engine, decoder, mqtt.topics, self._announcer.topics, commands)
        mqtt = mqtt.model_copy(update={"topics": (*mqtt.topics, commands)}) if commands else mqtt
        self._heartbeat = site.heartbeat and Heartbeat(site.heartbeat, self._problems)
        self._greeted: Connection | None = None
        self._connect = partial(Link, mqtt, site.site.name, self._announcer.will)
        self._link = self._connect()
        self._inbox = Inbox(self._link.connection, len(site.channel), commands)
        self._fit: tuple[str, Future[Fitted | BaselineError]] | None = None
        self._clock_offset: int | None = None
        self._ticked = self._looked = self._polled = self._beat_at = self._reminded = 0.0
        self._stated_problems: dict[str, str] | None = None

    def run(self) -> None:
        host.keep_the_heap_compact()
        for courier in self._couriers:
            courier.start()
        host.tell_systemd("READY=1")
        log.info("watching %s: %d channel(s)", self._engine.site.site.name, len(self._engine.site.channel))
        while not self._stop.is_set():
            try:
                self._step()
            except sqlite3.OperationalError as error:
                self._wait_for_the_disk(error)
        host.tell_systemd("STOPPING=1")
        if self._inbox.messages:
            self._commit(self._now())
        for courier in self._couriers:
            courier.stop()
        self._announcer.leave(self._link.connection, "stopped")
        deadline = time.monotonic() + _FAREWELL
        for courier in self._couriers:
            courier.join(max(deadline - time.monotonic(), 0))

    def _step(self) -> None:
        self._inbox.add(self._receive(), self._link.connection)
        now, moment = self._now(), time.monotonic()
        if self._link.connection.ready and self._link.connection is not self._greeted:
            self._note_session(now)
        if self._inbox.is_due(self._link.connection):
            self._commit(now)
        if moment - self._looked < _POLL:
            return
        self._looked = moment
        if not self._inbox.messages and moment - self._ticked >= self._inbox.hold:
            self._tick(now)
        self._run_fits(now)
        self._engine.answer_requests()
        if moment - self._reminded >= _REMINDING:
            self._reminded = moment
            self._engine.remind(now)
            self._warn(now)
        self._announcer.step(self._link.connection)
        self._problems.note("alarm topic", self._announcer.fault)
        self._engine.tidy()
        self._problems.note("broker", self._link.fault)
        if (standing := self._problems.standing) != self._stated_problems:
            self._engine.notes.state("problems", standing)
            self._stated_problems, self._beat_at = standing, 0.0
        if self._heartbeat:
            self._heartbeat.step(self._link.connection.ready)
        self._show_life()

    def _commit(self, now: int) -> None:
        """The messages and the tick share one commit."""
        connection, messages = self._inbox.take()
        with self._engine.transaction():
            replies = self._intake.take(messages, now)
            self._tick(now)
        connection.acknowledge(messages)
        self._announcer.reply(connection, replies)

    def _tick(self, now: int) -> None:
        waited = time.monotonic() - self._ticked
        if waited >= _LONGEST_TICK or (waited >= _SHORTEST_TICK and now >= self._engine.monitor.next_due):
            self._ticked = time.monotonic()
            self._record(Entry("tick", now))

    def _note_session(self, now: int) -> None:
        """The store has the name under which a session was opened, so a loss is known after a restart too."""
        notes, connection = self._engine.notes, self._link.connection
        if not connection.had_session and notes.fact("session") == self._link.client_id:
            notes.state("session lost", now)
        notes.state("session", self._link.client_id)
        self._greeted = connection

    def _warn(self, now: int) -> None:
        engine, connection = self._engine, self._link.connection
        if not connection.ready:
            return
        warnings = connection.shortfalls | ({"size": fault} if (fault := engine.retention.fault) else {})
        if (lost := engine.notes.fact("session lost")) and abs(now - lost) < _LOSS_SHOWN:
            warnings["session"] = (
                f"on {spoken(lost)} the broker had lost the daemon's session, and any readings that it held"
            )
        engine.warn(warnings)

    def _receive(self) -> list[Message]:
        """A backlog that would pile up behind fits stays with the broker, but for what keeps the connection alive."""
        if self._fit and time.monotonic() < self._polled + _THROTTLED and self._engine.monitor.queued > _MOST_QUEUED:
            time.sleep(_POLL)
            return []
        self._polled = time.monotonic()
        return self._link.poll(_POLL)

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
            events = self._engine.record(entry)
        if any(isinstance(event, AlarmChange | BaselineEnded) for event in events):
            self._beat_at = 0.0

    def _run_fits(self, now: int) -> None:
        """One at a time, on another thread. Only that channel's readings wait for it."""
        if self._fit and self._fit[1].done():
            (channel, result), self._fit = self._fit, None
            self._record(install_entry(now, channel, result.result()))
        if not self._fit and (job := self._engine.next_fit()):
            self._fit = job.settings.name, Future()
            host.return_free_memory()
            Thread(target=_fit, args=(job, self._fit[1]), daemon=True).start()

    def _show_life(self, storing: bool = True) -> None:
        site, problems = self._engine.site.site.name, self._problems
        for text in problems.to_tell():
            sinks = {sink_of(people) for people in told_of_problems(self._engine.site.notify)}
            for courier in (own for own in self._couriers if own.name in sinks):
                courier.passing.append(system_notice(site, text))
        if time.monotonic() < self._beat_at:
            return
        self._beat_at = time.monotonic() + _HEARTBEAT
        host.return_free_memory()
        host.tell_systemd(f"WATCHDOG=1\nSTATUS={' '.join(next(iter(problems.standing.values()), 'watching').split())}")
        for courier in (own for own in self._couriers if own.name == INFLUX):
            now, counters = time.time_ns(), self._engine.notes.counters()
            fields = {name: counters.get(name, 0) for name in _COUNTERS} | {
                "connected": int(self._link.connection.ready and storing),
                "problems": len(problems.standing),
            }
            states = [self._lines.state(status, now) for status in self._engine.monitor.status()]
            courier.passing.append("\n".join([self._lines.heartbeat(fields, now), *states]))

    def _wait_for_the_disk(self, error: sqlite3.OperationalError) -> None:
        """Leave the broker, which keeps what was not acknowledged, and come back when the store can be written."""
        cause = f"the store cannot be written ({error}); is the disk full? No message is acknowledged or judged"
        self._problems.note("store", cause, urgent=True)
        self._announcer.leave(self._link.connection, "cannot store")
        self._beat_at, self._fit, self._clock_offset = 0.0, None, None
        self._inbox.take()
        while True:
            self._show_life(storing=False)
            if self._stop.wait(_STORE_RETRY):
                raise OSError(cause)
            try:
                self._engine.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                self._engine.notes.state("room", "0" * _ROOM)
                self._engine.notes.state("room", "")
                self._engine.reload()
            except sqlite3.OperationalError:
                continue
            self._problems.note("store", None)
            self._link = self._connect()
            return


def _fit(job: FitJob, result: Future[Fitted | BaselineError]) -> None:
    try:
        result.set_result(job.run())
    except Exception as error:
        result.set_exception(error)
