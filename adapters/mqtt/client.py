"""A connection to the broker that never gives up, and acknowledges a message only when it is told to.

Each connection has a paho client of its own. An acknowledgement can so never reach a later connection, where the same
message id would mean another message.
"""

import os
import re
import socket
import ssl
import time
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import quote

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from adapters.errors import InputError, UnavailableError
from adapters.site import MqttSection, secret
from monitor.times import SECOND, spoken_duration

WINDOW = 1000  # messages that the broker may send before any is acknowledged
BYTES_AT_ONCE = 2**17
_KEEPALIVE = 60
_NEVER_EXPIRES = 0xFFFFFFFF
_LONG_ENOUGH = 30 * 86400  # seconds for which a session is kept
_LONGEST_PAUSE = 15.0
_ANSWER_SECONDS = 15
_LINGER_SECONDS = 1
_PUBACK = b"\x40\x02"  # followed by the message's id. Nothing is subscribed to at QoS 2


class Message(NamedTuple):
    topic: str
    payload: bytes
    arrival: int
    retained: bool
    mid: int
    qos: int


def own_topic(site: str, leaf: str) -> str:
    """
    >>> own_topic("pier 2/east #1", "status")
    'deformon/pier 2%2Feast %231/status'
    """
    level = re.sub(r"[/+#%\x00-\x1f\x7f-\x9f]", lambda match: quote(match[0], ""), site)
    return f"deformon/{level}/{leaf}"


def _tls(settings: MqttSection) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise InputError(f"mqtt: ca_file, cert_file or key_file cannot be used: {error}") from None
    return context


