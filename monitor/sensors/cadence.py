"""How often a signal usually reports, and so how long a silence is still normal."""

from dataclasses import dataclass, field
from statistics import median_high

from monitor.times import DAY, HOUR, MINUTE

_INTERVALS = 16  # the usual interval is the median of this many
_MISSED = 5  # readings, which make a silence
SHORTEST_SILENCE = 15 * MINUTE
_PAUSE = 3  # usual intervals, beyond which a wait is a pause
_PAUSES_KEPT = 16
_HABIT, _HABIT_MEMORY = 3, 12  # this many pauses, each within this many of its own lengths, are a habit
_SAME_HOUR = 2 * HOUR  # if they end within this of one time of day
_SLOW_MEMORY = 100  # of its own intervals, for which a slower cadence may come back


@dataclass
class Cadence:
    """`interval` is 0 until two readings have come."""

    last: int | None = None
    interval: int = 0
    intervals: list[int] = field(default_factory=list)
    settled: bool = False
    slowest: int = 0  # the longest usual interval of late
    slowest_at: int = 0  # and when it last held
    pauses: list[tuple[int, int]] = field(default_factory=list)  # the end and length of the last few

    def note(self, time: int) -> None:
        if self.last is not None:
            elapsed = time - self.last
            if self.interval and elapsed > _PAUSE * self.interval:
                self.pauses = [*self.pauses, (time, elapsed)][-_PAUSES_KEPT:]
            self.intervals.append(elapsed)
            if len(self.intervals) == _INTERVALS:
                self.interval, self.intervals, self.settled = median_high(self.intervals), [], True
                if self.interval >= self.slowest or time - self.slowest_at > _SLOW_MEMORY * self.slowest:
                    self.slowest, self.slowest_at = self.interval, time
            elif not self.settled:
                self.interval = median_high(self.intervals)
        self.last = time

    @property
    def is_steady(self) -> bool:
        """Whether all the latest readings have come at the usual interval."""
        is_usual = self.settled and self.slowest == self.interval
        return is_usual and self.intervals.count(self.interval) == len(self.intervals)

    @property
    def patience(self) -> int | None:
        """How long a silence is still normal."""
        if self.last is None or not self.interval:
            return None
        slower = min(self.latest_pause * 3 // 2, DAY)  # it may be the first of a slower cadence
        return max(_MISSED * self.interval, _PAUSE * self.slowest, SHORTEST_SILENCE, 2 * self._habit, slower)

    @property
    def _habit(self) -> int:
        """The length of pauses that keep ending at one time of day, as nights and weekends do. Dropouts do not."""
        recent = [(end, length) for end, length in self.pauses if (self.last or 0) - end < _HABIT_MEMORY * length]
        habit, slack = 0, max(_SAME_HOUR, self.interval)
        for time, _ in recent:
            alike = sorted(length for end, length in recent if (end - time + slack) % DAY <= 2 * slack)
            if len(alike) >= _HABIT:
                habit = max(habit, alike[-2])
        return habit

    @property
    def latest_pause(self) -> int:
        """The wait for the latest reading, if that was a pause."""
        return self.pauses[-1][1] if self.pauses and self.pauses[-1][0] == self.last else 0
