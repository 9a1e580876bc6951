"""A wild reading or a passing load is no movement. So a reading is cleaned only once its successors have come."""

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, runs_of
from monitor.times import DAY, MINUTE

_SPARSE = 2.0  # days between readings, beyond which a second successor is too long to wait for
_MOST = 30  # successors


def delay(step: float) -> int:
    """How many successors, for readings that are `step` days apart. As many wild ones in a row are spikes."""
    passing = min(round(tuning.PASSING * MINUTE / DAY / step / 2), _MOST)
    return 1 if step > _SPARSE else max(passing, 2)


def medians(values: Floats, width: int) -> Floats:
    """The median of each run of `width` values, which is odd."""
    runs = runs_of(values, width)
    runs.sort()
    return runs[:, width // 2]


def cleaned(values: Floats, middles: Floats, noise: float) -> Floats:
    """Hampel's filter: a wild value gives way to the median around it. A step or a steady run is left as it is."""
    return np.where(np.abs(values - middles) > tuning.WILD * noise, middles, values)


def without_spikes(values: Floats, noise: float, step: float) -> Floats:
    """A whole record, cleaned. It is mirrored at its ends, unless a spike's image would outvote the end."""
    middles = medians(np.pad(values, delay(step), "reflect"), 2 * delay(step) + 1)
    if delay(step) == 1:
        middles[[0, -1]] = middles[[1, -2]]
    return cleaned(values, middles, noise)
