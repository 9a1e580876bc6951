"""Scatter from one reading to the next. A sensor that grows noisy raises it; movement, however fast, does not."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Floats

WINDOW = 15  # second differences, of which the median counts
TAIL = WINDOW + 1  # earlier values needed to judge a new one


def roughness(values: Floats, usual: Floats | float, least: float) -> Floats:
    """For each value after the first TAIL, the window's median second difference over the `usual` one.

    Ratios under `least` are given as 1.
    """
    bends = np.abs(values[2:] - 2 * values[1:-1] + values[:-2])
    large = np.concatenate(([0], (bends > least * np.min(usual)).cumsum()))
    ratios = np.ones(len(values) - TAIL)
    if (large[WINDOW:] - large[:-WINDOW]).max() > WINDOW // 2:
        medians = np.sort(sliding_window_view(bends, WINDOW))[:, WINDOW // 2] / usual
        ratios[medians > least] = medians[medians > least]
    return ratios
