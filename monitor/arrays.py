"""Names for the types of arrays."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def no_floats() -> Floats:
    return np.empty(0)


def no_ints() -> Ints:
    return np.empty(0, np.int64)
