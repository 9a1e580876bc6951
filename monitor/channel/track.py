"""A channel's past readings as means over stretches of time that grow with their age.

Each keeps its row of the design, so its departure is always taken from the model as that is now: what the filter
learned of a fault, and gave back when the fault was found, leaves no false step here.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats
from monitor.learning.kalman import Estimate, Observations
from monitor.model.model import GAIN, Model

_PER_E_FOLD = 8  # means, while age grows by a factor of e
_MOST_UNTHINNED = 64
_LONG_GAP = 10  # readings


@dataclass(frozen=True)
class Departures:
    """The newest first, in the model's units, with the covariance that a healthy structure would give them."""

    days: Floats
    values: Floats
    covariance: Floats


@dataclass(frozen=True)
class Track:
    """`spans` is (n, 2): the first and last day of each mean. `rows` is (n, 3 + states): day, target, white, design."""

    spans: Floats
    counts: Floats
    rows: Floats

    @staticmethod
    def empty(states: int) -> "Track":
        return Track(np.empty((0, 2)), np.empty(0), np.empty((0, 3 + states)))

    def then(self, observed: Observations, in_detail: bool, step: float, steps: list[float]) -> "Track":
        """With further readings, one by one or as a single mean. No mean spans any of the days in `steps`."""
        days = observed.days
        rows = np.concatenate((np.array((days, observed.targets, observed.variances)).T, observed.design), axis=1)
        if in_detail:
            spans, counts = np.column_stack((days, days)), np.ones(len(days))
        else:
            spans, counts, rows = days[None, [0, -1]], np.array([len(days)], float), rows.sum(0)[None] / len(days)
        parts = zip((self.spans, self.counts, self.rows), (spans, counts, rows), strict=True)
        longer = Track(*map(np.concatenate, parts))
        return longer._thinned(step, steps) if in_detail or len(longer.counts) > _MOST_UNTHINNED else longer

    def _thinned(self, step: float, steps: list[float]) -> "Track":
        ages = (self.spans[-1, 1] - self.rows[:, 0]) / step
        groups = np.floor(_PER_E_FOLD * np.log1p(np.maximum(ages, 0))) - np.searchsorted(
            steps, self.spans[:, 0], "right"
        )
        starts = np.flatnonzero(np.diff(groups, prepend=np.inf))
        counts, ends = np.add.reduceat(self.counts, starts), np.append(starts[1:], len(groups)) - 1
        rows = np.add.reduceat(self.rows * self.counts[:, None], starts) / counts[:, None]
        return Track(np.column_stack((self.spans[starts, 0], self.spans[ends, 1])), counts, rows)

    def reading_before(self, day: float, step: float) -> float:
        """The day of the last reading before `day`, which a gap may put long before it."""
        earlier = int(self.spans[:, 0].searchsorted(day - step / 2))
        return min(float(self.spans[earlier - 1, 1]), day - step) if earlier else day - step

    def resumed(self, since: float, step: float) -> float | None:
        """The day of the first reading after the latest long gap, if that ended later than `since`."""
        firsts = self.spans[1:, 0][self.spans[1:, 0] - self.spans[:-1, 1] > _LONG_GAP * step]
        return float(firsts[-1]) if len(firsts) and firsts[-1] > since else None

    def departures(self, model: Model, estimate: Estimate, since: float) -> Departures:
        """A changed response is taken out, so that these show the level alone."""
        layout, used = model.layout, np.flatnonzero(self.spans[:, 0] >= since)[::-1]
        (days, targets, white), design = self.rows[used, :3].T, self.rows[used, 3:]
        explained = [*range(layout.healthy.stop), layout.fault.start + GAIN]
        known = design[:, explained]
        covariance = known @ estimate.covariance[np.ix_(explained, explained)] @ known.T
        covariance += np.diag(white / self.counts[used])
        apart, widths = np.abs(days - days[:, None]), np.diff(self.spans[used])[:, 0]
        for span, variance, loads in zip(model.spans, model.variances, design[:, layout.noise].T, strict=True):
            averaged = loads / np.sqrt(1 + widths / (2 * span))
            covariance += variance * np.outer(averaged, averaged) * np.exp(-apart / span)
        return Departures(days, targets - known @ estimate.mean[explained], covariance)

    def refitted(self, old: Model, estimate: Estimate, new: Model, moved_by: float) -> "Track":
        """The departures as the `old` model had them, and `moved_by` as much as the refit moved the latest."""
        later, ratio = new.day(old.origin), old.response_spread / new.response_spread
        rows = np.zeros((len(self.rows), 3 + new.layout.size))
        rows[:, 0], rows[:, 2] = self.rows[:, 0] + later, self.rows[:, 2] * ratio**2
        rows[:, 1] = self.departures(old, estimate, -np.inf).values[::-1] * ratio + moved_by / new.response_spread
        rows[:, 3 + new.layout.noise.start : -1] = 1
        return replace(self, spans=self.spans + later, rows=rows)
