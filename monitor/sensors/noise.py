"""A sensor that has grown noisy. A driver is judged on its own readings, and a response on what its model leaves."""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats
from monitor.events import BatchTest
from monitor.figures import figure
from monitor.sensors.profile import MEASURED_OVER, Profile
from monitor.sensors.verdicts import Check, Condition

_JERK = 1.5  # times a large second difference
_WINDOW, _MOST_JERKS = 32, 10  # readings, and the jerks among them that are no fault
_CALM = 16  # readings without a jerk, which end the fault
_SPIKE_WINDOW, _JERKS_OF_ONE_SPIKE = 6, 3
_SMOOTH = 0.6  # of its range; a signal that usually bends by more has no smoothness to lose
_SLOWER = 1.5  # times the interval of its profile, beyond which larger changes are to be expected
_NOISY = 3.0  # times the baseline's scatter
_BATCHES = 2  # in a row, which begin or end a response's fault


@dataclass
class DriverNoiseCheck(Check):
    """Noise in a driver would pass for a weaker response, so such readings are not used."""

    jerks: list[int] = field(default_factory=list)  # the numbers of the latest readings that bent far more than usual
    noisy_at: int = 0  # the number of the last reading under this fault

    def take(self, seen: Profile, has_range: bool, interval: int, time: int) -> tuple[bool, list[Condition]]:
        """Whether the latest reading is in doubt, and the fault if it begins or ends."""
        first, second, third = seen.recent[-3:]
        if abs(first - 2 * second + third) > _JERK * seen.bend and not has_range and _is_smooth(seen, interval, time):
            self.jerks = [*self.jerks, seen.count][-_WINDOW:]
        if not self.failed and not self._within(seen, _CALM):
            return False, []
        conditions = []
        if self._within(seen, _WINDOW) > _MOST_JERKS:
            text = "has grown noisy: it jumps far more than it used to. If that is real, set its range"
            conditions = self._begin(Condition(time, "noise", time - _WINDOW // 2 * interval, text))
        elif not self._within(seen, _CALM):
            conditions = self._end("noise", time)
        if self.failed:
            self.noisy_at = seen.count
        return self.failed or self._within(seen, _SPIKE_WINDOW) > _JERKS_OF_ONE_SPIKE, conditions

    def would_pass(self, seen: Profile, changes: Floats) -> bool:
        has_jerk = seen.bend and np.abs(changes[1:] - changes[:-1]).max() > _JERK * seen.bend
        return not has_jerk and not self._within(seen, _CALM)

    def spoils(self, seen: Profile) -> bool:
        """Whether the recent readings hold noisy ones, and so do not show what is usual."""
        return bool(self.noisy_at) and seen.count - self.noisy_at <= MEASURED_OVER

    def _within(self, seen: Profile, readings: int) -> int:
        oldest = seen.count - readings
        if not self.jerks or self.jerks[-1] <= oldest:
            return 0
        return sum(number > oldest for number in self.jerks)


def _is_smooth(seen: Profile, interval: int, time: int) -> bool:
    rests_at_zero = seen.low == 0
    is_known = seen.is_seasoned(time) and interval < _SLOWER * seen.interval
    return is_known and not rests_at_zero and _JERK * seen.bend < _SMOOTH * seen.width


@dataclass
class ResponseNoiseCheck:
    rough: int = 0  # batches in a row
    smooth: int = 0

    def take(self, test: BatchTest, interval: int, is_moving: bool) -> list[Condition]:
        """A slope that slides in jerks cannot be told from a noisy sensor, so then neither is blamed."""
        self.rough = self.rough + 1 if test.roughness > _NOISY else 0
        self.smooth = self.smooth + 1 if test.roughness == 1 else 0
        if self.rough == _BATCHES:
            cause = "has grown noisy, or the movement is jerky" if is_moving else "has grown noisy"
            text = f"{cause}: its scatter is {figure(test.roughness)} times the baseline's"
            return [Condition(test.time, "noise", test.time - _BATCHES * test.dof * interval, text)]
        return [Condition(test.time, "noise")] if self.smooth == _BATCHES else []
