"""Coloured noise: white noise plus first-order Gauss-Markov terms, at any spacing of readings."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from monitor.arrays import Floats, Ints

SPAN_RATIO = 5.0  # between the time constants of neighbouring terms
_BLOCK = 40  # readings whitened by one small Cholesky factor
_FAST = 1.0  # days; terms faster than this vary with the drivers as the white noise does


@dataclass(frozen=True, eq=False)
class Noise:
    """Cov(s, t) = white [s = t] + sum of variances[k] exp(-|s - t| / spans[k]); spans are in days."""

    white: float
    variances: Floats
    spans: Floats

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.white + self.variances.sum()))


def loadings(spans: Floats, scale: Floats) -> Floats:
    """How strongly each term shows in readings whose fast noise is `scale` times the usual: (n, terms)."""
    return np.where(spans < _FAST, scale[:, None], 1.0)


def inverse_root(covariance: Floats) -> Floats:
    """The inverse of the lower Cholesky factor. Only the lower triangle is read."""
    factor, failed = dpotrf(covariance.T, 0)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    inverse: Floats = dtrtri(factor, lower=0, overwrite_c=1)[0].T
    return inverse


@cache
def _lower_triangle(size: int) -> tuple[Ints, ...]:
    return np.tril_indices(size)


class Sampling:
    """What the noise covariance of a record owes to its times alone, in blocks of readings."""

    def __init__(self, days: Floats, spans: Floats, scale: Floats) -> None:
        self.spans = spans
        self.blocks = []
        before = days[0]
        for start in range(0, len(days), _BLOCK):
            rows = slice(start, start + _BLOCK)
            t, loads = days[rows], loadings(spans, scale[rows])
            later, earlier = _lower_triangle(len(t))
            within = np.exp((t[earlier] - t[later])[:, None] / spans) * loads[later] * loads[earlier]
            from_start = loads * np.exp((before - t)[:, None] / spans)
            to_end = loads * np.exp((t - t[-1])[:, None] / spans)
            self.blocks.append((rows, within, from_start, to_end, np.exp((before - t[-1]) / spans), scale[rows] ** 2))
            before = t[-1]


class Whitener:
    """Turns a record's noise into independent unit innovations: a Kalman filter run a block at a time."""

    def __init__(self, sampling: Sampling, noise: Noise) -> None:
        self._terms = len(noise.spans)
        self._steps = []
        self.log_determinant = 0.0
        known = np.zeros((self._terms, self._terms))  # stationary covariance of the terms, less the filtered one
        for rows, within, from_start, to_end, decay, white in sampling.blocks:
            explained = from_start @ known
            covariance = -explained @ from_start.T
            covariance[_lower_triangle(len(white))] += within @ noise.variances
            covariance.flat[:: len(white) + 1] += noise.white * white
            root = inverse_root(covariance)
            gain = root @ (to_end * noise.variances - explained * decay)
            known = known * decay * decay[:, None] + gain.T @ gain
            self._steps.append((rows, root, from_start, gain.T, decay[:, None]))
            self.log_determinant -= 2 * np.log(root.diagonal()).sum()

    def __call__(self, columns: Floats) -> Floats:
        """Whiten a vector, or each column of a matrix."""
        table = columns.reshape(len(columns), -1)
        result, state = np.empty(table.shape), np.zeros((self._terms, table.shape[1]))
        for rows, root, from_start, gain, decay in self._steps:
            result[rows] = innovations = root @ (table[rows] - from_start @ state)
            state = decay * state + gain @ innovations
        return result.reshape(columns.shape)
