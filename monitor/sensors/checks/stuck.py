"""A sensor that holds one value. Repeats are judged against its own longest, so a coarse one may repeat for days."""

from dataclasses import dataclass

from monitor.sensors.profile import Habits
from monitor.sensors.value_check import Inspection, ValueCheck
from monitor.sensors.verdicts import GOOD, SUSPECT, SensorFault
from monitor.times import DAY, HOUR, spoken

_CHANGES_KNOWN = 48  # changes of value, after which its habits are known
_SUSPECT, _STUCK = 2, 4  # times its longest run
_FEWEST_REPEATS = 5
_COARSE = 3  # a sensor that has rightly repeated this often must also be stuck for a day
_RANGE_DEVIATIONS = 5  # the range seen so far stands for about this many standard deviations


@dataclass
class StuckCheck(ValueCheck):
    kind = "stuck"
    order = 2

    repeats: int = 0
    since: int = 0  # the time of the value that is repeated
    longest: int = 0  # run of repeats that was no fault
    changes: int = 0  # of value

    def take(self, sensor: Inspection, time: int, value: float) -> int:
        if value == sensor.seen.value:
            self.repeats += 1
            return SUSPECT if self._is_frozen(sensor, time) else GOOD
        if self.repeats > self.longest and (not self.failed or self._holds_most(sensor.seen)):
            self.longest = self.repeats
        self.repeats, self.since = 0, time
        self.changes += 1
        if self.failed:
            sensor.found += self._end(self.kind, time)
        return GOOD

    def _is_frozen(self, sensor: Inspection, time: int) -> bool:
        """Whether this repeat is in doubt. It also finds the fault, once the repeats have lasted.

        A coarse gauge rightly holds one value on a bearing that has seized, so its readings are still judged.
        """
        if sensor.may_repeat or self.changes < _CHANGES_KNOWN or self.repeats <= max(1, _SUSPECT * self.longest):
            return False
        is_fine = self.longest < _COARSE and not self._holds_most(sensor.seen)
        lasted = time - self.since
        may_have_seized = sensor.role == "response" and not is_fine
        if self.repeats >= max(_FEWEST_REPEATS, _STUCK * self.longest) and (is_fine or lasted >= DAY):
            what = "is stuck, or what it measures has stopped" if may_have_seized else "is stuck"
            text = f"{what}: it has read {sensor.seen.value:g} since {spoken(self.since)}"
            sensor.found += self._begin(SensorFault(time, self.kind, self.since, text))
            return not may_have_seized
        alarm_is_near = lasted >= HOUR and _STUCK * self.longest * sensor.cadence.interval <= DAY
        return not may_have_seized and (self.failed or is_fine or alarm_is_near)

    def unseen_drift(self, sensor: Inspection) -> float:
        """How far the true value may have moved during these repeats, in its standard deviations."""
        seen = sensor.seen
        if sensor.may_repeat or self.repeats <= max(1, self.longest // 2) or not seen.width:
            return 0.0
        return round(min(1, _RANGE_DEVIATIONS * self.repeats * seen.change / seen.width), 3)

    def _holds_most(self, seen: Habits) -> bool:
        """Whether most of its readings repeat the last, as those of a coarse gauge or a stepped load do."""
        return 2 * self.changes < seen.count
