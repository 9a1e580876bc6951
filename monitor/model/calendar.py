"""Movement that follows the date rather than a driver: the season, weather before the record, and slowing creep."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.times import DAYS_A_YEAR


@dataclass(frozen=True)
class Calendar:
    """Its terms are a sine and a cosine for each harmonic of the year, exp(-age / lag) for each lag that still
    remembers the time before the record, and log(1 + age / span) for each span of creep.
    """

    harmonics: int = 0
    creep_spans: tuple[float, ...] = ()  # days
    born: float = 0.0  # the day from which age counts
    cold_lags: tuple[float, ...] = ()  # days

    @property
    def size(self) -> int:
        return 2 * self.harmonics + len(self.cold_lags) + len(self.creep_spans)

    def season(self, days: Floats) -> Floats:
        """(n, 2 harmonics)."""
        angles = np.multiply.outer(days, np.arange(1, self.harmonics + 1) * (2 * np.pi / DAYS_A_YEAR))
        return np.stack((np.sin(angles), np.cos(angles)), axis=2).reshape(len(days), -1)

    def fading(self, days: Floats, lags: Floats) -> Floats:
        """(n, lags): how much each still remembers of the time before the record."""
        terms: Floats = np.exp(np.minimum(self.born - days, 0)[:, None] / lags)
        return terms

    def creep(self, days: Floats) -> Floats:
        """(n, spans), and zero at day 0."""
        ages = np.array(self.creep_spans) - self.born
        terms: Floats = np.log1p(np.maximum(days, self.born)[:, None] / ages)
        return terms

    def creep_rates(self, day: float) -> list[float]:
        """A year."""
        return [DAYS_A_YEAR / (span + max(day - self.born, 0)) for span in self.creep_spans]

    def terms(self, days: Floats) -> Floats:
        return np.concatenate(
            (self.season(days), self.fading(days, np.array(self.cold_lags)), self.creep(days)), axis=1
        )
