"""A sensor that holds one value. Repeats are judged against its own longest, so a coarse one may repeat for days."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.sensors.profile import Profile
from monitor.sensors.verdicts import Check, Condition
from monitor.times import DAY, HOUR, spoken

_CHANGES_KNOWN = 48  # changes of value, after which its habits are known
_SUSPECT, _STUCK = 2, 4  # times its longest run
_FEWEST_REPEATS = 5
_COARSE = 3  # a sensor that has rightly repeated this often must also be stuck for a day
_RANGE_DEVIATIONS = 5  # the range seen so far stands for about this many standard deviations


@dataclass
class StuckCheck(Check):
    repeats: int = 0
    since: int = 0  # the time of the value that is repeated
    longest: int = 0  # run of repeats that was no fault
    changes: int = 0  # of value

    def change(self, seen: Profile, time: int) -> list[Condition]:
        if not self.failed or self._holds_most(seen):
            self.longest = max(self.longest, self.repeats)
        self.repeats, self.since, self.changes = 0, time, self.changes + 1
        return self._end("stuck", time)

    def repeat(
        self, seen: Profile, may_repeat: bool, is_response: bool, interval: int, time: int
    ) -> tuple[bool, list[Condition]]:
        """Whether the reading is in doubt, and the fault if it now begins.

        A coarse gauge rightly holds one value on a bearing that has seized, so its readings are still judged.
        """
        self.repeats += 1
        if may_repeat or self.changes < _CHANGES_KNOWN or self.repeats <= max(1, _SUSPECT * self.longest):
            return False, []
        is_fine, lasted = self.longest < _COARSE and not self._holds_most(seen), time - self.since
        may_have_seized = is_response and not is_fine
        if self.repeats >= max(_FEWEST_REPEATS, _STUCK * self.longest) and (is_fine or lasted >= DAY):
            what = "is stuck, or what it measures has stopped" if may_have_seized else "is stuck"
            text = f"{what}: it has read {seen.value:g} since {spoken(self.since)}"
            return not may_have_seized, self._begin(Condition(time, "stuck", self.since, text))
        alarm_is_near = lasted >= HOUR and _STUCK * self.longest * interval <= DAY
        return not may_have_seized and (self.failed or is_fine or alarm_is_near), []

    def unseen_drift(self, seen: Profile) -> float:
        """How far the true value may have moved during these repeats, in its standard deviations."""
        if self.repeats <= max(1, self.longest // 2) or not seen.width:
            return 0.0
        return round(min(1, _RANGE_DEVIATIONS * self.repeats * seen.change / seen.width), 3)

    def harmless_repeats(self, changes: Floats) -> Ints | None:
        """For readings that change by `changes`, how often each value came just before; None if that may matter."""
        allowed, repeats = max(self.longest // 2, min(self.longest, 1)), np.zeros(len(changes), np.int64)
        for row in (changes == 0).nonzero()[0].tolist():
            repeats[row] = 1 + (repeats[row - 1] if row else self.repeats)
            if repeats[row] > allowed:
                return None
        return None if self.repeats > allowed or repeats[-1] >= len(changes) else repeats

    def keep(self, times: Ints, repeats: Ints) -> None:
        """Note readings whose repeats were harmless."""
        self.repeats, self.since = int(repeats[-1]), int(times[-1 - repeats[-1]])
        self.changes += int(np.count_nonzero(repeats == 0))

    def _holds_most(self, seen: Profile) -> bool:
        """Of its values, as a coarse gauge or a stepped load does."""
        return 2 * self.changes < seen.count
