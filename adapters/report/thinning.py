"""Which of a channel's readings a page holds, if not all: every extreme and every step, and all near what matters."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from monitor import Flag, Predictions
from monitor.arrays import Floats, Ints, Mask

_FOR_THE_LATEST, _FOR_THE_ONSETS = 0.1, 0.1  # shares of the rows
_ROWS_A_STRETCH = 7  # of the eight that are asked for, since some coincide


def is_odd(flags: NDArray[np.int8]) -> Mask:
    return np.isin(flags, (Flag.OUTLIER, Flag.SENSOR, Flag.EXCLUDED))


def kept_rows(rows: Predictions, most: int, onsets: Iterable[int]) -> tuple[Ints, int]:
    """About `most` of those rows, which are in order; and the time that each stretch between them may take."""
    if (count := len(rows.times)) <= most:
        return np.arange(count), 0
    kept = {0, *range(count - int(_FOR_THE_LATEST * most), count)}
    places = rows.times.searchsorted(list(onsets)).tolist()
    for place in places:
        reach = int(_FOR_THE_ONSETS * most / len(places) / 2)
        kept.update(range(max(place - reach, 0), min(place + reach, count)))
    stretches = max((most - len(kept)) // _ROWS_A_STRETCH, 1)
    edges = np.linspace(rows.times[0], rows.times[-1], stretches, endpoint=False).astype(np.int64)
    for start, end in pairwise(np.unique([0, *rows.times.searchsorted(edges), count]).tolist()):
        first = max(start - 1, 0)
        kept.update(first + row for row in _telling(rows[first:end]))
    return np.array(sorted(kept)), int(rows.times[-1] - rows.times[0]) // stretches


def _telling(rows: Predictions) -> list[int]:
    """An outlier must not crowd out the extremes of the sound readings, nor a spike a step."""
    departure = rows.departure
    unexplained = rows.observed if np.isnan(departure).all() else departure
    columns = np.array([rows.observed, unexplained, np.where(is_odd(rows.flags), np.nan, unexplained)])
    extremes = [np.where(np.isnan(columns), np.inf, sign * columns).argmin(axis=1) for sign in (1, -1)]
    step = _step_in(np.nan_to_num(unexplained))
    return [*extremes[0].tolist(), *extremes[1].tolist(), step, min(step + 1, len(departure) - 1)]


def _step_in(values: Floats) -> int:
    """The row after which the level changes most."""
    return int(np.abs(np.cumsum(values - values.mean())).argmax())
