"""Scatter from one reading to the next. A sensor that grows noisy raises it; movement, however fast, does not."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Floats
from monitor.model.model import Inputs

_WINDOW = 15  # second differences, of which the median counts
_HALF = _WINDOW // 2
TAIL = _WINDOW + 1  # earlier residuals needed to judge a new one
_ROUGH = 2.2  # scatter above this multiple of the baseline's weighs the reading down at once
_MEDIAN_SIZE = 0.6745  # of a standard normal variable


def roughness(residuals: Floats, part: Inputs) -> Floats | None:
    """For each residual after the first TAIL, the window's median second difference over the usual one.

    Ratios that are not rough are given as 1, and None stands for all being so.
    """
    steps, usual = residuals[1:] - residuals[:-1], _MEDIAN_SIZE * part.bend
    bends = np.abs(steps[1:] - steps[:-1])
    large = (bends > _ROUGH * usual[usual.argmin()]).nonzero()[0].tolist()
    if all(last - first >= _WINDOW for first, last in zip(large, large[_HALF:], strict=False)):
        return None
    medians = np.sort(sliding_window_view(bends, _WINDOW))[:, _HALF] / usual
    return np.where(medians > _ROUGH, medians, 1.0)


def roughened(white: Floats, ratios: Floats, part: Inputs) -> Floats:
    """The white noise's variance, raised where the readings are rough.

    A second difference of white noise has six times its variance. Twice that allows for so short a window.
    """
    shown = part.white + (ratios**2 - 1) * part.bend**2 / 3
    return np.where(ratios > 1, np.maximum(white, shown), white)
