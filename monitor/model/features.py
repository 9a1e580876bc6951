"""Features: each driver and its exponential averages over real elapsed time, which stand for thermal lag."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy

from monitor.arrays import Floats, Ints, waits
from monitor.times import DAY

LAGS = (0.5 / 24, 2 / 24, 8 / 24, 1.3, 5.0, 20.0, 60.0, 180.0)  # days, for a new driver; a saved one keeps its own


class Feature(NamedTuple):
    """A driver's average with a time constant of `lag` days or, with 0, its value itself."""

    driver: str
    lag: float


@dataclass
class Averages:
    """Weighted means of a driver's past, in which an outage has no weight.

    `sums` holds, for each lag, the decayed integral of the value and then that of the weight.
    """

    lags: tuple[float, ...] = LAGS
    time: int | None = None
    sums: Floats = field(default_factory=lambda: np.zeros(2 * len(LAGS)))

    def advance(self, times: Ints, values: Floats, reach: Ints) -> Floats:
        """Take in n readings, each of which stands for at most `reach` of the time before it.

        Returns (n, 2, 1 + lags): the features, and the share of each that fell into an outage.
        """
        elapsed = waits(times, times[0] - reach[0] if self.time is None else self.time)
        covered, spans = np.minimum(elapsed, reach), np.array(self.lags)[:, None] * -DAY
        added = np.empty((2, len(self.lags), len(times)))  # to the integral of the value, and to that of the weight
        added[1] = -np.expm1(covered / spans)
        added[0] = added[1] * values
        sums = _recur(self.sums.reshape(2, -1), np.exp(elapsed / spans), added)
        self.time, self.sums = int(times[-1]), sums[..., -1].flatten()
        rows = np.zeros((len(times), 2, 1 + len(self.lags)))
        rows[:, 0, 0], rows[:, 0, 1:], rows[:, 1, 1:] = values, (sums[0] / sums[1]).T, 1 - sums[1].T
        return rows


def _recur(start: Floats, keep: Floats, added: Floats) -> Floats:
    """x[i] = keep[i] x[i-1] + added[i], along the last axis.

    It is solved as one bidiagonal system, which gives the same bits however the readings are cut.
    """
    known = np.concatenate((start[..., None], added), axis=-1)
    band = np.zeros((*known.shape, 2))
    band[..., :-1, 1] = -keep
    solved: Floats = scipy.linalg.blas.dtbsv(1, band.reshape(-1, 2).T, known.ravel(), lower=1, diag=1, overwrite_x=1)
    return solved.reshape(known.shape)[..., 1:]
