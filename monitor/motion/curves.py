"""The one estimate of a departure: which curve it has followed of late, and so its level and its rate now.

The curve is a line, a surge that dies away, or a run to failure. It is fitted by generalised least squares, on the
longest recent window that holds no step and no change of rate.

In a run to failure the inverse of the velocity falls on a line (Fukuzono 1985), so the displacement is
-a ln(failure - t). A steeper run, a / (failure - t), is taken only where it fits plainly better.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, inverse_root

_FEWEST, _FEWEST_FOR_A_CURVE = 3, 8  # blocks in a window
_SHORTER = 0.7  # while curves are tried, each window is this share of the last
_IN_RANGE = 4.0  # a rise in chi-square of two standard errors
_LEFT = np.geomspace(0.002, 3, 120)  # times to failure that are tried, as shares of the window
_FADING = np.geomspace(0.15, 3, 20)  # time constants of a surge, likewise


@dataclass(frozen=True)
class Departures:
    """Blocks of readings, the newest first, with the covariance that a healthy structure would give them."""

    ages: Floats  # days before the newest reading
    spans: Floats  # (n, 2): the ages of each one's first and last reading
    values: Floats
    covariance: Floats
    doubt: Floats  # that of the model's own errors. It widens what is said, and never explains a movement

    @cached_property
    def whitener(self) -> Floats:
        """With the newest first, its corner is that of any shorter window."""
        return inverse_root(self.covariance)


@dataclass(frozen=True)
class Curve:
    """At the newest reading. `rate` is a day. `left` is the days to failure: earliest, likeliest, latest."""

    shape: Literal["level", "line", "surge", "runaway"]
    level: float
    level_error: float
    rate: float
    rate_error: float
    window: float  # days
    left: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Change:
    """A step or a change of rate. Ages are in days: it lies between `earliest` and `latest`."""

    is_step: bool
    size: float  # what it has added by now
    age: float  # of the first reading that shows it
    earliest: float
    latest: float
    evidence: float  # the fall in chi-square
    blocks: int  # since


class _Window:
    """The newest `count` blocks."""

    def __init__(self, departures: Departures, count: int) -> None:
        self._departures, self.count = departures, count
        self._whitener, self._ages = departures.whitener[:count, :count], departures.ages[:count]
        self._values = self._whitener @ departures.values[:count]
        self.length = float(departures.spans[count - 1, 0])

    def _each(self, shapes: Floats, degree: int) -> tuple[Floats, Floats]:
        """For each column of `shapes`, beside a polynomial of that degree: its size, and the chi-square left."""
        powers = self._whitener @ (self._ages[:, None] / self.length) ** np.arange(degree + 1)
        white = np.column_stack((self._values, self._whitener @ shapes))
        white -= powers @ np.linalg.solve(powers.T @ powers, powers.T @ white)
        values, shapes = white[:, 0], white[:, 1:]
        sizes = values @ shapes / np.maximum(np.vecdot(shapes.T, shapes.T), 1e-30)
        left = values[:, None] - shapes * sizes
        return sizes, np.vecdot(left.T, left.T)

    def _along(self, name: Literal["level", "line", "surge", "runaway"], shape: Floats) -> tuple[Curve, float]:
        """The fit of a shape that is 0 now, with a slope of 1; and its chi-square."""
        columns = [np.ones(self.count), shape][: 1 if name == "level" else 2]
        white = self._whitener @ np.array(columns).T
        covariance = np.linalg.inv(white.T @ white)
        estimator = covariance @ white.T
        sizes = estimator @ self._values
        misfit = float(np.sum((self._values - white @ sizes) ** 2))
        mixes = estimator @ self._whitener
        doubts = np.vecdot(mixes @ self._departures.doubt[: self.count, : self.count], mixes)
        errors = np.sqrt(covariance.diagonal() * self.scatter(misfit) + np.abs(doubts))
        rate, rate_error = (0.0, 0.0) if name == "level" else (float(sizes[1]), float(errors[1]))
        return Curve(name, float(sizes[0]), float(errors[0]), rate, rate_error, self.length), misfit

    def scatter(self, misfit: float) -> float:
        """Variances are raised where the readings scatter about the curve by more than the noise."""
        return max(misfit / max(self.count - 2, 1), 1.0)

    def line(self) -> tuple[Curve, float]:
        """With its chi-square. Too few blocks give only a level."""
        return self._along("line" if self.count >= _FEWEST else "level", -self._ages)

    def flat(self, line: Curve) -> Curve:
        """The level alone, where a slope would rest on too little. It may be as large as the `line` allows."""
        return replace(self._along("level", -self._ages)[0], rate_error=abs(line.rate) + line.rate_error)

    def change(self, degree: int, like: float = 0.0, is_sudden: bool = False) -> Change:
        """The likeliest, beside a polynomial of that degree. It goes the way of `like`, and a step is half of that.

        A step has the benefit of the doubt, the more so where the change is known to have been sudden.
        """
        firsts, lasts = self._departures.spans[: self.count].T
        edges = np.arange(1, self.count)  # each is the newest block before a change
        steps = self._ages[:, None] < self._ages[edges]
        ramps = np.maximum(lasts[edges] - self._ages[:, None], 0)
        sizes, misfits = self._each(np.column_stack((steps, ramps, np.zeros(self.count))), degree)
        is_like = sizes[:-1].reshape(2, -1) * like >= np.array([[like**2 / 2], [0]])
        falls = is_like * (misfits[-1] - misfits[:-1].reshape(2, -1))
        margin = _IN_RANGE * self.scatter(float(misfits.min()))
        benefit = 2 * margin if is_sudden else margin / 2
        is_step = bool(is_like[0].any() and falls[0].max() + benefit > falls[1].max())
        its_falls = falls[0 if is_step else 1]
        best = int(its_falls.argmax())
        likely = np.flatnonzero(its_falls >= its_falls.max() - margin)
        size = sizes[best] if is_step else sizes[len(edges) + best] * lasts[best + 1]
        age = float(firsts[best])
        earliest = float(lasts[likely[-1] + 1])
        latest = float(firsts[likely[0]])
        return Change(is_step, float(size), age, earliest, latest, float(falls.max()), best + 1)

    def _best(self, name: Literal["surge", "runaway"], shapes: Floats) -> tuple[Curve, float, np.ndarray]:
        """Of a family of shapes: the best, its chi-square, and the first, best and last of those in range."""
        rates, misfits = self._each(shapes, 0)
        best = int(misfits.argmin())
        curve, misfit = self._along(name, shapes[:, best])
        likely = np.flatnonzero(misfits <= misfits[best] + _IN_RANGE * self.scatter(misfit))
        error = np.hypot(curve.rate_error, np.abs(rates[likely] - curve.rate).max() / 2)
        return replace(curve, rate_error=float(error)), misfit, np.array((likely[0], best, likely[-1]))

    def curve(self, straight: float, changed: float) -> tuple[Curve, float] | None:
        """One that beats a line, whose chi-square is `straight`, and the likeliest change, which leaves `changed`."""
        ages, left, fading = self._ages[:, None], _LEFT * self.length, _FADING * self.length
        runaway = self._best("runaway", -left * np.log1p(ages / left))
        steeper = self._best("runaway", -left * ages / (left + ages))
        curve, misfit, tried = (
            steeper if steeper[1] < runaway[1] - tuning.CHANGE * self.scatter(steeper[1]) else runaway
        )
        if misfit < changed - _IN_RANGE * self.scatter(misfit) and tried[-1] < len(left) - 1:
            earliest, likeliest, latest = left[tried].tolist()
            curve = replace(curve, left=(earliest, likeliest, latest))
        else:
            curve, misfit, _ = self._best("surge", -fading * np.expm1(ages / fading))
        return (
            (curve, misfit)
            if misfit
            < min(straight - tuning.CHANGE * self.scatter(misfit), changed + tuning.CHANGE * self.scatter(misfit))
            else None
        )

    def fits(self, misfit: float) -> bool:
        freedom = max(self.count - 2, 1)
        return bool(misfit < freedom + np.sqrt(2 * freedom * tuning.CHANGE))


def recent_curve(departures: Departures, wander: float) -> Curve:
    """Readings that stay within `wander` of each other get a line on many blocks: chance would pass for any curve."""
    count = len(departures.values)
    while True:
        window, is_moving = _Window(departures, count), np.ptp(departures.values[:count]) > wander
        (line, misfit), fewest = window.line(), _FEWEST if is_moving else _FEWEST_FOR_A_CURVE
        if count <= fewest:
            return line if abs(line.rate) > tuning.SIGNIFICANT * line.rate_error else window.flat(line)
        change = window.change(degree=1)
        if change.evidence < tuning.CHANGE and window.fits(misfit):
            return (
                line
                if count >= _FEWEST_FOR_A_CURVE or abs(line.rate) > tuning.SIGNIFICANT * line.rate_error
                else window.flat(line)
            )
        shorter = min(int(departures.ages.searchsorted(_SHORTER * window.length)), count - 1)
        if is_moving and count >= _FEWEST_FOR_A_CURVE and (bent := window.curve(misfit, misfit - change.evidence)):
            is_best = bent[1] < misfit - change.evidence + tuning.CHANGE
            if is_best and (window.fits(bent[1]) or (bent[0].left and count == _FEWEST_FOR_A_CURVE)):
                return bent[0]
            count = max(shorter, min(_FEWEST_FOR_A_CURVE, count - 1))
        elif change.evidence < tuning.CHANGE:
            count = max(shorter, fewest)
        elif change.is_step and is_moving:
            count = change.blocks
        else:
            count = max(min(change.blocks + 1, count - 1), fewest)


def likeliest_change(departures: Departures, degree: int, like: float, is_sudden: bool) -> Change:
    """One `like` that size, on top of a movement that was a polynomial of that degree."""
    count = len(departures.values)
    return _Window(departures, count).change(min(degree, max(count - 3, 0)), like, is_sudden)
