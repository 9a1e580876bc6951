"""What each statistic did in a channel's healthy past, out of sample, and so how far it may go without a call.

    bound^2 = (t(budget / tries, freedom) * scale)^2 + (t(budget, freedom) * doubt)^2

`scale` is the statistic's root mean square in that past or, with heavy tails, what its record implies. Student's t has
few degrees of freedom for a short past, and for a short window, whose mean keeps the readings' heavy tails.
`doubt` is the model's own error. That stays as it is from window to window, so each is no fresh try.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from monitor import tuning
from monitor.arrays import Floats, Mask
from monitor.detection.statistics import GAIN, LEVEL, STEP, Windows
from monitor.motion.expected import PARTS
from monitor.motion.noise import Noise
from monitor.motion.pyramid import DEPARTURE, SCALE, SWING, UNSEEN, Pyramid
from monitor.times import DAY, DAYS_A_YEAR, MINUTE

_MOST_WINDOWS = 1000  # of each size
_FEW = 4  # windows' worth, by which an octave is like the one below
_FEWEST_LASTING = 8  # readings, whose mean is no longer mostly fast noise
_POWERS = np.linspace(0, 1, 5)  # that are tried, as shares of the most
_FOR_THE_LEVEL = UNSEEN  # a column that the past has no use for
_BAND = 0.95, 1.96  # the share of readings inside it, and its half width in sigmas


@dataclass(frozen=True)
class Null:
    """`scales` and `powers` are (statistics, octaves). An octave's windows are about `spans` days long."""

    spans: Floats
    scales: Floats
    powers: Floats  # of the conditions' scale, by which the statistic's own varies
    swings: Floats  # (octaves,): the usual step of the reversible part
    readings: int
    lasting: float  # the error that does not average out
    band: float  # the standard deviation of one reading's departure

    def _at(self, spans: Floats, values: Floats) -> Floats:
        """Of values by octave, those for windows of such spans."""
        return np.interp(np.log(spans), self._log_spans, values)

    @cached_property
    def _log_spans(self) -> Floats:
        return np.log(self.spans)

    def scale(self, statistic: int, spans: Floats, conditions: Floats | float = 1.0) -> Floats:
        return self._at(spans, self.scales[statistic]) * conditions ** self._at(spans, self.powers[statistic])

    def turbulence(self, spans: Floats, swings: Floats) -> Floats:
        """The factor by which a step's scale is larger, while the reversible part makes those steps itself."""
        return _turbulence(swings, self._at(spans, self.swings))

    def quantiles(self, budget: float, spans: Floats) -> Floats:
        """Student's t for so many false alarms a year, from windows of those days. Each window is a fresh try."""
        tries = tuning.SPARE * np.maximum(DAYS_A_YEAR / spans, 1)
        of_the_window = tuning.SHORT * spans / max(self.spans[0], tuning.PASSING * MINUTE / DAY)
        freedoms = 1 / (1 / (tuning.BELIEF * self.readings) + 1 / of_the_window)
        quantiles: Floats = -scipy.special.stdtrit(freedoms, np.minimum(budget / tries, 0.05) / 2)
        return quantiles


def null_of(
    rows: Floats, levels: Floats, changes: Floats, step: float, least: float, is_coloured: bool
) -> tuple[Null, Noise]:
    """`rows` are a pyramid's, of the settled past's single readings, and are used up.

    `levels` and `changes` are their departures out of sample, for the level and for steps. `least` is the noise that
    the sensor's resolution adds to a reading.
    """
    past = _Past(rows, levels, changes, step, least)
    usual = levels / rows[:, SCALE]
    noise = Noise.fit(usual, past.sizes, past.spans, least, is_coloured)
    white = noise.white / past.sizes
    scales, powers = np.zeros((2, 3, len(past.sizes)))
    scales[LEVEL], powers[LEVEL], lasting = past.of_levels(white)
    scales[STEP], powers[STEP], usual_swings = past.of_steps(white)
    scales[GAIN], powers[GAIN] = past.of_gains()
    of_one_reading = max(np.quantile(np.abs(usual), _BAND[0]) / _BAND[1], least)
    band = float(np.hypot(tuning.WIDER * of_one_reading, lasting))
    return Null(past.spans, scales, powers, usual_swings, len(rows), lasting, band), noise


