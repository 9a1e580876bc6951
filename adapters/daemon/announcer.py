"""What the daemon publishes: its own state, and alarms from the outbox."""

import json
import time
from contextlib import suppress

from adapters.errors import UnavailableError
from adapters.mqtt.client import Connection, own_topic
from adapters.store.outbox import MQTT, Outbox

_AT_ONCE, _PAUSE = 20, 60.0


def will_of(site: str) -> tuple[str, str]:
    return own_topic(site, "status"), json.dumps({"state": "lost"})


class Announcer:
    def __init__(self, site: str, outbox: Outbox) -> None:
        self._outbox = outbox
        self._status = own_topic(site, "status")
        self._alarms = own_topic(site, "alarm")
        self.commands, self._reply = own_topic(site, "command"), own_topic(site, "reply")
        self.topics = {self._status, self._alarms, self.commands, self._reply}
        self.will = will_of(site)
        self._connection: Connection | None = None
        self._retry_at = 0.0
        self.fault: str | None = None
        self._sent: tuple[set[int], int] = set(), 0  # message ids, and the last parcel among them

    def step(self, connection: Connection) -> None:
        if not connection.ready:
            return
        if connection is not self._connection:
            online = connection.publish(self._status, json.dumps({"state": "online"}), retain=True)
            self._connection, self._sent = connection, ({online}, 0)
        mids, through = self._sent
        if not mids <= connection.published.keys() or time.monotonic() < self._retry_at:
            return
        reason = next(filter(None, map(connection.published.get, mids)), None)
        connection.published.clear()
        if reason and through:
            self.fault = f"the broker refuses alarms on {self._alarms}: {reason}. Let this user write there"
            self._sent, self._retry_at = (set(), 0), time.monotonic() + _PAUSE
            return
        if through:
            self._outbox.delivered(MQTT, through)
            self.fault = None
        parcels = self._outbox.next(MQTT, 0, min(_AT_ONCE, connection.receive_maximum))
        self._sent = (
            {connection.publish(self._alarms, parcel.body) for parcel in parcels},
            parcels[-1].id if parcels else 0,
        )

    def reply(self, connection: Connection, replies: list[str]) -> None:
        for text in replies:
            connection.publish(self._reply, text, qos=0)

    def leave(self, connection: Connection, state: str) -> None:
        with suppress(UnavailableError):
            if connection.ready:
                connection.wait_for(connection.publish(self._status, json.dumps({"state": state}), retain=True), 3)
        connection.close()
