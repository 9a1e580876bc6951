"""Readings without their spikes, with no model to tell which those are."""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints, no_ints, runs_of
from monitor.readings import FOR_A_MEDIAN, FOR_A_SPARSE_MEDIAN, SPARSE, Series

_SAMPLES = 32  # that are kept of the time over which a change counts


@dataclass
class RunningMedian:
    times: Ints = field(default_factory=no_ints)  # of the last two
    rows: Floats = field(default_factory=lambda: np.empty((0, 0)))  # the latest

    def take(self, times: Ints, rows: Floats) -> Floats:
        """For each row, the median of each column over the latest readings; NaN while those are too few."""
        known = np.full((FOR_A_MEDIAN - 1 - len(self.rows), rows.shape[1]), np.nan)
        windows = runs_of(np.concatenate((known, self._joined(rows))), FOR_A_MEDIAN).swapaxes(1, 2)
        moments = np.concatenate((self.times, times))
        is_long = np.concatenate((np.zeros(2 - len(self.times), bool), moments[1:] - moments[:-1] >= SPARSE))
        is_sparse = is_long[1:] | is_long[:-1]  # a reading by hand may be taken again at once
        medians = _middles(windows)
        if is_sparse.any():
            medians[is_sparse] = _middles(windows[is_sparse][..., -FOR_A_SPARSE_MEDIAN:])
        self.keep(times, rows)
        return medians

    def keep(self, times: Ints, rows: Floats) -> None:
        """Remember the latest rows, without working out their medians."""
        self.times = np.concatenate((self.times, times[-2:]))[-2:]
        self.rows = self._joined(rows[1 - FOR_A_MEDIAN :])[1 - FOR_A_MEDIAN :]

    def _joined(self, rows: Floats) -> Floats:
        return np.concatenate((self.rows[:, : rows.shape[1]], rows)) if len(self.rows) else rows


def _middles(windows: Floats) -> Floats:
    return np.where(np.isnan(windows[..., 0]), np.nan, np.sort(windows)[..., windows.shape[-1] // 2])


def changes_over(kept: Series | None, levels: Series, over: int) -> tuple[Series, Series]:
    """Each level's change since that long before, or since the first; and the samples to keep for the next levels.

    Between samples it is taken to move evenly.
    """
    samples = Series.join([kept or Series(), levels])
    samples = samples[np.unique(samples.times // (over // _SAMPLES), return_index=True)[1]]
    start = levels.times[0]
    earlier = np.interp(levels.times - start - over, samples.times - start, samples.values)
    needed = max(int(samples.times.searchsorted(levels.times[-1] - over)) - 1, 0)
    return Series(levels.times, levels.values - earlier), samples[needed:]
