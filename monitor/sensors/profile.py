"""What a sensor has shown so far, which the checks take as usual for it."""

from dataclasses import dataclass, field

import numpy as np

from monitor.times import DAY

MEASURED_OVER = 512  # readings; the usual changes are measured anew after each run of this many
_MEASURED_EARLY_EVERY = 16  # and more often until the sensor is seasoned
_SEASONED_READINGS, _SEASONED_TIME = 256, 7 * DAY
_LARGE = 64  # one change in this many is a large one
_SLOWING = 1.4  # at most, at one measuring, since most of its readings may be from before the cadence slowed
_FADING = 0.9  # a calm spell should not make the next lively one a fault, so what is large falls slowly


@dataclass
class Habits:
    count: int = 0  # of sound readings
    first: int = 0  # the time of the first
    value: float | None = None  # the latest
    low: float = 0.0
    high: float = 0.0
    recent: list[float] = field(default_factory=list)
    change: float = 0.0  # mean size of a change between readings
    jump: float = 0.0  # a large one
    bend: float = 0.0  # a large second difference
    interval: int = 0  # between the readings on which those were measured

    @property
    def width(self) -> float:
        return self.high - self.low

    def is_seasoned(self, time: int) -> bool:
        return self.count >= _SEASONED_READINGS and time - self.first >= _SEASONED_TIME

    def has_seen(self, value: float) -> bool:
        return self.value is not None and self.low <= value <= self.high

    def add(self, time: int, value: float) -> None:
        if self.value is None:
            self.first, self.low, self.high = time, value, value
        elif value < self.low:
            self.low = value
        elif value > self.high:
            self.high = value
        self.count += 1
        self.recent.append(value)
        self.value = value

    @property
    def is_due(self) -> bool:
        return not self.count % (MEASURED_OVER if self.count > _SEASONED_READINGS else _MEASURED_EARLY_EVERY)

    def measure_changes(self, interval: int) -> None:
        changes = np.diff(self.recent)
        jumps, bends = np.sort(np.abs(changes)), np.sort(np.abs(np.diff(changes)))
        large = -1 - len(changes) // _LARGE
        self.jump = max(float(jumps[large]), _FADING * self.jump)
        self.bend = max(float(bends[large]), _FADING * self.bend)
        self.change, self.interval = float(jumps.mean()), min(interval, round(_SLOWING * self.interval) or interval)