class Connection:
    """One attempt and, if it succeeds, one session. `fault` says why it is over.

    A `will` is a topic and its payload. A `lasting` session is the daemon's, and outlives the connection.
    `shortfalls` says where the broker granted less than it takes to lose nothing.
    """

    def __init__(
        self, settings: MqttSection, client_id: str, will: tuple[str, str] | None = None, lasting: bool = False
    ) -> None:
        self._settings, self._lasting, self._inbox = settings, lasting, list[Message]()
        self.shortfalls: dict[str, str] = {}
        self.had_session, self.receive_maximum = False, WINDOW
        self.ready = False
        self.published: dict[int, str | None] = {}  # by message id: why the broker refused it, if it did
        self.fault: str | None = None
        v5 = settings.version == "5"
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if v5 else not self._lasting,
            protocol=paho.MQTTv5 if v5 else paho.MQTTv311,
            manual_ack=True,
            reconnect_on_failure=False,
        )
        client.username_pw_set(settings.username, secret(settings.password_env, settings.password_file))
        if settings.secure:
            client.tls_set_context(_tls(settings))
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_publish = self._on_message, self._on_publish
        # Looking up a name or shaking hands may block for long, and ticks must not wait for that.
        self._opening = Future[None]()
        self._deadline = time.monotonic() + _KEEPALIVE + _ANSWER_SECONDS
        Thread(target=self._open, daemon=True).start()

    def _open(self) -> None:
        options: dict[str, Any] = {}
        if self._settings.version == "5":
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = _NEVER_EXPIRES if self._lasting else _LONG_ENOUGH
            properties.ReceiveMaximum = WINDOW
            options = {"clean_start": not self._lasting, "properties": properties}
        try:
            self._client.connect(*self._settings.address, _KEEPALIVE, **options)
            if isinstance(connection := self._client.socket(), socket.socket):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, ValueError) as error:
            self._fail(f"cannot be reached: {error}")
        self._deadline = time.monotonic() + _ANSWER_SECONDS
        self._opening.set_result(None)

    def _fail(self, cause: str) -> None:
        host, port = self._settings.address
        self.ready, self.fault = False, self.fault or f"the broker at {host}:{port} {cause}"

    def _on_connect(self, client: paho.Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._fail(f"refused the connection: {reason}")
            return
        self.had_session, self.receive_maximum = flags.session_present, getattr(properties, "ReceiveMaximum", WINDOW)
        if (expiry := getattr(properties, "SessionExpiryInterval", _NEVER_EXPIRES)) < _LONG_ENOUGH:
            kept = spoken_duration(expiry * SECOND)
            self.shortfalls["expiry"] = f"the broker keeps readings for only {kept} while the daemon is away"
        if self._settings.topics:
            client.subscribe([(topic, 1) for topic in self._settings.topics])
        else:
            self.ready = True

    def _on_subscribe(self, client: paho.Client, _: Any, mid: int, reasons: list[Any], properties: Any) -> None:
        self.ready = True
        for topic, reason in zip(self._settings.topics, reasons, strict=False):
            if reason.is_failure:
                self._fail(f'refused the subscription to "{topic}": {reason}')
            elif reason.value == 0:
                self.shortfalls["qos"] = (
                    f'the broker grants only QoS 0 on "{topic}", so readings are lost while the daemon is away'
                )

    def _on_message(self, client: paho.Client, _: Any, delivered: paho.MQTTMessage) -> None:
        try:
            topic = delivered.topic
        except UnicodeDecodeError:
            topic = "(not UTF-8)"
        self._inbox.append(
            Message(
                topic, bytes(delivered.payload), time.time_ns(), bool(delivered.retain), delivered.mid, delivered.qos
            )
        )

    def _on_publish(self, client: paho.Client, _: Any, mid: int, reason: Any, properties: Any) -> None:
        self.published[mid] = str(reason) if reason.is_failure else None

    def poll(self, seconds: float) -> list[Message]:
        """Wait that long for a message, and then take all that have arrived, up to a window."""
        if not self._opening.done() or self.fault:
            time.sleep(min(seconds, 0.02))
            return []
        self._inbox, size = [], 0
        self._check(self._client.loop(seconds))
        taken = 0
        while taken < len(self._inbox) < WINDOW and size < BYTES_AT_ONCE and not self.fault:
            size, taken = size + len(self._inbox[-1].payload), len(self._inbox)
            self._check(self._client.loop_read())
        if not self.ready and time.monotonic() > self._deadline:
            self._fail("does not answer. Is it an MQTT port, and does it want TLS?")
        return self._inbox

    def _check(self, code: MQTTErrorCode) -> None:
        if code:
            hint = (
                ""
                if self.ready
                else " before the session began. Check tls, the certificates, version, and that it allows QoS 1"
            )
            self._fail(f"closed the connection{hint}")

    def acknowledge(self, messages: list[Message]) -> None:
        """In one write where paho has nothing half sent: its own two system calls for each slow a backlog by much."""
        if self.fault or not (connection := self._client.socket()):
            return
        if self._client.want_write() or not isinstance(connection, socket.socket):
            for message in messages:
                self._client.ack(message.mid, message.qos)
            return
        try:
            connection.settimeout(_ANSWER_SECONDS)
            connection.sendall(b"".join(_PUBACK + message.mid.to_bytes(2) for message in messages if message.qos))
            connection.setblocking(False)
        except OSError as error:
            self._fail(f"closed the connection: {error}")

    def publish(self, topic: str, payload: str, retain: bool = False, qos: int = 1) -> int:
        """The id that will be in `published` once the broker has it."""
        return self._client.publish(topic, payload, qos, retain).mid

    def wait_for(self, mid: int | None = None, seconds: float = _ANSWER_SECONDS + 10) -> None:
        """Until the session has begun or, given an id, the broker has that message. Messages that come are left."""
        deadline = time.monotonic() + seconds
        while not (self.ready and (mid is None or mid in self.published)):
            if time.monotonic() > deadline:
                self._fail("does not answer")
            if self.fault:
                raise UnavailableError(self.fault)
            self.poll(0.05)
        if mid and (reason := self.published[mid]):
            raise UnavailableError(f"the broker refused a message: {reason}. Let this user write to that topic")

    def _ending(self) -> Properties | None:
        """A session is asked for as the daemon's is, to hear what the broker grants, and must not be left behind."""
        if self._settings.version != "5":
            return None
        properties = Properties(PacketTypes.DISCONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = 0
        return properties

    def close(self) -> None:
        """The broker must hang up first: closing on unread data is a reset, for which it would send the will."""
        if not self._opening.done() or not (connection := self._client.socket()):
            return
        with socket.socket(fileno=os.dup(connection.fileno())) as lingering, suppress(OSError):
            self._client.disconnect(properties=None if self._lasting else self._ending())
            self._client.loop(0)
            deadline = time.monotonic() + _LINGER_SECONDS
            lingering.settimeout(_LINGER_SECONDS)
            while not self.fault and time.monotonic() < deadline and lingering.recv(BYTES_AT_ONCE):
                pass


class Link:
    """The daemon's connection, opened again whenever it ends, with longer pauses while that fails."""

    def __init__(self, settings: MqttSection, site: str, will: tuple[str, str]) -> None:
        self.client_id = settings.client_id or f"deformon-{site}"
        self._arguments = settings, self.client_id, will, True
        self.connection, self._pause, self._retry_at = Connection(*self._arguments), 0.1, 0.0
        self.fault: str | None = None

    def poll(self, seconds: float) -> list[Message]:
        if self.connection.fault:
            self.fault = self.connection.fault
            if not self._retry_at:
                self.connection.close()
                self._retry_at, self._pause = time.monotonic() + self._pause, min(2 * self._pause, _LONGEST_PAUSE)
            if time.monotonic() >= self._retry_at:
                self._retry_at = 0.0
                try:
                    self.connection = Connection(*self._arguments)
                except InputError as error:  # a certificate that is being renewed, say
                    self.connection.fault = str(error)
        elif self.connection.ready:
            self.fault, self._pause = None, 0.1
        return self.connection.poll(seconds)
