"""Readings without their spikes, with no model to tell which those are."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Floats, Ints, no_ints
from monitor.channel.limits import SPARSE

WIDTH, _WHEN_SPARSE = 5, 3  # readings


@dataclass
class RunningMedian:
    times: Ints = field(default_factory=no_ints)  # of the last two
    rows: Floats = field(default_factory=lambda: np.empty((0, 0)))  # the latest

    def take(self, times: Ints, rows: Floats) -> Floats:
        """For each row, the median of each column over the latest readings; NaN while those are too few."""
        known = np.full((WIDTH - 1 - len(self.rows), rows.shape[1]), np.nan)
        windows = sliding_window_view(np.concatenate((known, self._joined(rows))), WIDTH, axis=0)
        moments = np.concatenate((self.times, times))
        is_long = np.concatenate((np.zeros(2 - len(self.times), bool), moments[1:] - moments[:-1] >= SPARSE))
        is_sparse = is_long[1:] | is_long[:-1]  # a reading by hand may be taken again at once
        medians = _middles(windows)
        if is_sparse.any():
            medians[is_sparse] = _middles(windows[is_sparse][..., -_WHEN_SPARSE:])
        self.keep(times, rows)
        return medians

    def keep(self, times: Ints, rows: Floats) -> None:
        """Where nobody needs their medians."""
        self.times, self.rows = np.append(self.times, times[-2:])[-2:], self._joined(rows[1 - WIDTH :])[1 - WIDTH :]

    def _joined(self, rows: Floats) -> Floats:
        return np.concatenate((self.rows[:, : rows.shape[1]], rows)) if len(self.rows) else rows


def _middles(windows: Floats) -> Floats:
    return np.where(np.isnan(windows[..., 0]), np.nan, np.sort(windows)[..., windows.shape[-1] // 2])
