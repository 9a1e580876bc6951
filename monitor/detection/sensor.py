"""A sensor's own faults, from its readings alone: silent, out of range, stuck and, for a driver, grown noisy."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.detection.pace import Pace
from monitor.readings import Series
from monitor.settings import SignalSettings
from monitor.times import DAY, HOUR, MINUTE, NEVER, nanoseconds, spoken, spoken_duration

GOOD, SUSPECT, INVALID = range(3)

LOGGER_CODES = {sign * code for code in (999.9, 999.99, 6999, 7999, 9999, 9999.9, 99999) for sign in (-1.0, 1.0)}
LOGGER_CODES |= {-999.0, 32767.0, -32768.0, 65535.0}
_THERMOMETER_CODES = {-127.0, 85.0}  # a DS18B20 that is disconnected, or has just been powered
_WRAPPED = (6480.0, 6553.6)  # frost in tenths of a degree, read as an unsigned number
LARGEST_VALUE = 1e15
_FAR = 3  # widths of the range seen so far
_LOOK_EVERY, _SEASONED, _PROFILE_EVERY = 16, 256, 512  # readings
_JERK, _JERKS_KEPT = 1.5, 32
_FEW = 64  # readings that are taken one by one, before more are tried at once
_RECOVERY = 12  # good readings in a row that end a range fault
_NEVER_HEARD = DAY


@dataclass(frozen=True)
class Condition:
    """A fault of `kind` that begins at `time` or, with no `text`, ends."""

    time: int
    kind: str
    onset: int = 0
    text: str | None = None


@dataclass(frozen=True)
class Checked:
    """For each reading: its verdict, how often its value came just before, and the usual interval.

    A SUSPECT reading is from a sensor that seems frozen, or from a driver that has grown noisy.
    `drift` is how far the true value may have moved while the sensor repeated itself, in its standard deviations.
    """

    verdicts: Ints
    repeats: Ints
    intervals: Ints
    drift: Floats
    conditions: list[Condition]


@dataclass
class Sensor:
    settings: SignalSettings
    drives: bool
    pace: Pace = field(default_factory=Pace)
    arrivals: Pace = field(default_factory=Pace)
    heard: int | None = None  # by the clock, the latest arrival of a usable reading
    misdated: int = -1  # and of one that was late or had an impossible time
    faults: list[str] = field(default_factory=list)
    count: int = 0  # of valid readings
    first: int = 0
    value: float | None = None  # the latest valid one
    low: float = 0.0
    high: float = 0.0
    recent: list[float] = field(default_factory=list)
    change: float = 0.0  # mean size of a change between readings
    jump: float = 0.0  # a large one
    bend: float = 0.0  # a large second difference
    profiled_interval: int = 0  # for which those hold
    jerks: int = 0  # a bit for each of the last readings: whether its second difference was far beyond `bend`
    noisy_at: int = 0  # the count at its last noisy reading
    repeats: int = 0
    repeating_since: int = 0
    longest: int = 0  # run of repeats that was no fault
    changes: int = 0  # of value
    invalid: int = 0  # readings in a row
    invalid_since: int = 0
    valid: int = 0

    def check(self, readings: Series) -> Checked:
        """`readings` are in order, and later than any before."""
        conditions: list[Condition] = []
        rows, done, size = np.zeros((4, len(readings)), np.int64), 0, _PROFILE_EVERY
        while done < len(readings):
            part = readings[done : done + min(size, _PROFILE_EVERY - self.count % _PROFILE_EVERY)]
            own = rows[:, done : done + len(part)]
            if len(part) >= _LOOK_EVERY and (repeats := self._take_uneventful(part)) is not None:
                own[1], own[2], size = repeats, self.pace.interval, _PROFILE_EVERY
            elif size > _FEW:
                size = _FEW
                continue
            else:
                own.T[:] = [self.take(time, value, conditions) for time, value in part.pairs()]
            done += len(part)
        return Checked(rows[0], rows[1], rows[2], rows[3] / 1000, conditions)

    def take(self, time: int, value: float, conditions: list[Condition]) -> tuple[int, int, int, int]:
        """One reading: a row of `Checked`, with its drift in thousandths."""
        pace = self.pace
        if self.faults or self.settings.silent_after or time - (pace.last or time) > pace.interval:
            conditions += self.silence(time)
            self._end("silent", time, conditions)
        pace.note(time)
        verdict = self._verdict(time, value, conditions)
        return verdict, self.repeats, pace.interval, self.repeats > 1 and self._drift()

    def _take_uneventful(self, part: Series) -> Ints | None:
        """At once, readings in which `take` would find nothing. Returns their repeats, or None if it might."""
        pace, times, values = self.pace, part.times, part.values
        if self.faults or self.count < _SEASONED or not pace.is_steady or self.jerks % 2 ** (_JERKS_KEPT // 2):
            return None
        if times[0] - (pace.last or 0) != pace.interval or np.count_nonzero(times[1:] - times[:-1] - pace.interval):
            return None
        if values.min() < self.low or values.max() > self.high or (self._patience(None) or NEVER) < pace.interval:
            return None
        whole = np.concatenate((self.recent[-2:], values))
        changes, repeats = whole[1:] - whole[:-1], np.zeros(len(values), np.int64)
        allowed = max(self.longest // 2, min(self.longest, 1))
        for row in (changes[1:] == 0).nonzero()[0].tolist():
            repeats[row] = own = 1 + (repeats[row - 1] if row else self.repeats)
            if own > allowed:
                return None
        if self.repeats > allowed or repeats[-1] >= len(values):
            return None
        if self.drives and np.abs(changes[1:] - changes[:-1]).max() > _JERK * self.bend > 0:
            return None
        pace.keep(len(values))
        self.value, self.repeats, self.repeating_since = (
            float(values[-1]),
            int(repeats[-1]),
            int(times[-1 - repeats[-1]]),
        )
        self.count, self.jerks = self.count + len(values), (self.jerks << len(values)) % 2**_JERKS_KEPT
        self.changes += len(values) - int(np.count_nonzero(repeats))
        self.recent += values.tolist()
        self._profile()
        return repeats

    def copy(self) -> "Sensor":
        pace = replace(self.pace, intervals=list(self.pace.intervals))
        return replace(self, pace=pace, faults=list(self.faults), recent=list(self.recent))

    def silence(self, time: int) -> list[Condition]:
        """Judged on the data's own time."""
        patience = self._patience(self.pace.patience)
        if self.pace.last is None or patience is None or time <= self.pace.last + patience:
            return []
        return self._silent(self.pace.last + patience, self.pace.last, f"no reading since {spoken(self.pace.last)}")

    def hear(self, now: int) -> None:
        """A reading with a usable time has arrived. Those within a minute count as one upload."""
        if self.arrivals.last is None or now - self.arrivals.last >= MINUTE:
            self.arrivals.note(now)
        self.heard = now

    def silence_by_clock(self, now: int, listening_since: int) -> list[Condition]:
        """Judged on when readings arrived, since a logger may upload in bursts, or last year."""
        usual = max(self.pace.patience or 0, self.arrivals.patience or 0) or _NEVER_HEARD
        if now <= max(self.heard or 0, listening_since) + (self._patience(usual) or 0):
            return []
        last = self.heard or self.pace.last
        text = f"no reading has arrived {f'since {spoken(last)}' if last else 'yet'}"
        if self.misdated > max(self.heard or 0, listening_since - 1):
            text += " but ones dated in the past or the future, so check the logger's and the gateway's clocks"
        return self._silent(now, last or listening_since, text)

    def _patience(self, usual: int | None) -> int | None:
        return usual if self.settings.silent_after is None else nanoseconds(self.settings.silent_after)

    def _silent(self, time: int, onset: int, text: str) -> list[Condition]:
        conditions: list[Condition] = []
        usual = f"; it usually reports every {spoken_duration(self.pace.interval)}" if self.pace.interval else ""
        self._begin(Condition(time, "silent", onset, f"is silent: {text}{usual}"), conditions)
        return conditions

    def _begin(self, condition: Condition, conditions: list[Condition]) -> None:
        if condition.kind not in self.faults:
            self.faults.append(condition.kind)
            conditions.append(condition)

    def _end(self, kind: str, time: int, conditions: list[Condition]) -> None:
        if kind in self.faults:
            self.faults.remove(kind)
            conditions.append(Condition(time, kind))

    def _verdict(self, time: int, value: float, conditions: list[Condition]) -> int:
        if self.value is None or not self.low <= value <= self.high:
            if cause := self._impossible(time, value):
                self.invalid_since = self.invalid_since if self.invalid else time
                self.invalid, self.valid = self.invalid + 1, 0
                self._begin(Condition(time, "range", self.invalid_since, f"reads {value:g}, {cause}"), conditions)
                return INVALID
            if self.value is None:
                self.first, self.low, self.high = time, value, value
            self.low, self.high = min(self.low, value), max(self.high, value)
        if self.faults:
            self.invalid, self.valid = 0, self.valid + 1
            if self.valid >= _RECOVERY:
                self._end("range", time, conditions)
        if value == self.value:
            self.repeats += 1
            if self._frozen(time, conditions):
                return SUSPECT
        else:
            if self.repeats:
                if "stuck" not in self.faults or self._is_slow:
                    self.longest = max(self.longest, self.repeats)
                self._end("stuck", time, conditions)
            self.value, self.repeats, self.repeating_since, self.changes = value, 0, time, self.changes + 1
        self.count += 1
        self.recent.append(value)
        if not self.count % _LOOK_EVERY:
            self._profile()
        return SUSPECT if self.drives and self.bend and self._jittery(time, conditions) else GOOD

    def _impossible(self, time: int, value: float) -> str | None:
        """Why a value beyond all seen so far cannot be a measurement. A response is given every benefit of doubt."""
        if abs(value) > LARGEST_VALUE:
            return "which is no measurement"
        if allowed := self.settings.range:
            return (
                None if allowed[0] <= value <= allowed[1] else f"outside its range of {allowed[0]:g} to {allowed[1]:g}"
            )
        leap = math.inf if self.value is None else abs(value - self.value)
        far = self.value is None or max(value - self.high, self.low - value) > _FAR * (self.high - self.low)
        if value in LOGGER_CODES and far:
            return "a logger's code for no value"
        if not self.drives:
            return None
        if value in _THERMOMETER_CODES and leap > max(10, 2 * self.jump):
            return "the code of a failed thermometer. If that is real, set its range"
        if _WRAPPED[0] < value < _WRAPPED[1] and far and (self.value is not None or self.invalid < _RECOVERY):
            return "as a thermometer does that reports frost as an unsigned number"
        if self.low == 0 < value:  # rain and traffic have no usual size
            return None
        # A short history says little of what is possible, so there a new level is believed once it lasts.
        if self.jump and far and leap > 10 * self.jump and (self._seasoned(time) or self.invalid < _RECOVERY):
            return f"far beyond the {self.low:g} to {self.high:g} seen so far. If that is real, set its range"
        return None

    def _seasoned(self, time: int) -> bool:
        return self.count >= _SEASONED and time - self.first >= 7 * DAY

    @property
    def _may_repeat(self) -> bool:
        """Rain, sunshine and traffic rest at zero."""
        return self.settings.may_repeat or (self.drives and self.value == 0 == self.low)

    @property
    def _is_slow(self) -> bool:
        """It holds most of its values, as a coarse gauge or a stepped load does."""
        return 2 * self.changes < self.count

    def _frozen(self, time: int, conditions: list[Condition]) -> bool:
        """Repeats are judged against this sensor's longest so far, so a coarse one may repeat for days."""
        coarse, lasted = self.longest >= 3 or self._is_slow, time - self.repeating_since
        if self._may_repeat or self.changes < 3 * _LOOK_EVERY or self.repeats <= max(1, 2 * self.longest):
            return False
        if self.repeats >= max(5, 4 * self.longest) and (not coarse or lasted >= DAY):
            text = f"is stuck: it has read {self.value:g} since {spoken(self.repeating_since)}"
            self._begin(Condition(time, "stuck", self.repeating_since, text), conditions)
        # Readings are doubted ahead of the alarm only where that follows within a day.
        return "stuck" in self.faults or not coarse or (lasted >= HOUR and 4 * self.longest * self.pace.interval <= DAY)

    def _drift(self) -> int:
        """In thousandths. The range seen so far stands for about five standard deviations."""
        if self._may_repeat or self.high == self.low or self.repeats <= self.longest // 2:
            return 0
        return round(1000 * min(1, 5 * self.repeats * self.change / (self.high - self.low)))

    def _jittery(self, time: int, conditions: list[Condition]) -> bool:
        """Noise in a driver would pass for a weaker response, so such readings are not used."""
        first, second, third = self.recent[-3:]
        jerk = abs(first - 2 * second + third) > _JERK * self.bend
        if not (jerk or self.jerks):
            return False
        smooth = self.low != 0 and _JERK * self.bend < (self.high - self.low) * 0.6
        jerk = jerk and smooth and self._seasoned(time) and self.pace.interval < 1.5 * self.profiled_interval
        self.jerks = (self.jerks << 1 | (jerk and not self.settings.range)) % 2**_JERKS_KEPT
        if self.jerks.bit_count() > _JERKS_KEPT // 3:
            text = "has grown noisy: it jumps far more than it used to. If that is real, set its range"
            self._begin(Condition(time, "noise", time - _JERKS_KEPT // 2 * self.pace.interval, text), conditions)
        elif not self.jerks % 2 ** (_JERKS_KEPT // 2):
            self._end("noise", time, conditions)
        self.noisy_at = self.count if "noise" in self.faults else self.noisy_at
        return "noise" in self.faults or (self.jerks % 2**6).bit_count() > 3  # one spike makes three

    def _profile(self) -> None:
        if not self.drives:  # only a driver is judged by how it usually changes
            del self.recent[:-2]
            return
        if self.count > _SEASONED and self.count % _PROFILE_EVERY:
            return
        del self.recent[:-_PROFILE_EVERY]
        if self.count - self.noisy_at > _PROFILE_EVERY or not self.noisy_at:
            recent = np.fromiter(self.recent, float, len(self.recent))
            steps = recent[1:] - recent[:-1]
            jumps, bends, rank = np.sort(np.abs(steps)), np.sort(np.abs(steps[1:] - steps[:-1])), -1 - len(steps) // 64
            # A calm spell should not make the next lively one a fault, so these fall slowly.
            self.jump, self.bend = max(float(jumps[rank]), 0.9 * self.jump), max(float(bends[rank]), 0.9 * self.bend)
            self.change, self.profiled_interval = float(jumps.sum()) / len(jumps), self.pace.interval
