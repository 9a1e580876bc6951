"""A driver that reports only when its value has changed by some amount. Between its readings, that value holds."""

from dataclasses import dataclass, field

import numpy as np

_LOOKED_AT = 24  # readings
_LONG, _FEWEST_LONG = 2.5, 4  # times the shortest wait; and so many of them show the habit
_AS_SMALL = 2.5  # times the smallest change, which none after a long wait exceeds
_SERVES = 3  # times its longest wait


@dataclass
class OnChange:
    """Another sensor's change grows with the wait, and its smallest is far below the usual."""

    readings: list[tuple[int, float]] = field(default_factory=list)  # since it was last looked at
    step: float = 0.0  # the least change that it reports; 0 unless it has the habit
    shortest: int = 0  # of its waits
    longest: int = 0

    @property
    def serves_for(self) -> int:
        return _SERVES * self.longest if self.step else 0

    def note(self, time: int, value: float, is_regular: bool) -> None:
        if is_regular and not self.step:
            self.readings = []
            return
        if self.step and self.readings and abs(value - self.readings[-1][1]) <= _AS_SMALL * self.step:
            self.longest = max(self.longest, time - self.readings[-1][0])
        self.readings.append((time, value))
        if len(self.readings) == _LOOKED_AT:
            self._look()

    def _look(self) -> None:
        waits, changes = (np.abs(np.diff(column)) for column in zip(*self.readings, strict=True))
        self.readings, is_long, least = self.readings[-1:], waits > _LONG * waits.min(), float(changes.min())
        if least < self.step / 2:
            self.step = 0.0
        elif not self.step and is_long.sum() >= _FEWEST_LONG and changes[is_long].max() <= _AS_SMALL * least:
            self.step, self.shortest, self.longest = least, int(waits.min()), int(waits.max())
