"""The first stage: readings pass their sensors' checks and formulas, and responses wait here for their drivers."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.arrays import Mask
from monitor.intake.alignment import Aligned, Responses
from monitor.intake.calculation import Calculated, Calculation, Wait
from monitor.intake.corrections import Corrections
from monitor.intake.drivers import Driver
from monitor.intake.inputs import Input
from monitor.readings import NO_READINGS, Series
from monitor.sensors.sensor import Sensor
from monitor.sensors.verdicts import Role, SensorFault
from monitor.settings import Settings, SignalSettings, redefined
from monitor.times import DAY, NEVER, nanoseconds

FaultsByOwner = dict[str, list[SensorFault]]  # by the channel or driver whose alarms they are

_PLAIN = SignalSettings()
_LONGEST_LAG = DAY
_WORTH_FORGETTING = 16  # a driver's readings; finding which are needed takes a look at all its channels


@dataclass
class Response:
    """One channel's sensor, and its readings that wait for their drivers."""

    sensor: Sensor
    waiting: Responses = field(default_factory=Responses)

    def take(self, readings: Series, clock: int | None, excluded: Mask) -> list[SensorFault]:
        converted = self.sensor.converted(readings, excluded)
        checked, since = self.sensor.check(converted, excluded), np.full(len(readings), clock or 0)
        self.waiting = self.waiting.then(Responses(converted.times, converted.values, checked.verdicts, since))
        return checked.conditions


@dataclass(frozen=True)
class Taken:
    """What became of one signal's readings. `sound` are a driver's that passed its checks, or all of an input's."""

    late: Series
    repeated: int
    sound: Series
    conditions: FaultsByOwner


def _sensor(role: Role) -> Sensor:
    return Sensor(_PLAIN, role)


