"""The band that users see around a prediction. No test uses it."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats

_HALF_WIDTH, _OUTSIDE = 1.96, 0.05  # in sigmas, and the share of readings that should lie beyond
_DAYS = 180  # over which the factor moves
_NARROWEST, _WIDEST = 0.7, 1.2


@dataclass
class Band:
    """`factor` moves slowly until the right share of readings falls outside."""

    factor: float = 1.0

    def sigma(self, variances: Floats) -> Floats:
        return self.factor * np.sqrt(variances)

    @staticmethod
    def missed(departures: Floats, sigma: Floats) -> int:
        return int(np.count_nonzero(np.abs(departures) > _HALF_WIDTH * sigma))

    def calibrate(self, share_missed: float, days: float) -> None:
        moved = self.factor * math.exp((share_missed - _OUTSIDE) * min(days / _DAYS, 1))
        self.factor = min(max(moved, _NARROWEST), _WIDEST)
