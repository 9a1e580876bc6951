"""A driver that has grown noisy. That would pass for a weaker response, so such readings are not used."""

from dataclasses import dataclass, field

from monitor.sensors.profile import MEASURED_OVER, Habits
from monitor.sensors.value_check import Inspection, ValueCheck
from monitor.sensors.verdicts import GOOD, SUSPECT, SensorFault

_JERK = 1.5  # times a large second difference
_WINDOW, _MOST_JERKS = 32, 10  # readings, and the jerks among them that are no fault
_CALM = 16  # readings without a jerk, which end the fault
_SPIKE_WINDOW, _JERKS_OF_ONE_SPIKE = 6, 3
_SMOOTH = 0.6  # of its range; a signal that usually bends by more has no smoothness to lose
_SLOWER = 1.5  # times the interval of its profile, beyond which larger changes are to be expected


@dataclass
class DriverNoiseCheck(ValueCheck):
    kind = "noise"
    screens = False

    jerks: list[int] = field(default_factory=list)  # the numbers of the latest readings that bent far more than usual
    noisy_at: int = 0  # the number of the last reading under this fault

    def applies_to(self, sensor: Inspection) -> bool:
        return sensor.role == "driver"

    def take(self, sensor: Inspection, time: int, value: float) -> int:
        seen = sensor.seen
        if not seen.bend:
            return GOOD
        bend = abs(seen.recent[-3] - 2 * seen.recent[-2] + value)
        if bend > _JERK * seen.bend and not sensor.settings.range and _is_smooth(sensor, time):
            self.jerks = [*self.jerks, seen.count][-_WINDOW:]
        if not (self.failed or (self.jerks and self._within(seen, _CALM))):
            return GOOD
        if self._within(seen, _WINDOW) > _MOST_JERKS:
            text = "has grown noisy: it jumps far more than it used to. If that is real, set its range"
            sensor.found += self._begin(SensorFault(time, self.kind, time - _WINDOW // 2 * _wait(sensor), text))
        elif not self._within(seen, _CALM):
            sensor.found += self._end(self.kind, time)
        if self.failed:
            self.noisy_at = seen.count
        return SUSPECT if self.failed or self._within(seen, _SPIKE_WINDOW) > _JERKS_OF_ONE_SPIKE else GOOD

    def spoils(self, seen: Habits) -> bool:
        """Whether the recent readings hold noisy ones, and so do not show what is usual."""
        return bool(self.noisy_at) and seen.count - self.noisy_at <= MEASURED_OVER

    def _within(self, seen: Habits, readings: int) -> int:
        oldest = seen.count - readings
        if not self.jerks or self.jerks[-1] <= oldest:
            return 0
        return sum(number > oldest for number in self.jerks)


def _wait(sensor: Inspection) -> int:
    """For the latest reading: the usual interval, or any longer pause."""
    return max(sensor.cadence.interval, sensor.cadence.latest_pause)


def _is_smooth(sensor: Inspection, time: int) -> bool:
    seen = sensor.seen
    rests_at_zero = seen.low == 0
    is_known = seen.is_seasoned(time) and _wait(sensor) < _SLOWER * seen.interval
    return is_known and not rests_at_zero and _JERK * seen.bend < _SMOOTH * seen.width
