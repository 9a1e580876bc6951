"""Names for the types of arrays, and small operations that every layer needs."""

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


_NO_FLOATS, _NO_INTS = np.empty(0), np.empty(0, np.int64)


def no_floats() -> Floats:
    return _NO_FLOATS


def no_ints() -> Ints:
    return _NO_INTS


# A live reading comes in arrays of one row, where the cost of numpy's general functions is all in their preparations.
# The next four do what one of those does, several times faster.


def every(mask: Mask) -> bool:
    """`mask.all()`."""
    return int(np.count_nonzero(mask)) == mask.size


def some(mask: Mask) -> bool:
    """`mask.any()`."""
    return bool(np.count_nonzero(mask))


def clipped(values: Floats, low: float, high: float) -> Floats:
    """`values.clip(low, high)`."""
    return np.minimum(np.maximum(values, low), high)


def waits(times: Ints, previous: int) -> Ints:
    """`np.diff(times, prepend=previous)`."""
    before = np.empty_like(times)
    before[:1], before[1:] = previous, times[:-1]
    return times - before


def runs_of(values: Floats, length: int) -> Floats:
    """Each run of that many rows: (runs, length), and any columns."""
    return values.take(np.arange(len(values) - length + 1)[:, None] + np.arange(length), axis=0)


def running_sums(table: Floats) -> Floats:
    """Down the rows, from a first row of zeros: rows a to b - 1 add up to sums[b] - sums[a]."""
    sums = np.zeros((len(table) + 1, *table.shape[1:]))
    table.cumsum(axis=0, out=sums[1:])
    return sums


def inverse_root(covariance: Floats) -> Floats:
    """The inverse of the lower Cholesky factor. Only the lower triangle is read."""
    factor, failed = scipy.linalg.lapack.dpotrf(covariance.T, 0)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    inverse: Floats = scipy.linalg.lapack.dtrtri(factor, lower=0, overwrite_c=1)[0].T
    return inverse


def forward_filled(values: Floats, before: float) -> Floats:
    """With the last finite one, or that from `before`, in place of each NaN.

    >>> forward_filled(np.array([np.nan, 2, np.nan]), 1).tolist()
    [1.0, 2.0, 2.0]
    """
    if every(np.isfinite(values)):
        return values
    known = np.append(before, values)
    filled: Floats = known[np.maximum.accumulate(np.isfinite(known) * np.arange(len(known)))][1:]
    return filled
