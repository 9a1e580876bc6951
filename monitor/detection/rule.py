"""The one rule: a statistic calls when it passes its bound. The stated sizes are those same bounds."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints, Mask, some
from monitor.detection.null import Null
from monitor.detection.statistics import GAIN, LEVEL, STEP, Windows
from monitor.motion.pyramid import (
    DAY,
    DEPARTURE,
    DESIGN,
    DOUBT,
    GAIN_SUM,
    GAIN_WEIGHT,
    ROUGHNESS,
    SCALE,
    SWING,
    UNSEEN,
    Pyramid,
)
from monitor.times import DAYS_A_YEAR

_SUDDEN = 4  # readings


@dataclass(frozen=True)
class Detection:
    """The window that ends with the pyramid's block number `end` - 1, and begins on `day`, has passed its bound."""

    statistic: int
    end: int
    day: float
    size: float
    is_sudden: bool = False


class Followed(NamedTuple):
    """A departure that stands."""

    side: float  # by its sign
    rate: float  # a day
    swing: float  # of a changed response, which is seldom a clean share of the old one


class _Test(NamedTuple):
    """Arrays are by window. `doubt` is the variance of the model's own errors."""

    statistic: int
    sizes: Floats
    scales: Floats
    doubt: Floats


@dataclass(frozen=True)
class Rule:
    null: Null
    step: float  # days between readings
    budget: float  # false alarms a year
    least: float  # no smaller departure calls: the user's tolerance, or what a coarse sensor cannot show
    swing: float  # the standard deviation of the reversible part

    @cached_property
    def _quantiles(self) -> Floats:
        return self.null.quantiles(self.budget, self.null.spans)

    @cached_property
    def _slow_quantile(self) -> float:
        """For errors of the model, which stay as they are from window to window, and so get one try a year."""
        return float(self.null.quantiles(self.budget, np.array([DAYS_A_YEAR]))[0])

    @cached_property
    def sizes(self) -> Ints:
        return 1 << np.arange(int(self.null.spans[-1] / self.step * 1.5).bit_length())

    def bound(self, statistic: int, spans: Floats, scales: Floats, doubt: Floats | float) -> Floats:
        """What the statistic must pass in windows of those days, given its `scales`, and the variance `doubt`."""
        quantiles = np.interp(np.log(spans), np.log(self.null.spans), self._quantiles)
        bounds: Floats = np.sqrt((quantiles * scales) ** 2 + self._slow_quantile**2 * doubt)
        if statistic == GAIN:
            return np.hypot(bounds, self.least / (2 * self.swing or 1))
        return np.hypot(np.maximum(bounds, tuning.FLOOR * self.null.lasting), self.least)

    def first_detection(
        self, pyramid: Pyramid, new: int, since: float, covariance: Floats, followed: Followed | None
    ) -> Detection | None:
        """Among the `new` latest blocks, which are single readings. No window reaches back before the day `since`.

        While a departure is `followed`, only a step is news, or a level on the other side.
        """
        ends, oldest = np.arange(len(pyramid) - new, len(pyramid)) + 1, pyramid.first_from(since)
        windows = Windows.ending(pyramid, ends, self.sizes[self.sizes <= pyramid.readings - pyramid.numbers[oldest]])
        inside, before = windows.means(slice(ROUGHNESS + 1))
        if not self._may_detect(windows, inside, before):
            return None
        spans = np.minimum(windows.counts * self.step, windows.widths + self.step)
        scatter = _scatter(inside, windows) + (followed.swing**2 if followed else 0.0)
        step = self._step_test(windows, inside, before, spans, scatter, oldest, followed)
        level = self._level_test(windows, inside, spans, scatter, oldest, followed)
        tests = (level, step) if followed else (step, level)
        detections = (self._first_past(test, windows, spans, covariance) for test in tests)
        return min(filter(None, detections), key=lambda detection: detection.end, default=None)

    @cached_property
    def _least_bounds(self) -> Floats:
        """(statistics, octaves + 1): in usual conditions, no window up to that octave's span has a lower bound."""
        quantiles = np.minimum.accumulate(self._quantiles)
        scales = np.minimum.accumulate(self.null.scales, axis=1)
        return np.pad(quantiles * scales, ((0, 0), (0, 1)), "edge")

    def _may_detect(self, windows: Windows, inside: Floats, before: Floats) -> bool:
        """False where every statistic is under the least that its bound can be. That spares most readings the rest."""
        least = self._least_bounds.take(self.null.spans.searchsorted(windows.counts * self.step), axis=1)
        least *= np.minimum(inside[SCALE], 1) ** self._largest_power
        levels = inside[DEPARTURE]
        return some((np.abs(levels) > least[LEVEL]) | (np.abs(levels - before[DEPARTURE]) > least[STEP]))

    @cached_property
    def _largest_power(self) -> float:
        return float(self.null.powers[[LEVEL, STEP]].max())

    def _level_test(
        self, windows: Windows, inside: Floats, spans: Floats, scatter: Floats, oldest: int, followed: Followed | None
    ) -> _Test:
        """Each window's mean departure."""
        levels, side = inside[DEPARTURE], followed.side if followed else 0.0
        is_news = (windows.starts >= oldest) & (levels * side <= 0)
        scales = self.null.scale(LEVEL, spans, inside[SCALE])
        return _Test(LEVEL, levels * is_news, np.sqrt(scales**2 + scatter), inside[UNSEEN] ** 2)

    def _step_test(
        self,
        windows: Windows,
        inside: Floats,
        before: Floats,
        spans: Floats,
        scatter: Floats,
        oldest: int,
        followed: Followed | None,
    ) -> _Test:
        """Each window's mean departure, less that of the readings before it."""
        changes, conditions = inside - before, np.maximum(inside[SCALE], before[SCALE])
        steps = _beyond_its_course(changes, followed.rate) if followed else _outward(changes, inside[DEPARTURE])
        # Across a gap, the structure has had longer to wander than the window's own length.
        wandered = np.maximum(changes[DAY] / 2, spans)
        scales = np.maximum(self.null.scale(STEP, spans, conditions), self.null.scale(STEP, wandered, conditions))
        scales *= self.null.turbulence(wandered, changes[SWING])
        variances = scales**2 + scatter + _scatter(before, windows)
        return _Test(STEP, steps * (windows.before >= oldest), np.sqrt(variances), changes[UNSEEN] ** 2)

    def _first_past(self, test: _Test, windows: Windows, spans: Floats, covariance: Floats) -> Detection | None:
        """The weights' doubt is dear, so it is worked out only where it can matter."""
        statistic, sizes, scales, doubt = test
        passes: Mask = np.abs(sizes) > self.bound(statistic, spans, scales, doubt)
        if not passes.any():
            return None
        design, design_before = windows[passes].means(DESIGN)
        design -= design_before * (statistic == STEP)
        doubt = doubt[passes] + tuning.OVERSURE**2 * np.vecdot(design.T @ covariance, design.T)
        ratios = np.zeros(sizes.shape)
        ratios[passes] = np.abs(sizes[passes]) / self.bound(statistic, spans[passes], scales[passes], doubt)
        if not (rows := np.flatnonzero(ratios.max(axis=1) > 1)).size:
            return None
        first = rows[0], ratios[rows[0]].argmax()
        day = windows.pyramid.spans[windows.starts[first], 0]
        is_sudden = statistic == STEP and bool(windows.counts[first] <= _SUDDEN)
        return Detection(statistic, int(windows.ends[first]), float(day), float(sizes[first]), is_sudden)

    def gains(self, pyramid: Pyramid, since: float) -> tuple[Windows, Floats, Floats, Floats]:
        """The latest windows since that day, their gains, and each one's standard error and bound."""
        readings = pyramid.readings - pyramid.numbers[pyramid.first_from(since)]
        windows = Windows.ending(pyramid, np.array([len(pyramid)]), self.sizes[self.sizes <= readings])
        (gains,), (variances,) = windows.gains()
        spans = windows.counts[0] * self.step
        inside = windows.means(slice(UNSEEN + 1))[0][:, 0]
        scales = self.null.scale(GAIN, spans, inside[SCALE]) * np.sqrt(variances)
        of_the_fit = tuning.OVERSURE**2 / max(float(pyramid.rows[:, GAIN_WEIGHT] @ pyramid.counts), 1e-6)
        # New weather may bend the response, but does not stop it.
        unseen = np.minimum(inside[UNSEEN] / (self.swing or 1), tuning.NOVELTY)
        bounds = np.hypot(self.bound(GAIN, spans, scales, of_the_fit), tuning.BEND * unseen)
        return windows, gains, np.sqrt(scales**2 + of_the_fit), bounds

    def changed_response(self, pyramid: Pyramid, since: float) -> Detection | None:
        windows, gains, _, bounds = self.gains(pyramid, since)
        if not (np.abs(gains) > bounds).any():
            return None
        best = int((np.abs(gains) / bounds).argmax())
        return Detection(GAIN, len(pyramid), float(pyramid.spans[windows.starts[0, best], 0]), float(gains[best]))

    def response_onset(self, pyramid: Pyramid, detection: Detection) -> tuple[float, float, float]:
        """The likeliest, earliest and latest day, in a window twice as long as the one that called."""
        first = pyramid.first_from(2 * detection.day - pyramid.spans[-1, 1])
        totals = pyramid.rows[first:, GAIN_SUM : GAIN_WEIGHT + 1] * pyramid.counts[first:, None]
        sums, weights = totals[::-1].cumsum(axis=0)[::-1].T
        evidence = sums**2 / np.maximum(weights, 1e-6)
        likely = first + np.flatnonzero(evidence >= 0.9 * evidence.max())
        onset, earliest, latest = first + int(evidence.argmax()), max(likely[0] - 1, 0), likely[-1]
        return pyramid.spans[onset, 0], pyramid.spans[earliest, 0], pyramid.spans[latest, 1]

    def tolerance(self, scale: float, doubt: float) -> float:
        """The least lasting departure that calls."""
        return float(self.bound(LEVEL, self.null.spans, self.null.scale(LEVEL, self.null.spans, scale), doubt).min())

    def wander(self, scale: float) -> float:
        """How far a healthy reading may stray, by the past alone."""
        return float(scale * self._quantiles[0] * self.null.scales[LEVEL, 0])


def _scatter(means: Floats, windows: Windows) -> Floats:
    """The variance that drivers in doubt and a rough sensor add to each of those means."""
    variances: Floats = (tuning.STALE_DRIVER * means[DOUBT]) ** 2 + means[ROUGHNESS] / windows.counts
    return variances


def _lesser(one: Floats, other: Floats) -> Floats:
    """The one nearer to zero, or zero where they disagree."""
    lesser: Floats = np.sign(one) * np.minimum(np.abs(one), np.abs(other)) * (one * other > 0)
    return lesser


def _outward(changes: Floats, levels: Floats) -> Floats:
    """A step that only undoes the healthy wander leaves nothing to tell."""
    return _lesser(changes[DEPARTURE], 2 * levels)


def _beyond_its_course(changes: Floats, rate: float) -> Floats:
    """What a movement at that rate, or some times faster, does not account for."""
    return _lesser(changes[DEPARTURE], changes[DEPARTURE] - tuning.DWARFS * rate * changes[DAY])
