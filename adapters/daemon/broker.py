"""The daemon's side of the broker: it receives, commits and then acknowledges; and it publishes."""

import time
from collections.abc import Callable

from adapters.daemon.announcer import Announcer
from adapters.daemon.engine import Engine
from adapters.daemon.intake import Intake
from adapters.daemon.problems import Problems
from adapters.mqtt.client import Connection, Link
from adapters.mqtt.inbox import Inbox
from adapters.mqtt.payloads import Decoder
from adapters.site import MqttSection
from adapters.store.outbox import Outbox
from monitor.times import DAY, spoken

_LOSS_SHOWN = 7 * DAY
_THROTTLED = 20.0  # seconds


class Broker:
    def __init__(self, engine: Engine, mqtt: MqttSection, problems: Problems) -> None:
        site = engine.site
        self._engine, self._problems = engine, problems
        self._announcer = Announcer(site.site.name, Outbox(engine.database))
        decoder = Decoder(site.settings.signal_names, mqtt.map, site.site.zone)
        commands = self._announcer.commands if mqtt.commands else None
        self._intake = Intake(engine, decoder, mqtt.topics, self._announcer.topics, commands)
        self._settings = mqtt.model_copy(update={"topics": (*mqtt.topics, commands)}) if commands else mqtt
        self._greeted: Connection | None = None
        self._polled = 0.0
        self.connect()
        self.inbox = Inbox(self._link.connection, len(engine.monitor.settings.channels), commands)

    def connect(self) -> None:
        self._link = Link(self._settings, self._engine.site.site.name, self._announcer.will)

    def leave(self, state: str) -> None:
        self.inbox.take()
        self._announcer.leave(self._link.connection, state)

    @property
    def is_ready(self) -> bool:
        return self._link.connection.ready

    def receive(self, seconds: float, is_behind: bool) -> bool:
        """Says whether a commit is due. While the monitor `is_behind`, only the connection is kept alive."""
        if is_behind and time.monotonic() < self._polled + _THROTTLED:
            time.sleep(seconds)
        else:
            self._polled = time.monotonic()
            self.inbox.add(self._link.poll(seconds), self._link.connection)
        return self.inbox.is_due(self._link.connection)

    def commit(self, now: int, beside: Callable[[int], None]) -> None:
        """What `beside` writes shares the messages' commit."""
        connection, messages = self.inbox.take()
        with self._engine.transaction():
            replies = self._intake.take(messages, now)
            beside(now)
        connection.acknowledge(messages)
        self._announcer.reply(connection, replies)

    def step(self, now: int) -> None:
        """The store has the name under which a session was opened, so a loss is known after a restart too."""
        notes, connection = self._engine.notes, self._link.connection
        if connection.ready and connection is not self._greeted:
            if not connection.had_session and notes.fact("session") == self._link.client_id:
                notes.state("session lost", now)
            notes.state("session", self._link.client_id)
            self._greeted = connection
        self._announcer.step(connection)
        self._problems.note("alarm topic", self._announcer.fault)
        self._problems.note("broker", self._link.fault)

    def warnings(self, now: int) -> dict[str, str]:
        """What voids the promise that nothing is lost. While the broker cannot be reached, these stay as they were."""
        if not self.is_ready:
            known = self._engine.notes.fact("warnings") or {}
            return {name: known[name] for name in known.keys() & {"qos", "expiry", "session"}}
        warnings = dict(self._link.connection.shortfalls)
        if (lost := self._engine.notes.fact("session lost")) and abs(now - lost) < _LOSS_SHOWN:
            warnings["session"] = (
                f"on {spoken(lost)} the broker had lost the daemon's session, and any readings that it held"
            )
        return warnings
