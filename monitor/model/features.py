"""Features: each driver and its exponential averages over real elapsed time, which stand for thermal lag."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy

from monitor.arrays import Floats, Ints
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

    def advance(self, times: Ints, values: Floats, reach: Ints) -> tuple[Floats, Floats]:
        """Take in n readings, each of which stands for at most `reach` of the time before it.

        Returns the features, (n, 1 + lags), and the share of each that fell into an outage.
        """
        elapsed = times - np.concatenate(([times[0] - reach[0] if self.time is None else self.time], times[:-1]))
        covered = np.minimum(elapsed, reach)
        if (elapsed == elapsed[0]).all() and (covered == covered[0]).all():
            elapsed, covered = elapsed[:1], covered[:1]
        spans = DAY * np.array(self.lags)[:, None]
        keep, weight = np.exp(-elapsed / spans), -np.expm1(-covered / spans)
        integrals, weights = _recur(self.sums, keep, (weight * values, weight))
        self.time, self.sums = int(times[-1]), np.concatenate((integrals[:, -1], weights[:, -1]))
        features, missing = np.zeros((2, len(times), 1 + len(self.lags)))
        features[:, 0], features[:, 1:], missing[:, 1:] = values, (integrals / weights).T, 1 - weights.T
        return features, missing


def _recur(start: Floats, keep: Floats, added: tuple[Floats, Floats]) -> Floats:
    """x[i] = keep[i] x[i-1] + added[i] along each row, for both of `added`.

    Solved as one bidiagonal system, which gives the same bits however the readings are cut.
    """
    rows, count = added[0].shape
    band, known = np.zeros((rows, count + 1, 2)), np.empty((2, rows, count + 1))
    band[:, :-1, 1] = -keep
    known[:, :, 0], known[0, :, 1:], known[1, :, 1:] = start.reshape(2, rows), *added
    for feature in known:
        feature[:] = scipy.linalg.blas.dtbsv(
            1, band.reshape(-1, 2).T, feature.ravel(), lower=1, diag=1, overwrite_x=1
        ).reshape(rows, -1)
    return known[:, :, 1:]
