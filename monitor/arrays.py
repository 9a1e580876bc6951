"""Names for the types of arrays, and small operations that every layer needs."""

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def no_floats() -> Floats:
    return np.empty(0)


def no_ints() -> Ints:
    return np.empty(0, np.int64)


def every(mask: Mask) -> bool:
    """`mask.all()`, in a quarter of the time for the short masks of live readings."""
    return int(np.count_nonzero(mask)) == mask.size


def some(mask: Mask) -> bool:
    """`mask.any()`, likewise."""
    return bool(np.count_nonzero(mask))


def running_sums(table: Floats) -> Floats:
    """Down the rows, from a first row of zeros: rows a to b - 1 add up to sums[b] - sums[a]."""
    sums = np.zeros((len(table) + 1, *table.shape[1:]))
    np.cumsum(table, axis=0, out=sums[1:])
    return sums


def inverse_root(covariance: Floats) -> Floats:
    """The inverse of the lower Cholesky factor. Only the lower triangle is read."""
    factor, failed = scipy.linalg.lapack.dpotrf(covariance.T, 0)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    inverse: Floats = scipy.linalg.lapack.dtrtri(factor, lower=0, overwrite_c=1)[0].T
    return inverse


def held(values: Floats, before: float) -> Floats:
    """With the last finite one, or that from `before`, in place of each NaN.

    >>> held(np.array([np.nan, 2, np.nan]), 1).tolist()
    [1.0, 2.0, 2.0]
    """
    known = np.append(before, values)
    filled: Floats = known[np.maximum.accumulate(np.isfinite(known) * np.arange(len(known)))][1:]
    return filled
