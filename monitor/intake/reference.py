"""What a formula's signals are counted from, and what stands in for one that has failed."""

from dataclasses import dataclass, field
from statistics import median

import numpy as np

from monitor.arrays import Floats, Ints, forward_filled
from monitor.readings import FOR_A_MEDIAN, FOR_A_SPARSE_MEDIAN, SPARSE


@dataclass
class Reference:
    """Of one signal in one formula. Its datum is the median of its first readings, which count as 0 until then."""

    first: list[tuple[int, float]] = field(default_factory=list)
    datum: float | None = None
    last: float = 0.0  # the latest that was sound, as it was given to the formula

    def relative(self, times: Ints, values: Floats) -> Floats:
        """NaN stays NaN."""
        moved = values * 0.0
        for row in np.flatnonzero(np.isfinite(values))[:FOR_A_MEDIAN].tolist() if self.datum is None else ():
            self.first.append((int(times[row]), float(values[row])))
            if self._has_enough:
                self.datum, self.first = median(value for _, value in self.first), []
                moved[row:] = values[row:] - self.datum
                return moved
        return moved if self.datum is None else values - self.datum

    @property
    def _has_enough(self) -> bool:
        is_sparse = np.diff([time for time, _ in self.first]).max(initial=0) >= SPARSE
        return len(self.first) >= (FOR_A_SPARSE_MEDIAN if is_sparse else FOR_A_MEDIAN)

    def bridged(self, values: Floats) -> Floats:
        """The last sound one in place of each NaN."""
        filled = forward_filled(values, self.last)
        self.last = float(filled[-1])
        return filled
