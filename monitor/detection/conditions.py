"""How the weather and load of a reading bear on its error: the noise that they bring, and how new they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, running_sums
from monitor.times import DAYS_A_YEAR

_KNOTS, _MONTHS = 7, 12
_EDGES_OF_MONTHS = np.arange(_MONTHS + 1.0)
_MOST_READINGS = 1000  # that are looked at
_READINGS_A_KNOT = 10  # worth of usual noise, which each knot has beside its own readings
_PARTS = 32  # of the past, whose differences give a knot's standard error
_STEP_SIZES = (4, 16, 64)  # readings


@dataclass(frozen=True)
class Conditions:
    """Of the settled past. The noise's scale is the product of one by the time of year and one by a `cause`.

    That is the swing, as 0, or the input, counted from 1, that best tells the rough readings from the calm.
    """

    cause: int
    knots: Floats
    by_cause: Floats
    by_season: Floats  # for equal parts of the year, from day 0
    low: Floats  # of each input
    high: Floats
    spread: float  # of the swing

    @staticmethod
    def of(days: Floats, z: Floats, swings: Floats, errors: Floats) -> "Conditions":
        sample = slice(None, None, len(days) // _MOST_READINGS | 1)
        squares, causes = _roughness(errors)[sample], np.vstack((swings, z.T))[:, sample]
        lows, highs = np.sort(causes)[:, [len(squares) // 100, -1 - len(squares) // 100]].T
        places = ((causes - lows[:, None]) / np.maximum(highs - lows, 1e-9)[:, None]).clip(0, 1) * (_KNOTS - 1)
        near = np.maximum(1 - np.abs(places[:, None] - np.arange(_KNOTS)[:, None]), 0)
        by_causes = _scales(near, squares)
        variances = np.einsum("ck,ckn->cn", by_causes, near) ** 2
        best = int(np.argmin(np.log(np.mean(squares / variances, axis=1)) + np.mean(np.log(variances), axis=1)))
        months = days[sample] / DAYS_A_YEAR * _MONTHS - np.arange(_MONTHS)[:, None]
        near = np.exp(-0.5 * ((months + _MONTHS / 2) % _MONTHS - _MONTHS / 2) ** 2)
        repeated = max(1 - DAYS_A_YEAR / np.ptp(days), 0)  # one year's errors say nothing of the seasons
        by_season = _scales(near, squares / variances[best]) ** repeated
        knots = np.linspace(lows[best], highs[best], _KNOTS)
        return Conditions(best, knots, by_causes[best], by_season, lows[1:], highs[1:], float(swings.std()))

    def scale(self, days: Floats, swings: Floats, z: Floats) -> Floats:
        """The noise, as a multiple of the usual."""
        by_season = np.interp(days / DAYS_A_YEAR % 1 * _MONTHS, _EDGES_OF_MONTHS, self._round_the_year)
        return np.interp(z[:, self.cause - 1] if self.cause else swings, self.knots, self.by_cause) * by_season

    @cached_property
    def _round_the_year(self) -> Floats:
        return np.append(self.by_season, self.by_season[0])

    def beyond(self, z: Floats) -> Floats:
        """How far the farthest input is outside its known range, in widths of that."""
        widths = np.maximum(self.high - self.low, 1.0)
        farthest: Floats = (np.maximum(z - self.high, self.low - z) / widths).max(axis=1, initial=0.0)
        return farthest


def _roughness(errors: Floats) -> Floats:
    """At each reading: the square of its error, and those of the steps that the errors make around it."""
    sums, parts = running_sums(errors), [errors**2]
    for size in (size for size in _STEP_SIZES if 8 * size < len(errors)):
        steps = sums[2 * size : -1] - 2 * sums[size : -size - 1] + sums[: -2 * size - 1]
        parts.append(np.pad(steps**2, size, "edge"))
    roughness: Floats = np.sum([part / max(part.mean(), 1e-300) for part in parts], axis=0) + 1e-9
    return roughness


def _scales(near: Floats, squares: Floats) -> Floats:
    """`near` is (..., knots, readings): what each reading says of each knot. A knot is calm only if surely so."""
    starts = np.unique(np.arange(_PARTS) * len(squares) // _PARTS)
    totals, counts = (np.add.reduceat(weights, starts, axis=-1) for weights in (near * squares / squares.mean(), near))
    weights = counts.sum(axis=-1) + _READINGS_A_KNOT
    ratios = (totals.sum(axis=-1) + _READINGS_A_KNOT) / weights
    errors = np.linalg.norm(totals - ratios[..., None] * counts, axis=-1) / weights
    scales: Floats = np.sqrt(np.maximum(ratios, np.minimum(ratios + tuning.SIGNIFICANT * errors, 1)))
    return scales
