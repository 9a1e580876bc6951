"""The band that users see around a prediction. No test uses it."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats

_HALF_WIDTH, _OUTSIDE = 1.96, 0.05  # in sigmas, and the share of readings that should lie beyond
_DAYS, _OF_THE_HISTORY = 30, 1 / 16  # the factor moves over the shorter of these
_NARROWEST, _WIDEST = 0.7, 4.0


@dataclass
class Band:
    """`factor` moves slowly until the right share of readings falls outside."""

    factor: float = 1.0

    def sigma(self, variances: Floats) -> Floats:
        return self.factor * np.sqrt(variances)

    @staticmethod
    def missed(errors: Floats, sigma: Floats) -> int:
        return int(np.count_nonzero(np.abs(errors) > _HALF_WIDTH * sigma))

    def calibrate(self, share_missed: float, days: float, history_days: float) -> None:
        weight = min(days / min(_DAYS, _OF_THE_HISTORY * history_days), 1)
        self.factor = min(max(self.factor * math.exp((share_missed - _OUTSIDE) * weight), _NARROWEST), _WIDEST)