class _Past:
    """The settled past in windows of each size. Each method gives one statistic's scales and powers, by size."""

    def __init__(self, rows: Floats, levels: Floats, changes: Floats, step: float, least: float) -> None:
        self.sizes = 1 << np.arange(max(len(rows) // 3, 1).bit_length())
        rows[:, DEPARTURE], rows[:, _FOR_THE_LEVEL] = changes, levels
        ends = np.arange(len(rows), 0, -(len(rows) // _MOST_WINDOWS | 1))
        self._windows = Windows.ending(Pyramid.of(rows), ends, self.sizes)
        self._inside, self._before = self._windows.means(slice(_FOR_THE_LEVEL + 1))
        self._is_whole = self._windows.starts >= 0
        widths = zip(self._windows.widths.T, self._is_whole.T, strict=True)
        self.spans = np.array([np.median(of_a_size[is_whole]) for of_a_size, is_whole in widths]) + step
        self._step, self._least, self._counts = step, least, len(rows) / self.sizes
        # The past shows too little of its slowest wander, and nothing of slower: that is taken to go on as it began.
        self._slow_size = max(len(rows) / PARTS, _FEWEST_LASTING)

    def of_levels(self, white: Floats) -> tuple[Floats, Floats, float]:
        """With the error that does not average out. `white` is the variance that does, in each size of window."""
        means, powers = _in_usual_conditions(self._inside[_FOR_THE_LEVEL], self._inside[SCALE], self._is_whole)
        wander = np.maximum(_mean(means**2, self._is_whole) - white, 0)
        lasting = float(np.sqrt(np.interp(self._slow_size, self.sizes, wander)))
        scales = _scales(means, self._is_whole, self._counts, self._least**2 / self.sizes, white)
        return np.hypot(scales, tuning.LASTING * lasting), powers, lasting

    def of_steps(self, white: Floats) -> tuple[Floats, Floats, Floats]:
        """With the usual step of the reversible part."""
        stepped, has_before = self._inside - self._before, self._windows.before >= 0
        usual_swings = np.sqrt(_mean(stepped[SWING] ** 2, has_before)) + self._least
        steps = stepped[DEPARTURE] / _turbulence(stepped[SWING], usual_swings)
        steps, powers = _in_usual_conditions(steps, np.maximum(self._inside[SCALE], self._before[SCALE]), has_before)
        return _scales(steps, has_before, self._counts / 2, self._least**2 / self.sizes, white), powers, usual_swings

    def of_gains(self) -> tuple[Floats, Floats]:
        """Each gain has a variance of its own, from the contrasts' noise, and its scale is a multiple of that.

        What goes beyond chance is the model's error. It does not average out, so it grows with a window's readings.
        """
        gains, variances = self._windows.gains()
        gains, powers = _in_usual_conditions(gains / np.sqrt(variances), self._inside[SCALE], self._is_whole)
        ones = np.ones(len(self.sizes))
        ratios = _scales(gains, self._is_whole, self._counts / 2, ones, 0 * ones) ** 2
        by_chance = np.minimum(ratios, 1 + tuning.SIGNIFICANT * np.sqrt(2 / self._counts))
        excess = (ratios - by_chance) / self.sizes
        excess = np.maximum(excess, tuning.LASTING**2 * np.interp(self._slow_size, self.sizes, excess))
        return np.sqrt(by_chance + excess * self.spans / self._step), powers


def _turbulence(swings: Floats, usual: Floats) -> Floats:
    return np.hypot(1, tuning.TURBULENCE * swings / usual)


def _mean(values: Floats, is_whole: Mask) -> Floats:
    """Over the whole windows of each size."""
    means: Floats = (values * is_whole).sum(axis=-2) / np.maximum(is_whole.sum(axis=0), 1)
    return means


def _in_usual_conditions(values: Floats, conditions: Floats, is_whole: Mask) -> tuple[Floats, Floats]:
    """For each size of window, the power of the conditions' scale that the values most likely follow."""
    logs, powers = np.log(conditions), _POWERS * tuning.CONDITIONS
    variances = _mean(values**2 * np.exp(-2 * powers[:, None, None] * logs), is_whole)
    best = powers[np.argmin(np.log(variances + 1e-300) + 2 * powers[:, None] * _mean(logs, is_whole), axis=0)]
    return values * np.exp(-best * logs), best


def _scales(values: Floats, is_whole: Mask, counts: Floats, least: Floats, white: Floats) -> Floats:
    """For each size of window, of which the past holds `counts`: a standard deviation that accounts for the record.

    Where those are few, it leans on the size below, less the `white` noise that averages out between the two.
    """
    usual_record = scipy.special.ndtri(1 - 0.25 / np.maximum(2 * counts, 4))
    variances = np.maximum(_mean(values**2, is_whole), (values**2 * is_whole).max(axis=0) / usual_record**2)
    for octave, count in enumerate((counts * is_whole.any(axis=0))[1:], 1):
        from_below = max(variances[octave - 1] - white[octave], variances[octave - 1] / 2)
        variances[octave] = (count * variances[octave] + _FEW * from_below) / (count + _FEW)
    scales: Floats = np.sqrt(np.maximum(variances, least * (1 + 1e-9)))
    return scales
