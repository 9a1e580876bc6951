"""The three statistics, each over windows of the latest 1, 2, 4, ... readings.

LEVEL is a window's mean departure. STEP is that less the mean of the three windows before. GAIN is the share by which
the response in it has changed. The same code serves the readings as they come and the healthy past.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints, Mask, running_sums
from monitor.motion.pyramid import GAIN_SUM, GAIN_WEIGHT, Pyramid

LEVEL, STEP, GAIN = range(3)

_BEFORE = 3  # windows


@dataclass(frozen=True)
class Windows:
    """Arrays are (ends, sizes). They hold edges of the pyramid's blocks, so a window may be a little longer."""

    pyramid: Pyramid
    before: Ints  # where the readings begin with which a step compares
    starts: Ints
    ends: Ints

    @staticmethod
    def ending(pyramid: Pyramid, ends: Ints, sizes: Ints) -> "Windows":
        """The windows of those sizes that end at those edges. An edge that would lie before the first reading is -1."""
        numbers, ends = pyramid.numbers, ends[:, None]
        starts = numbers.searchsorted(numbers[ends] - sizes, "right") - 1
        before = numbers.searchsorted(numbers[np.maximum(starts, 0)] - _BEFORE * sizes, "right") - 1
        return Windows(pyramid, before, starts, ends.repeat(len(sizes), axis=1))

    def __getitem__(self, chosen: Mask) -> "Windows":
        return Windows(self.pyramid, self.before[chosen], self.starts[chosen], self.ends[chosen])

    @cached_property
    def _firsts(self) -> Ints:
        """Each one's first block."""
        return np.maximum(self.starts, 0)

    @cached_property
    def counts(self) -> Ints:
        counts: Ints = self.pyramid.numbers[self.ends] - self.pyramid.numbers[self._firsts]
        return counts

    @property
    def widths(self) -> Floats:
        """Days from each one's first reading to its last."""
        widths: Floats = self.pyramid.spans[self.ends - 1, 1] - self.pyramid.spans[self._firsts, 0]
        return widths

    def means(self, columns: slice) -> tuple[Floats, Floats]:
        """Those columns' means in each window, and in the readings before it. Each is (columns, ends, sizes)."""
        numbers, starts, before = self.pyramid.numbers, self._firsts, np.maximum(self.before, 0)
        sums = running_sums(self.pyramid.rows[:, columns] * self.pyramid.counts[:, None]).T
        at_start = sums.take(starts, axis=1)
        inside = (sums.take(self.ends, axis=1) - at_start) / self.counts
        return inside, (at_start - sums.take(before, axis=1)) / np.maximum(numbers[starts] - numbers[before], 1)

    def gains(self) -> tuple[Floats, Floats]:
        """Each window's change of response, and the variance that the contrasts' noise gives it."""
        sums, weights = self.means(slice(GAIN_SUM, GAIN_WEIGHT + 1))[0] * self.counts
        variances = 1 / np.maximum(weights, 1e-6)
        return sums * variances, variances
