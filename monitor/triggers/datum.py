"""What a channel's movement is counted from."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.learning.fitted import Healthy
from monitor.triggers.medians import WIDTH


@dataclass
class Datum:
    """A swing is the reversible part, about its mean."""

    value: float | None = None  # the median of the first readings
    time: int = 0  # when it was taken
    swing: float = 0.0  # then, once a model can tell
    latest_swing: float | None = None
    level: float | None = None  # the latest median
    is_resuming: bool = False  # from that level, with a new sensor
    offset: float = 0.0  # what new sensors have added, until a fit measures that

    def swings(self, known: Floats, is_given: bool) -> Floats:
        """Since the datum. Where one is NaN the last holds. A datum that the user gives is for average conditions."""
        then = 0.0 if is_given else self.swing
        held = np.append(np.nan if self.latest_swing is None else self.latest_swing, known)
        filled = held[np.maximum.accumulate(np.isfinite(held) * np.arange(len(held)))][1:]
        self.latest_swing = None if np.isnan(filled[-1]) else float(filled[-1])
        return np.where(np.isnan(filled), 0.0, filled - then)

    def note(self, healthy: Healthy) -> None:
        """A fit knows its swing, if it began with the same readings."""
        if 0 <= self.time - healthy.baseline.first <= 2 * WIDTH * healthy.model.interval:
            self.swing = healthy.first_swing

    @property
    def is_pending(self) -> bool:
        return self.value is None or self.is_resuming

    def follow(self, times: Ints, levels: Floats) -> int:
        """Returns the index of the first of those medians from which the datum and the `offset` are known."""
        if not len(known := np.flatnonzero(np.isfinite(levels))):
            return len(levels) if self.is_pending else 0
        first = int(known[0]) if self.is_pending else 0
        if self.value is None:
            self.value, self.time = float(levels[first]), int(times[first])
        elif self.is_resuming:
            self.offset = float(levels[first]) - (self.level or 0.0)
        self.level, self.is_resuming = float(levels[known[-1]]) - self.offset, False
        return first
