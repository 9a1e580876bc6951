"""The noise of a healthy structure's corrected readings: white, plus wandering terms, each four times slower."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints

_RATIO, _ROUNDS = 4.0, 60


@dataclass(frozen=True)
class Noise:
    """Cov(s, t) = white [s = t] + sum of variances[k] exp(-|s - t| / spans[k]). Spans are in days."""

    white: float
    variances: Floats
    spans: Floats

    @staticmethod
    def fit(departures: Floats, counts: Ints, widths: Floats, least: float, is_coloured: bool) -> "Noise":
        """To the changes between the means of `counts` readings, which are `widths` days long (Allan's variance)."""
        if not is_coloured:
            return Noise(float(np.mean(departures**2)) + least**2, np.empty(0), np.empty(0))
        means = (departures[len(departures) % size :].reshape(-1, size).mean(axis=1) for size in counts)
        changes = np.array([np.mean(np.diff(mean) ** 2) for mean in means]) + 2 * least**2 / counts
        spans = widths[0] * _RATIO ** np.arange(np.log(2.01 * widths[-1] / widths[0]) / np.log(_RATIO))
        ratios = widths[:, None] / spans
        averaged = np.where(counts[:, None] > 1, _averaged(ratios), 1)
        neighbours = np.where(counts[:, None] > 1, (np.expm1(-ratios) / ratios) ** 2, np.exp(-ratios))
        terms = 2 * np.column_stack((1 / counts, averaged - neighbours))
        variances = np.full(terms.shape[1], changes[0] / 2 / terms.shape[1])
        for _ in range(_ROUNDS):  # the multiplicative rule for variances, which keeps each positive
            expected = terms @ variances
            variances *= (changes / expected**2) @ terms / ((1 / expected) @ terms)
        return Noise(float(variances[0]), variances[1:], spans)

    def covariance(self, days: Floats, widths: Floats, counts: Ints) -> Floats:
        """Of the means of blocks with those middles, widths in days and counts of readings."""
        ratios = np.maximum(widths / self.spans[:, None], 1e-6)
        # Each block's mean is tied to the term's value at its edges, and those to each other across the gap between.
        ties = -np.expm1(-ratios) / ratios * np.sqrt(self.variances)[:, None]
        gaps = np.maximum(np.abs(days - days[:, None]) - (widths + widths[:, None]) / 2, 0)
        covariance: Floats = np.einsum("ki,kj,kij->ij", ties, ties, np.exp(gaps / -self.spans[:, None, None]))
        np.fill_diagonal(covariance, self.white / counts + self.variances @ _averaged(ratios))
        return covariance


def _averaged(ratios: Floats) -> Floats:
    """The variance of a wandering term's mean over that many time constants, as a share of its own."""
    shares: Floats = 2 * (ratios + np.expm1(-ratios)) / ratios**2
    return shares
