"""A batch of messages, journalled in one transaction."""

import logging
import time
from collections import Counter, defaultdict
from functools import lru_cache

from paho.mqtt.client import topic_matches_sub

from adapters.daemon.commands import obey
from adapters.daemon.engine import Engine
from adapters.journal.entries import Entry
from adapters.mqtt.client import Message
from adapters.mqtt.payloads import Decoder
from adapters.store.readings import Reading
from monitor import Series

log = logging.getLogger(__name__)

_QUIET_SECONDS = 600  # between two complaints in the log, or two samples of messages that no channel uses


class Intake:
    def __init__(
        self, engine: Engine, decoder: Decoder, filters: tuple[str, ...], own_topics: set[str], commands: str | None
    ) -> None:
        """`commands` is the topic for those, if they are obeyed."""
        self._engine, self._decoder, self._commands = engine, decoder, commands

        @lru_cache(10_000)
        def is_wanted(topic: str) -> bool:
            """The broker's session still holds the subscriptions of earlier settings."""
            return topic not in own_topics and any(topic_matches_sub(pattern, topic) for pattern in filters)

        self._is_wanted = is_wanted
        self._quiet_until = {"garbage": 0.0, "unused": 0.0}

    def _may_speak(self, subject: str) -> bool:
        if may := time.monotonic() >= self._quiet_until[subject]:
            self._quiet_until[subject] = time.monotonic() + _QUIET_SECONDS
        return may

    def take(self, messages: list[Message], now: int) -> list[str]:
        """Decode and journal the messages.

        Once this returns, the messages may be acknowledged. Returns the replies to any commands among them.
        """
        self._take_readings(messages, now)
        if not (commands := [message for message in messages if message.topic == self._commands]):
            return []
        with self._engine.transaction():
            return [obey(self._engine, message, now) for message in commands]

    def _take_readings(self, messages: list[Message], now: int) -> None:
        readings: list[Reading] = []
        unstamped: list[Reading] = []
        spare = defaultdict[str, list[tuple[int, float]]](list)
        counts = Counter[str]()
        aside = []
        swapped = {swap.source for swap in self._engine.monitor.swaps}
        for topic, payload, arrival, retained, _, _ in messages:
            if not self._is_wanted(topic):
                continue
            counts["messages"] += 1
            if retained:  # the broker's copy of an old message, which would make a dead sensor look alive
                counts["retained"] += 1
                continue
            decoded = self._decoder.decode(topic, payload, arrival)
            readings += decoded.readings
            unstamped += decoded.unstamped
            for name, stamp, value in decoded.spare:
                spare[name].append((stamp, value))
            if decoded.fault:
                counts["garbage"] += 1
                aside.append((topic, decoded.fault, payload))
                if self._may_speak("garbage"):
                    log.warning(
                        "set aside a message on %r: %s. `deformon status` counts further ones", topic, decoded.fault
                    )
            elif not (decoded.readings or decoded.unstamped or any(reading[0] in swapped for reading in decoded.spare)):
                counts["unused"] += 1
                if self._may_speak("unused"):
                    aside.append((topic, "it holds no value of a signal that a channel uses", payload))
        if counts:
            with self._engine.transaction():
                self._engine.notes.count(counts)
                self._engine.notes.set_aside(now, aside)
                self._engine.keep_spare({name: Series.of(pairs).in_order() for name, pairs in spare.items()})
                if readings:
                    self._engine.record(Entry("readings", now), readings)
                if unstamped:
                    self._engine.record(Entry("unstamped", now), unstamped)
