"""Which curve a departure has followed of late: a line, a surge that dies away, or a run to failure.

In a run to failure the inverse of the velocity falls on a line (Fukuzono 1985), so the displacement is
-a ln(failure - t). A steeper run, a / (failure - t), is taken only where it fits plainly better.

Curves are fitted by generalised least squares on the longest recent window that one of them fits.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from monitor.arrays import Floats
from monitor.channel.track import Departures
from monitor.model.noise import inverse_root

_FEWEST, _FEWEST_FOR_A_CURVE = 3, 8  # means in a window
_SHORTER = 0.7  # each window is this share of the last
_MISFIT = 3.0  # standard deviations of chi-square, beyond which a curve does not fit
_CURVED = 25.0  # the fall in chi-square, from a line, at which a curve is significant
_NO_KINK = 6.0  # and from the best single change of rate, at which a run to failure is
_KINK = 12.0  # the fall at which a change of rate inside the window rules the window out
_IN_RANGE = 4.0  # a rise in chi-square of two standard errors
_LEFT = np.geomspace(0.002, 3, 120)  # times to failure that are tried, as shares of the window
_FADING = np.geomspace(0.15, 3, 20)  # time constants of a surge, likewise
_SPENT = 0.1  # of its mean rate, under which a surge is over and says nothing of the rate now
_BEFORE_A_STEP, _STEP_T = 12, 4.0  # means, and standard errors


@dataclass(frozen=True)
class Curve:
    """`rate` is a day, at the newest reading. `left` is the days from then to failure: earliest, likeliest, latest."""

    shape: Literal["line", "surge", "runaway"]
    rate: float
    error: float
    window: float  # days
    left: tuple[float, float, float] | None = None


class _Window:
    """The newest `count` means, whitened. With the newest first, the whitener of all holds that of each window."""

    def __init__(self, departures: Departures, root: Floats, count: int) -> None:
        self.ages, self._root = departures.days[0] - departures.days[:count], root[:count, :count]
        self.length, self.freedom = float(self.ages[-1]), count - 2
        self._values, self._range = self._root @ departures.values[:count], np.ptp(departures.values[:count])

    def fit(self, shapes: Floats, beside: list[Floats]) -> tuple[Floats, Floats, Floats]:
        """For each column of `shapes`, with a constant and the columns `beside` it: size, its variance, chi-square."""
        basis = np.linalg.qr(self._root @ np.column_stack([np.ones(len(self.ages)), *beside]))[0]
        white = np.column_stack([self._values, self._root @ shapes])
        white -= basis @ (basis.T @ white)
        variances = 1 / np.maximum(np.sum(white[:, 1:] ** 2, axis=0), 1e-30)
        sizes = white[:, 0] @ white[:, 1:] * variances
        return sizes, variances, np.sum((white[:, :1] - white[:, 1:] * sizes) ** 2, axis=0)

    def _scale(self, misfit: float) -> float:
        """Variances are raised where the readings scatter about the curve by more than the noise."""
        return max(misfit / self.freedom, 1.0)

    def _best(self, shapes: Floats, slopes: Floats) -> tuple[float, float, float, Floats]:
        """Of a family of curves with those slopes now: rate, error, chi-square, and which curves are in range."""
        sizes, variances, misfits = self.fit(shapes, [])
        best = int(misfits.argmin())
        scale, rates = self._scale(float(misfits[best])), sizes * slopes
        in_range = np.flatnonzero(misfits <= misfits[best] + _IN_RANGE * scale)
        error = np.hypot(
            np.sqrt(variances[best] * scale) * slopes[best], np.abs(rates[in_range] - rates[best]).max() / 2
        )
        return float(rates[best]), float(error), float(misfits[best]), np.array([in_range[0], best, in_range[-1]])

    def line(self) -> tuple[Curve, float]:
        """With its chi-square."""
        rate, error, misfit, _ = self._best(-self.ages[:, None], np.ones(1))
        return Curve("line", rate, error, self.length), misfit

    def curve(self) -> tuple[Curve, bool]:
        """The best curve, and whether it fits."""
        ages, length = self.ages[:, None], self.length
        curve, misfit = self.line()
        kinked = misfit
        if len(ages) >= _FEWEST_FOR_A_CURVE:
            kinks = np.linspace(0, length, len(ages))[1:-1]
            kinked = float(self.fit(np.minimum(ages, np.append(kinks, self.ages[2:-1])), [self.ages])[2].min())
            left, fading = _LEFT * length, _FADING * length
            rate, error, runaway, tried = self._best(-np.log(left + ages), 1 / left)
            if (steeper := self._best(1 / (left + ages), 1 / left**2))[2] < runaway - _KINK * self._scale(steeper[2]):
                rate, error, runaway, tried = steeper
            scale = self._scale(runaway)
            if runaway < min(misfit - _CURVED * scale, kinked - _NO_KINK * scale) and tried[-1] < len(left) - 1:
                earliest, likeliest, latest = left[tried.astype(int)].tolist()
                curve, misfit = Curve("runaway", rate, error, length, (earliest, likeliest, latest)), runaway
            rate, error, surge, _ = self._best(-np.exp(ages / fading), 1 / fading)
            if surge < misfit - _CURVED * self._scale(surge) and abs(rate) * length > _SPENT * self._range:
                curve, misfit = Curve("surge", rate, error, length), surge
        fits = misfit < self.freedom + _MISFIT * np.sqrt(2 * self.freedom)
        return curve, bool(fits and misfit < kinked + _KINK)


def recent_curve(departures: Departures, tolerance: float) -> Curve | None:
    """None while there are too few readings. Turns within the `tolerance` of a line may be the model's own error."""
    if (count := len(departures.days)) < _FEWEST:
        return None
    root, ages = inverse_root(departures.covariance), departures.days[0] - departures.days
    while True:
        window = _Window(departures, root, count)
        if np.ptp(departures.values[:count]) < 2 * tolerance:
            return window.line()[0]
        curve, fits = window.curve()
        fewest = _FEWEST_FOR_A_CURVE if curve.left or count > _FEWEST_FOR_A_CURVE else _FEWEST + 1
        if fits:
            return curve
        if count <= fewest:  # it turns faster than any curve can follow
            latest = (departures.values[0] - departures.values[1]) / ages[1]
            return curve if curve.left else replace(curve, error=max(curve.error, float(abs(latest - curve.rate)) / 2))
        count = max(int(ages.searchsorted(_SHORTER * curve.window, "right")), fewest)


def steps_at(departures: Departures, day: float, size: float) -> bool:
    """Whether a change of `size` then was a step. Creep that outruns its tracker is found as changes too."""
    after = departures.days >= day
    window = _Window(
        departures, inverse_root(departures.covariance), min(int(after.sum()) + _BEFORE_A_STEP, len(after))
    )
    if window.freedom <= _FEWEST:
        return True
    sizes, variances, misfits = window.fit(after[: len(window.ages), None].astype(float), [window.ages, window.ages**2])
    error = np.sqrt(variances[0] * max(misfits[0] / (window.freedom - 2), 1))
    return bool(sizes[0] / size > 0.5 and abs(sizes[0]) > _STEP_T / 2 * error)
