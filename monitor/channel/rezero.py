"""A new sensor's zero is whatever keeps the departure as it was before the sensor was changed."""

from dataclasses import dataclass, field

from monitor.motion.findings import Finding
from monitor.settings import Action
from monitor.times import DAY, from_datetime

_READINGS = 3  # on which the zero is measured
_SOON = 7 * DAY  # a jump this soon after the stated time, or within those readings, is the new sensor's


@dataclass
class Rezero:
    action: Action
    offsets: list[float] = field(default_factory=list)
    seen: int = 0

    @property
    def time(self) -> int:
        return from_datetime(self.action.time)

    @property
    def needed(self) -> int:
        return _READINGS - len(self.offsets)

    def add(self, offsets: list[float]) -> None:
        self.offsets += offsets

    def excused(self, count: int) -> int:
        """How many of `count` further readings escape the limits on the value: only the first few, zero or no zero."""
        left, self.seen = max(_READINGS - self.seen, 0), self.seen + count
        return left

    def own_jump(self, jumps: list[Finding], interval: int) -> Finding | None:
        """The jump that the change of sensor made, if any.

        One before the stated time is never forgiven: a sensor is often changed because it showed real damage.
        """
        until = self.time + max(_SOON, _READINGS * interval)
        return next((jump for jump in jumps if self.time <= jump.onset <= until), None)
