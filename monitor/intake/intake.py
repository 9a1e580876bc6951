"""The first stage: ordered readings pass their sensors' checks, and responses wait here for their drivers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.intake.alignment import Aligned, Responses
from monitor.intake.drivers import Driver
from monitor.readings import Series
from monitor.sensors.sensor import Sensor
from monitor.sensors.verdicts import Condition
from monitor.settings import Settings, SignalSettings
from monitor.times import NEVER, nanoseconds

Conditions = dict[str, list[Condition]]  # by the channel or driver whose alarms they are


@dataclass
class Response:
    """One channel's sensor, and its readings that wait for their drivers."""

    sensor: Sensor
    waiting: Responses = field(default_factory=Responses)


@dataclass(frozen=True)
class Taken:
    """What became of one signal's readings. `sound` are a driver's that passed its checks."""

    late: Series
    repeated: int
    sound: Series
    conditions: Conditions


@dataclass
class Intake:
    settings: Settings
    drivers: dict[str, Driver] = field(default_factory=dict)
    responses: dict[str, Response] = field(default_factory=dict)  # by channel

    def __post_init__(self) -> None:
        settings = self.settings
        self._channels = {channel.name: channel for channel in settings.channels}
        self.drivers = {
            name: self.drivers.get(name) or Driver(name, Sensor(SignalSettings(), drives=True))
            for name in settings.driver_names
        }
        self.responses = {
            name: self.responses.get(name) or Response(Sensor(SignalSettings(), drives=False))
            for name in self._channels
        }
        # Each of these is by signal.
        self.channels_of: dict[str, list[str]] = {name: [] for name in settings.signal_names}
        self.drivers_of: dict[str, list[str]] = {name: [] for name in settings.signal_names}
        self._driven: dict[str, list[Response]] = {name: [] for name in self.drivers}
        self._sensors = {name: [self.drivers[name].sensor] if name in self.drivers else [] for name in self.channels_of}
        for name, channel in self._channels.items():
            self.channels_of[channel.response].append(name)
            self.drivers_of[channel.response] += channel.drivers
            self._sensors[channel.response].append(self.responses[name].sensor)
            for driver in channel.drivers:
                self._driven[driver].append(self.responses[name])
        for name, sensors in self._sensors.items():
            for sensor in sensors:
                sensor.settings = settings.signals.get(name, SignalSettings())
        # A driver that is also a response has its sensor's alarms raised by that channel.
        self.own_drivers = [name for name in self.drivers if not self.channels_of[name]]
        self._owners = {name: response.sensor for name, response in self.responses.items()}
        self._owners |= {name: self.drivers[name].sensor for name in self.own_drivers}

    def under(self, settings: Settings, kept: Collection[str]) -> "Intake":
        """With other settings, under which only the channels `kept` go on as they are."""
        return Intake(settings, self.drivers, {name: self.responses[name] for name in kept})

    def last(self, signal: str) -> int | None:
        """The time of its latest reading."""
        return max((sensor.last for sensor in self._sensors[signal] if sensor.last is not None), default=None)

    def interval(self, signal: str) -> int:
        return self._sensors[signal][0].interval

    def possible(self, signal: str, readings: Series) -> Series:
        return self._sensors[signal][0].possible(readings)

    def take(self, signal: str, readings: Series, clock: int | None) -> Taken:
        late, last = Series(), self.last(signal)
        if last is not None:
            late, readings = readings.split(last)
        new = readings.without_repeats()
        if len(new) and new.times[0] == last:
            new = new[1:]
        sound, conditions = Series(), {}
        if len(new) and signal in self.drivers:
            sound, own = self.drivers[signal].take(new)
            conditions = {} if self.channels_of[signal] else {signal: own}
        for name in self.channels_of[signal] if len(new) else ():
            response = self.responses[name]
            checked, since = response.sensor.check(new), np.full(len(new), clock or 0)
            received = Responses(new.times, new.values, checked.verdicts, checked.repeats, since)
            response.waiting, conditions[name] = response.waiting.then(received), checked.conditions
        return Taken(late, len(readings) - len(new), sound, conditions)

    def align(self, reached: int, clock: int | None) -> Iterator[tuple[str, Aligned]]:
        """Each channel's readings that have all the drivers that they will get, now that time has `reached` so far."""
        # Channels of one logger have the same drivers at the same times, and so can share their arrays.
        latest: dict[tuple[str, ...], Aligned] = {}
        for name, response in self.responses.items():
            if not len(response.waiting) or not (count := self._ready(name, reached, clock)):
                continue
            waiting, names = response.waiting, self._channels[name].drivers
            ready, response.waiting = waiting[:count], waiting[count:] if count < len(waiting) else Responses()
            if names in latest and np.array_equal(latest[names].responses.times, ready.times):
                latest[names] = replace(latest[names], responses=ready)
            else:
                latest[names] = Aligned.of(ready, [self.drivers[driver] for driver in names])
            yield name, latest[names]
        for name, responses in self._driven.items():
            needed = [int(own.waiting.times[0]) if len(own.waiting) else own.sensor.last for own in responses]
            known = [time for time in needed if time is not None]
            self.drivers[name].forget_before(min(known) if len(known) == len(needed) else None)

    def _ready(self, channel: str, reached: int, clock: int | None) -> int:
        """How many waiting readings can expect no further driver reading at or before their time."""
        waiting = self.responses[channel].waiting
        drivers = [self.drivers[name] for name in self._channels[channel].drivers]
        if clock is None or reached == NEVER:
            lasts = [-NEVER if driver.sensor.last is None else driver.sensor.last for driver in drivers]
            return int(waiting.times.searchsorted(max(min(lasts, default=NEVER), reached - 1), "right"))
        due = min((driver.next_due or -NEVER for driver in drivers), default=NEVER)
        overdue = np.flatnonzero(np.abs(clock - waiting.since) >= self._wait(channel))
        return max(int(waiting.times.searchsorted(due)), int(overdue[-1]) + 1 if len(overdue) else 0)

    def _wait(self, channel: str) -> int:
        """For drivers. A limit on the value is not kept waiting for those that come in bursts."""
        settings = self._channels[channel]
        awaited = () if settings.limits.value.is_set else settings.drivers
        uploads = [self.drivers[name].sensor.silence.upload_wait for name in awaited]
        return max([nanoseconds(self.settings.driver_wait), *uploads])

    def first_waiting(self, channel: str) -> int:
        """The time of the channel's earliest reading that is still here; NEVER if none is."""
        waiting = self.responses[channel].waiting
        return int(waiting.times[0]) if len(waiting) else NEVER

    @property
    def next_due(self) -> int:
        """The clock's time at which the first wait for a driver ends."""
        waits = ((own.waiting.since, name) for name, own in self.responses.items() if len(own.waiting))
        return min((int(since[0]) + self._wait(name) for since, name in waits), default=NEVER)

    def silent_by_readings(self, reached: int) -> Conditions:
        return {name: own.silence_by_readings(reached) for name, own in self._owners.items()}

    def silent_by_clock(self, now: int, listening_since: int) -> Conditions:
        return {name: own.silence_by_clock(now, listening_since) for name, own in self._owners.items()}

    def is_silent(self, channel: str) -> bool:
        return self.responses[channel].sensor.silence.failed

    def last_response(self, channel: str) -> int | None:
        return self.responses[channel].sensor.last

    def hear(self, signal: str, now: int, newest: int | None) -> None:
        for sensor in self._sensors[signal]:
            sensor.silence.hear(now, newest)

    def set_clock(self, now: int) -> None:
        for sensors in self._sensors.values():
            for sensor in sensors:
                sensor.silence.set_clock(now)

    def rewind(self, time: int) -> None:
        for driver in self.drivers.values():
            driver.rewind(time)
        for response in self.responses.values():
            response.waiting = response.waiting[response.waiting.times <= time]
        for sensors in self._sensors.values():
            for sensor in sensors:
                sensor.silence.readings.rewind(time)

    def uphold(self, owner: str, kinds: Collection[str]) -> None:
        self._owners[owner].uphold(kinds)