@dataclass
class Intake:
    settings: Settings
    drivers: dict[str, Driver] = field(default_factory=dict)
    responses: dict[str, Response] = field(default_factory=dict)  # by channel
    inputs: dict[str, Input] = field(default_factory=dict)  # of formulas
    calculations: dict[str, Calculation] = field(default_factory=dict)

    def __post_init__(self) -> None:
        settings, recipes = self.settings, self.settings.recipes
        self._channels = {channel.name: channel for channel in settings.channels}
        self._recipes = {name: recipes[name] for name in settings.channel_signals if name in recipes}
        self.drivers = {
            name: self.drivers.get(name) or Driver(name, _sensor("driver")) for name in settings.driver_names
        }
        self.responses = {name: self.responses.get(name) or Response(_sensor("response")) for name in self._channels}
        self.inputs = {name: self.inputs.get(name) or Input(_sensor("input")) for name in settings.input_names}
        self.calculations = {name: self.calculations.get(name) or Calculation() for name in self._recipes}
        self.index()

    def index(self) -> None:
        """Build the tables that say, for each signal, which sensors and channels it goes to."""
        names = [*self.settings.signal_names, *self._recipes]
        self.channels_of: dict[str, list[str]] = {name: [] for name in names}
        self.joined_with: dict[str, list[str]] = {name: [] for name in self.settings.signal_names}  # measured ones
        self._driven: dict[str, list[Response]] = {name: [] for name in self.drivers}
        self._sensors = {
            name: [signals[name].sensor for signals in (self.drivers, self.inputs) if name in signals] for name in names
        }
        for name, channel in self._channels.items():
            self.channels_of[channel.response].append(name)
            self._sensors[channel.response].append(self.responses[name].sensor)
            first, *others = self.sources([channel.response, *channel.drivers])
            self.joined_with[first] += others
            for driver in channel.drivers:
                self._driven[driver].append(self.responses[name])
        for name, sensors in self._sensors.items():
            unit = next((self._channels[channel].unit for channel in self.channels_of[name]), "")
            for sensor in sensors:
                sensor.settings = self.settings.signals.get(name, _PLAIN).with_turn(unit)
        for name, channel in self._channels.items():  # an angle is taken near its datum
            if (conversion := self.responses[name].sensor.conversion).reported is None:
                conversion.bearing = channel.datum
        moving = set(self.sources(channel.response for channel in self._channels.values()))
        coordinates = set(
            self.sources(axis for shape in self.settings.shapes if shape.is_point for axis in shape.channels)
        )
        for name, source in self.inputs.items():  # what may really move must have every benefit of doubt
            source.sensor.role = "input" if name in moving else "driver"
            source.sensor.is_a_coordinate = name in coordinates
        # A signal that is also a response has its sensor's alarms raised by that channel.
        self.unwatched = [name for name in {**self.drivers, **self.inputs} if not self.channels_of[name]]
        self._owners = {name: response.sensor for name, response in self.responses.items()}
        self._owners |= {name: self._sensors[name][0] for name in self.unwatched}

    def sources(self, signals: Iterable[str]) -> list[str]:
        """The measured signals that those are, or are calculated from."""
        parts = (self._recipes[name].inputs if name in self._recipes else (name,) for name in signals)
        return list(dict.fromkeys(name for part in parts for name in part))

    def under(self, settings: Settings, kept: Collection[str]) -> "Intake":
        """With other settings, under which only the channels `kept` go on as they are."""
        changed = redefined(self.settings, settings)
        drivers = {name: driver for name, driver in self.drivers.items() if name not in changed}
        calculations = {name: calculation for name, calculation in self.calculations.items() if name not in changed}
        return Intake(
            settings,
            drivers,
            {name: response for name, response in self.responses.items() if name in kept},
            {name: source for name, source in self.inputs.items() if name not in changed},
            calculations,
        )

    def last(self, signal: str) -> int | None:
        """The time of its latest reading."""
        return max((sensor.last for sensor in self._sensors[signal] if sensor.last is not None), default=None)

    def interval(self, signal: str) -> int:
        return self._sensors[signal][0].interval

    def possible(self, signal: str, readings: Series) -> Series:
        return self._sensors[signal][0].possible(readings)

    def take(
        self, signal: str, readings: Series, clock: int | None, corrections: Corrections, driving: Series | None = None
    ) -> Taken:
        """Check a signal's readings, for each of its roles. `driving` stands in for calculated ones, as a driver."""
        new, late = self._new_and_late(signal, readings)
        sound, conditions = NO_READINGS, FaultsByOwner()
        if not new:
            return Taken(late, len(readings) - len(late), sound, conditions)
        excluded = corrections.excluded(new.times)
        if source := self.inputs.get(signal):
            sound = source.sensor.converted(new, excluded)
            conditions[signal] = source.take(sound, clock, excluded)
        if driver := self.drivers.get(signal):
            converted = driver.sensor.converted(driving[-len(new) :] if driving else new, excluded)
            sound, conditions[signal] = driver.take(converted, excluded)
        if channels := self.channels_of[signal]:
            conditions = {name: self.responses[name].take(new, clock, excluded) for name in channels}
        return Taken(late, len(readings) - len(new) - len(late), sound, conditions)

    def _new_and_late(self, signal: str, readings: Series) -> tuple[Series, Series]:
        """Those in the signal's order, and those that have no place in it. Mere repeats are in neither.

        Another value at a known time is no repeat, and counts as late.
        """
        late, last = NO_READINGS, self.last(signal)
        if last is not None:
            late, readings = readings.split(last)
        firsts = readings.without_repeats()
        if firsts and firsts.times[0] == last:
            reported = self._sensors[signal][0].conversion.reported or 0.0
            known = Series(firsts.times, np.append(reported, firsts.values[1:]))
            return firsts[1:], Series.join([late, readings.unlike(known)])
        return firsts, late if firsts is readings else Series.join([late, readings.unlike(firsts)])

    def passed(self, signal: str) -> int:
        """Up to this time, responses or formulas have gone on without any further reading of the signal."""
        partnered = (
            calculation.done
            for name, calculation in self.calculations.items()
            if signal in self._recipes[name].inputs[1:]
        )
        served = self.drivers[signal].served if signal in self.drivers else -NEVER
        return max([served, *partnered]) if signal in self.inputs else served

    def has_forgotten(self, channel: str, time: int) -> bool:
        """Whether a reading of that time comes too late for one of its drivers."""
        return any(self.drivers[name].has_forgotten(time) for name in self._channels[channel].drivers)

    def first_uncalculated(self, signal: str) -> int:
        """The time of its first input's earliest reading that is still here; NEVER if none is."""
        if signal not in self._recipes:
            return NEVER
        times = self.inputs[self._recipes[signal].inputs[0]].times
        return int(times[times > self.calculations[signal].done].min(initial=NEVER))

    def calculate(self, reached: int, clock: int | None) -> dict[str, Calculated]:
        """Each calculated signal's readings whose inputs have all come, or will not."""
        results, needed = {}, dict.fromkeys(self.inputs, NEVER)
        for name, recipe in self._recipes.items():
            calculation, (first, *others) = (
                self.calculations[name],
                (self.inputs[input_name].sensor for input_name in recipe.inputs),
            )
            results[name] = calculation.advance(
                recipe, self.inputs, Wait(reached, clock, self._wait_for(first, others))
            )
            needed |= {input_name: min(needed[input_name], calculation.done) for input_name in recipe.inputs}
        for name, time in needed.items():
            self.inputs[name].forget_before(time)
        return results

    def align(self, reached: int, clock: int | None) -> Iterator[tuple[str, Aligned]]:
        """Each channel's readings that have all the drivers that they will get, now that time has `reached` so far."""
        # Channels of one logger have the same drivers at the same times, and so can share their arrays.
        latest: dict[tuple[str, ...], Aligned] = {}
        for name, response in self.responses.items():
            if not response.waiting.times.size or not (count := self._ready(name, reached, clock)):
                continue
            waiting, names = response.waiting, self._channels[name].drivers
            ready, response.waiting = waiting.split(count)
            if names in latest and latest[names].responses.times.tobytes() == ready.times.tobytes():
                latest[names] = replace(latest[names], responses=ready)
            else:
                drivers = [self.drivers[driver] for driver in names]
                latest[names] = Aligned.of(ready, drivers)
                for driver in drivers:
                    driver.served = max(driver.served, int(ready.times[-1]))
            yield name, latest[names]

    def forget(self) -> None:
        """The drivers' readings that no response can still need."""
        for name, responses in self._driven.items():
            if len(self.drivers[name].times) <= _WORTH_FORGETTING:
                continue
            needed = [
                int(response.waiting.times[0]) if len(response.waiting) else response.sensor.last
                for response in responses
            ]
            known = [time for time in needed if time is not None]
            self.drivers[name].forget_before(min(known) if len(known) == len(needed) else None)

    def _ready(self, channel: str, reached: int, clock: int | None) -> int:
        """How many waiting readings can expect no further driver reading at or before their time."""
        waiting = self.responses[channel].waiting
        drivers = [self.drivers[name] for name in self._channels[channel].drivers]
        if clock is None or reached == NEVER:
            lasts = [-NEVER if driver.sensor.last is None else driver.sensor.last for driver in drivers]
            return int(waiting.times.searchsorted(max(min(lasts, default=NEVER), reached - 1), "right"))
        due = min((driver.sensor.next_due or -NEVER for driver in drivers), default=NEVER)
        if (served := int(waiting.times.searchsorted(due))) == len(waiting):
            return served
        overdue = np.flatnonzero(np.abs(clock - waiting.since) >= self.patience(channel))
        return max(served, int(overdue[-1]) + 1 if len(overdue) else 0)

    def patience(self, channel: str) -> int:
        """For how long its readings wait for their drivers."""
        drivers = [self.drivers[name].sensor for name in self._channels[channel].drivers]
        return self._wait_for(self.responses[channel].sensor, drivers)

    def _wait_for(self, waiting: Sensor, awaited: Iterable[Sensor]) -> int:
        """Longer for signals that come in bursts or later, or whose clock is behind, unless they have fallen silent."""
        silences = [sensor.silence for sensor in awaited if not sensor.silence.failed]
        later = max((silence.delay - waiting.silence.delay for silence in silences), default=0)
        usual = nanoseconds(self.settings.driver_wait) + min(max(later, 0), _LONGEST_LAG)
        return max([usual, *(silence.upload_wait for silence in silences)])

    def first_waiting(self, channel: str) -> int:
        """The time of the channel's earliest reading that is still here; NEVER if none is."""
        waiting = self.responses[channel].waiting
        return int(waiting.times[0]) if len(waiting) else NEVER

    @property
    def next_due(self) -> int:
        """The clock's time at which the first wait for a driver ends."""
        waits = (
            (response.waiting.since, name) for name, response in self.responses.items() if response.waiting.times.size
        )
        return min((int(since[0]) + self.patience(name) for since, name in waits), default=NEVER)

    def silent_by_readings(self, reached: int) -> FaultsByOwner:
        owners = self._owners.items()
        return {name: found for name, owner in owners if (found := owner.silence_by_readings(reached))}

    def silent_by_clock(self, now: int, listening_since: int) -> FaultsByOwner:
        owners = self._owners.items()
        return {name: found for name, owner in owners if (found := owner.silence_by_clock(now, listening_since))}

    def is_silent(self, channel: str) -> bool:
        return self.responses[channel].sensor.silence.failed

    def last_value(self, owner: str) -> float | None:
        return self._owners[owner].profile.value if owner in self._owners else None

    def last_response(self, channel: str) -> int | None:
        return self.responses[channel].sensor.last

    def hear(self, signal: str, now: int, newest: int | None) -> None:
        for sensor in self._sensors[signal]:
            sensor.silence.hear(now, newest)

    def resume(self, now: int, unlistened: int) -> None:
        for sensors in self._sensors.values():
            for sensor in sensors:
                sensor.silence.resume(now, unlistened)

    def reinstate(self, owner: str, kinds: Collection[str]) -> None:
        self._owners[owner].reinstate(kinds)
