"""Scatter from one reading to the next. A sensor that grows noisy raises it; movement, however fast, does not."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Floats

WINDOW = 15  # second differences, of which the median counts
_HALF = WINDOW // 2
TAIL = WINDOW + 1  # earlier values needed to judge a new one


def roughness(values: Floats, usual: Floats, least: float) -> Floats | None:
    """For each value after the first TAIL, the window's median second difference over the `usual` one.

    Ratios under `least` are given as 1, and None stands for all being so.
    """
    steps = values[1:] - values[:-1]
    bends = np.abs(steps[1:] - steps[:-1])
    large = (bends > least * usual[usual.argmin()]).nonzero()[0].tolist()
    if all(last - first >= WINDOW for first, last in zip(large, large[_HALF:], strict=False)):
        return None
    medians = np.sort(sliding_window_view(bends, WINDOW))[:, _HALF] / usual
    return np.where(medians > least, medians, 1.0)
