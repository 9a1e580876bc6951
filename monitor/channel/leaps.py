"""A driver that leaps further than it ever did, while the structure stays where it was, is at fault itself.

Its unit has changed, or it was reset. No check of its own readings can tell, since each may be a possible one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor import tuning
from monitor.alarms import endings
from monitor.alarms.observations import AlarmCondition, ConditionEnded, Observation
from monitor.arrays import Floats, no_floats, some, waits
from monitor.intake.alignment import Aligned
from monitor.model.features import Feature
from monitor.times import NEVER, spoken

LEAP = "leap"  # the family and kind of its alarms

_FURTHER = 2.0  # times the largest change that the fit has seen
_FOLLOWED = 1 / 3  # of what the model then misses by: a response that changes by more did not stay
_TOLD, _AGREED = 3, 12  # readings in a row that raise the alarm, and that end it
_FORGETS = 3  # times as long as it was away
_AGREES = 2.0  # standard deviations


@dataclass
class DriverLeapCheck:
    last: Floats = field(default_factory=no_floats)  # the latest sound response, and then each driver's value
    time: int = 0  # of those
    doubted: str = ""  # what leapt, while it is in doubt
    since: int = 0
    driver: int = 0  # its column
    size: float = 0.0
    until: int = NEVER  # at the latest, once it has leapt back
    missed: int = 0  # readings since
    agreed: int = 0  # of the latest, in a row

    def _table(self, part: Aligned, drivers: Sequence[str]) -> Floats:
        """The `last` row, and then one for each of the readings."""
        table = np.empty((1 + len(part), 1 + len(drivers)))
        table[1:, 0], table[1:, 1:] = part.responses.values, part.select([Feature(name, 0.0) for name in drivers])[0]
        table[0] = self.last if len(self.last) else table[1]
        return table

    def before_one(self, part: Aligned, drivers: Sequence[str], largest: Floats, step: int) -> int:
        """How many of those sound readings come before any leap. A driver may wander further in a longer wait."""
        if not len(part) or not some(is_known := largest > 0):
            return len(part)
        table, times = self._table(part, drivers), part.responses.times
        allowed = _FURTHER * largest * np.sqrt(np.maximum(waits(times, self.time) / step, 1))[:, None]
        has_leapt = (np.abs(table[1:, 1:] - table[:-1, 1:]) > allowed) & is_known
        count = int(has_leapt.any(axis=1).argmax()) if some(has_leapt) else len(part)
        self.last, self.time = table[count].copy(), int(times[count - 1]) if count else self.time
        return count

    def weigh(self, reading: Aligned, drivers: Sequence[str], largest: Floats, miss: float, band: float) -> None:
        """The one reading that has leapt, and that the model misses by so much."""
        before, self.last = self._table(reading, drivers)
        changes, self.time = np.abs(self.last - before), int(reading.responses.times[0])
        if abs(miss) > tuning.WILD * band and changes[0] < _FOLLOWED * abs(miss):
            column = int(np.argmax(changes[1:] / np.where(largest > 0, largest, np.inf))) + 1
            self.doubted = f"{drivers[column - 1]} leapt from {before[column]:g} to {self.last[column]:g}"
            self.driver, self.size, self.until = column, float(self.last[column] - before[column]), NEVER
            self.since, self.missed, self.agreed = self.time, 0, 0

    def follow(
        self, part: Aligned, drivers: Sequence[str], misses: Floats, band: float
    ) -> tuple[int, list[Observation]]:
        """Sound readings under a doubt. Returns how many it took for that to end, or all."""
        observed, table = list[Observation](), self._table(part, drivers)
        self.last, is_back = table[-1], np.diff(table[:, self.driver]) / self.size < -1 / 2
        for count, (time, miss) in enumerate(zip(part.responses.times.tolist(), misses.tolist(), strict=True), 1):
            if is_back[count - 1]:  # its lags need a while to forget
                self.until = min(self.until, time + _FORGETS * (time - self.since))
            agrees = abs(miss) < _AGREES * band
            self.missed, self.agreed = self.missed + (not agrees), (self.agreed + 1) * agrees
            if self.missed == _TOLD and not agrees:
                observed.append(self._seen(time))
            if self.agreed >= (_AGREED if self.missed >= _TOLD else 1) or time >= self.until:
                self.doubted, self.last = "", no_floats()
                return count, [*observed, ConditionEnded(LEAP, time, endings.WATCHED_AGAIN)]
        return len(part), observed

    def _seen(self, time: int) -> AlarmCondition:
        text = (
            f"its driver {self.doubted} on {spoken(self.since)}, and the structure did not follow. Check that sensor's "
            "unit, or whether it was reset. Until they agree again, only the limits that need no model apply."
        )
        return AlarmCondition(LEAP, time, "sensor", self.since, {"kind": LEAP, "level": "amber", "text": text})
