"""Reversible movement that follows the date rather than a driver: the season, and weather before the record."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.times import DAYS_A_YEAR


@dataclass(frozen=True)
class Calendar:
    """A sine and a cosine for each harmonic of the year, then exp(-day / lag) for each lag that began without a past.

    Days count from the record's first reading.
    """

    harmonics: int = 0
    cold_lags: tuple[float, ...] = ()  # days

    @property
    def size(self) -> int:
        return 2 * self.harmonics + len(self.cold_lags)

    def season(self, days: Floats) -> Floats:
        """(n, 2 harmonics)."""
        if not self.harmonics:
            return np.empty((len(days), 0))
        turns = np.exp(days * (2j * np.pi / DAYS_A_YEAR))[None].repeat(self.harmonics, axis=0).cumprod(axis=0)
        return np.stack((turns.imag, turns.real), axis=1).reshape(2 * self.harmonics, len(days)).T

    def terms(self, days: Floats) -> Floats:
        """(n, size)."""
        return np.concatenate((self.season(days), fading(days, np.array(self.cold_lags))), axis=1)


def fading(days: Floats, lags: Floats) -> Floats:
    """(n, lags): how much each still remembers of the time before the record."""
    shares: Floats = np.exp(-np.maximum(days, 0)[:, None] / lags)
    return shares
