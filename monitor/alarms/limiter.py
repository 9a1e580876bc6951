"""Amber and red limits, with persistence on the way out and hysteresis on the way back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from monitor.arrays import every
from monitor.readings import SPARSE, Series
from monitor.settings import Limit
from monitor.times import DAY

INSIDE, AMBER, RED = range(3)

_DEADBAND = 0.05  # of the band's width, or of the limit itself if that is less
_IN_A_ROW = 3
_OFF_DELAY = DAY  # or the daily cycle would raise and clear the alarm each day


class Persistence(NamedTuple):
    """How many readings in a row must pass a limit."""

    dense: int
    sparse: int


OF_A_VALUE, OF_A_DEPARTURE, AT_ONCE = Persistence(_IN_A_ROW, 1), Persistence(_IN_A_ROW, 2), Persistence(1, 1)


def level_of(limit: Limit, value: float, deadband: float = 0.0) -> int:
    for level, band in ((RED, limit.red), (AMBER, limit.amber)):
        if band:
            low, high = (deadband * min(band[1] - band[0], abs(edge)) for edge in band)
            if not band[0] + low <= value <= band[1] - high:
                return level
    return INSIDE


def edge_of(limit: Limit, level: int, value: float) -> float | None:
    """That level's limit on the side of `value`."""
    if not (band := limit.red if level == RED else limit.amber):
        return None
    low, high = band
    middle = 0 if low < 0 < high else (low + high) / 2
    return high if value >= middle else low


@dataclass(frozen=True)
class Crossing:
    time: int
    onset: int
    level: int
    value: float


@dataclass
class Limiter:
    level: int = INSIDE
    last: int | None = None
    above: list[tuple[int, int]] = field(default_factory=list)  # time and level of readings in a row past `level`
    below: list[int] = field(default_factory=list)  # since when readings have been back, how many, their worst level
    late_above: int = 0  # how many of the latest to arrive were late ones, past a limit

    @property
    def is_held(self) -> bool:
        """As by a logger whose clock was set back, and not by one late spike."""
        return self.late_above > 1

    def advance(self, limit: Limit, readings: Series, needed: Persistence) -> list[Crossing]:
        low, high = limit.inner
        self.late_above = 0 if len(readings) else self.late_above
        if len(readings) and not self.level and every((low <= readings.values) & (readings.values <= high)):
            self.last, self.above = int(readings.times[-1]), []
            return []
        crossings = []
        for time, value in readings.pairs():
            if crossing := self._rise(limit, time, value, needed) or self._fall(limit, time, value):
                self.level, self.above, self.below = crossing.level, [], []
                crossings.append(crossing)
            self.last = time
        return crossings

    def fits(self, limit: Limit) -> bool:
        """Whether `limit` has the level that stands."""
        return not self.level or edge_of(limit, self.level, 0) is not None

    def late(self, limit: Limit, readings: Series) -> list[Crossing]:
        """Check late readings. Each has no neighbours to confirm it, so it counts alone. None lowers the level."""
        crossings = []
        for time, value in readings.pairs():
            level = level_of(limit, value)
            self.late_above = self.late_above + 1 if level > INSIDE else 0
            if level > self.level:
                self.level, self.above, self.below = level, [], []
                crossings.append(Crossing(time, time, level, value))
        return crossings

    def _rise(self, limit: Limit, time: int, value: float, needed: Persistence) -> Crossing | None:
        level = level_of(limit, value)
        self.above = [*self.above, (time, level)] if level > self.level else []
        count = needed.sparse if self.last is not None and time - self.last >= SPARSE else needed.dense
        if len(self.above) < count:
            return None
        return Crossing(time, self.above[-count][0], min(level for _, level in self.above[-count:]), value)

    def _fall(self, limit: Limit, time: int, value: float) -> Crossing | None:
        if not self.level or (level := level_of(limit, value, _DEADBAND)) >= self.level:
            self.below = []
            return None
        since, count, worst = self.below or (time, 0, level)
        self.below = [since, count + 1, max(worst, level)]
        settled = count + 1 >= _IN_A_ROW and time - since >= _OFF_DELAY
        return Crossing(time, since, max(worst, level), value) if settled else None
