"""Messages that wait to share one commit, since a commit wears the flash as much for one reading as for a hundred.

They are not acknowledged meanwhile, and a broker sends only so many of those. How many is learned by watching.
"""

import time

from adapters.mqtt.client import BYTES_AT_ONCE, WINDOW, Connection, Message

_SHORTEST_HOLD, _LONGEST_HOLD, _HOLD_A_CHANNEL = 0.5, 2.0, 0.002  # seconds; a tick's work grows with the site
_TRUSTED = 60.0  # seconds for which a window that was seen is believed


class Inbox:
    def __init__(self, connection: Connection, channels: int, urgent: str | None) -> None:
        """Messages on the topic `urgent` do not wait."""
        self.hold = min(max(_HOLD_A_CHANNEL * channels, _SHORTEST_HOLD), _LONGEST_HOLD)
        self.messages: list[Message] = []
        self._connection, self._urgent = connection, urgent
        self._bytes, self._due = 0, 0.0
        self._most = 0  # messages that were ever unacknowledged at once
        self._full_at = -_TRUSTED  # when that many last waited out the hold, and no further one came

    def add(self, messages: list[Message], connection: Connection) -> None:
        if messages and not self.messages:
            self._connection, self._due = connection, time.monotonic() + self.hold
        self.messages += messages
        self._bytes += sum(len(message.payload) for message in messages)
        if len(self.messages) > self._most:
            self._most, self._full_at = len(self.messages), -_TRUSTED
        if any(message.topic == self._urgent for message in messages):
            self._due = 0.0

    def is_due(self, connection: Connection) -> bool:
        if not self.messages:
            return False
        if connection is not self._connection or len(self.messages) >= WINDOW or self._bytes >= BYTES_AT_ONCE:
            return True
        now, may_be_full = time.monotonic(), len(self.messages) == self._most
        if now >= self._due and may_be_full:
            self._full_at = now
        return now >= self._due or (may_be_full and now - self._full_at < _TRUSTED)

    def take(self) -> tuple[Connection, list[Message]]:
        """With the connection on which they are to be acknowledged."""
        messages, self.messages, self._bytes = self.messages, [], 0
        return self._connection, messages
