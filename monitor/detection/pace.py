"""How often a signal usually reports, and so when it has fallen silent."""

from dataclasses import dataclass, field
from statistics import median_high

from monitor.times import MINUTE

_INTERVALS = 16  # the usual interval is the median of this many
_MISSED = 5
_PAUSES = 16
_SHORTEST_SILENCE = 15 * MINUTE
_SLOW_MEMORY = 100  # of its own intervals, for which a slower pace may come back


@dataclass
class Pace:
    """`interval` is 0 until two readings have come."""

    last: int | None = None
    interval: int = 0
    intervals: list[int] = field(default_factory=list)
    settled: bool = False
    slowest: tuple[int, int] = (0, 0)  # the longest usual interval of late, and when it last held
    pauses: list[tuple[int, int]] = field(default_factory=list)  # the end and length of the last few

    def note(self, time: int) -> None:
        if self.last is not None:
            elapsed = time - self.last
            if elapsed > 3 * self.interval > 0:
                self.pauses = [*self.pauses[1 - _PAUSES :], (time, elapsed)]
            self.intervals.append(elapsed)
            if len(self.intervals) == _INTERVALS:
                self.interval, self.intervals, self.settled = median_high(self.intervals), [], True
                if self.interval >= self.slowest[0] or time - self.slowest[1] > _SLOW_MEMORY * self.slowest[0]:
                    self.slowest = self.interval, time
            elif not self.settled:
                self.interval = median_high(self.intervals)
        self.last = time

    @property
    def is_steady(self) -> bool:
        return self.settled and self.slowest[0] == self.interval and set(self.intervals) <= {self.interval}

    def keep(self, count: int) -> None:
        """Note `count` further readings, each at the usual interval, while it `is_steady`."""
        self.last = (self.last or 0) + count * self.interval
        blocks, left = divmod(len(self.intervals) + count, _INTERVALS)
        self.intervals = [self.interval] * left
        if blocks:
            self.slowest = self.interval, self.last - left * self.interval

    @property
    def patience(self) -> int | None:
        """How long a silence is still normal. Pauses that keep coming are a habit, as of nights and weekends."""
        if self.last is None or not self.interval:
            return None
        pauses = [length for end, length in self.pauses if self.last - end < 12 * length]
        habit = sorted(pauses)[-2] if len(pauses) > 2 else 0
        return max(_MISSED * self.interval, 3 * self.slowest[0], _SHORTEST_SILENCE, 2 * habit)
