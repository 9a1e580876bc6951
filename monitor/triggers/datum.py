"""What a channel's movement is counted from."""

import math
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints, forward_filled, no_floats
from monitor.learning.fitted import Fitted
from monitor.model.features import Feature
from monitor.readings import FOR_A_MEDIAN


@dataclass
class Datum:
    """A swing is the reversible part, about its mean."""

    value: float | None = None  # the median of the first readings
    time: int = 0  # when it was taken
    swing: float = 0.0  # then, once a model can tell
    features: Floats = field(default_factory=no_floats)  # the drivers' then
    shift: float = 0.0  # by which later fits have raised all swings, as their means are of other weather
    latest_swing: float | None = None
    level: float | None = None  # the latest median
    is_resuming: bool = False  # from that level, with a new sensor
    step: float = 0.0  # by which the old one moved with each reading
    offset: float = 0.0  # what new sensors have added, beyond the channel's zero

    def swings(self, known: Floats, is_given: bool) -> Floats:
        """Since the datum. Where one is NaN the last holds. A datum that the user gives is for average conditions."""
        then = self.shift + (0.0 if is_given else self.swing)
        filled = forward_filled(known, np.nan if self.latest_swing is None else self.latest_swing)
        self.latest_swing = None if math.isnan(filled[-1]) else float(filled[-1])
        return np.where(np.isnan(filled), 0.0, filled - then)

    def note(self, fit: Fitted, names: list[Feature], shift: float | None) -> None:
        """Take the datum's swing from a fit, if that began with the same readings. The first fit has no `shift`."""
        healthy = fit.healthy
        self.shift += shift or 0.0
        self.latest_swing = None if self.latest_swing is None else self.latest_swing + (shift or 0.0)
        if 0 <= self.time - healthy.baseline.first <= 2 * FOR_A_MEDIAN * healthy.model.interval:
            self.swing = healthy.first_swing - self.shift
        elif shift is None and len(self.features):
            features = self.features[[names.index(name) for name in healthy.model.features]]
            self.swing = float(fit.normal(np.zeros(1), features[None])[0]) - healthy.middle

    def resume(self, latest: Floats) -> None:
        """Go on with a new sensor, as steadily as the old one's `latest` readings were moving."""
        changes = np.diff(latest)
        is_steady = len(changes) > 2 and abs(np.sign(changes).sum()) == len(changes)
        self.is_resuming, self.step = self.level is not None, float(min(changes, key=abs)) if is_steady else 0.0

    @property
    def is_pending(self) -> bool:
        return self.value is None or self.is_resuming

    def follow(self, times: Ints, levels: Floats) -> int:
        """Returns the index of the first of those medians from which the datum and the `offset` are known."""
        known = np.flatnonzero(np.isfinite(levels))
        if self.is_resuming:
            self.level = (self.level or 0.0) + self.step * (int(known[0]) + 1 if len(known) else len(levels))
        if not len(known):
            return len(levels) if self.is_pending else 0
        first = int(known[0]) if self.is_pending else 0
        if self.value is None:
            self.value, self.time = float(levels[first]), int(times[first])
        elif self.is_resuming:
            self.offset = float(levels[first]) - (self.level or 0.0)
        self.level, self.is_resuming = float(levels[known[-1]]) - self.offset, False
        return first
