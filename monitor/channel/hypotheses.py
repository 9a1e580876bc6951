"""The departure tests: Willsky and Jones's likelihood ratio, for "a step, a drift or a new response began then".

Each hypothesis carries E, the error that a unit fault leaves in the filter's state. With H the design, K the gain
and v the innovation: g = H E, E -= K g, a += g v, b += g g. Then a / b is the fault's size and a / sqrt(b) its test
value. Whatever the filter learns of a fault is in E, so learning hides nothing from the test.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from monitor.arrays import Floats, Ints, no_floats, no_ints
from monitor.channel.thresholds import Thresholds
from monitor.learning.kalman import Update
from monitor.model.model import CLIP, GAIN, LEVEL, RATE
from monitor.times import DAYS_A_YEAR

GAIN_DOUBT = 0.005  # no model has the size of the normal movement right to better than this
_RIVAL = 6.0  # a fall in twice the log likelihood, within which another onset is plausible
_RIVAL_IN_A_GAP = 10.0  # more, since a step there stands for every onset that the gap hides
_LIKELIER = 0.5  # in standard errors: while a young step is likelier by this, no other fault is found
_UNPRUNED, _PRUNED = 50, 0.3  # past this many readings, onsets are known only to this share of their age
_AGES = 0.99 * 1.7 ** np.arange(45)  # in readings: where the stretches of age begin


@dataclass(frozen=True)
class FaultEstimate:
    """A fault of `kind` LEVEL, RATE or GAIN, and the `error` that a unit of it has left in the state."""

    kind: int
    onset: float
    error: Floats
    size: float
    variance: float
    earliest: float  # days between which its onset may lie
    latest: float


@dataclass
class Hypotheses:
    """`errors` is (states, m). The rows of `sums` are a from clipped innovations, a, and b."""

    errors: Floats
    kinds: Ints = field(default_factory=no_ints)
    onsets: Floats = field(default_factory=no_floats)  # days
    sums: Floats = field(default_factory=lambda: np.empty((3, 0)))

    @staticmethod
    def none(states: int) -> "Hypotheses":
        return Hypotheses(np.empty((states, 0)))

    @property
    def values(self) -> Floats:
        values: Floats = np.abs(self.sums[0]) / np.sqrt(self.sums[2] + 1e-300)
        return values

    def likeliest(self, day: float, step: float) -> FaultEstimate | None:
        if not np.count_nonzero(self.sums[2]):
            return None
        return self.estimate(int(self.values.argmax()), day, step)

    def estimate(self, index: int, day: float, step: float) -> FaultEstimate:
        """Its onset may be that of any rival of its kind which is nearly as likely, or one pruned beside those."""
        (_, a, b), kind, onset = self.sums[:, index].tolist(), int(self.kinds[index]), float(self.onsets[index])
        rivals = self.onsets[(self.kinds == kind) & (self.sums[1] ** 2 >= (a * a / b - _RIVAL) * self.sums[2])]
        earliest, latest = float(rivals.min(initial=onset)), float(rivals.max(initial=onset))
        if kind != LEVEL or day - earliest > _UNPRUNED * step:
            earliest, latest = earliest - _PRUNED * (day - earliest), latest + _PRUNED * (day - latest)
        return FaultEstimate(kind, onset, self.errors[:, index], a / b, 1 / b, earliest, latest)

    def step_in_gap(self, found: FaultEstimate, resumed: float) -> FaultEstimate | None:
        """A step when readings `resumed`, if that is nearly as likely as what was `found`: a gap hides the manner."""
        if not len(steps := ((self.kinds == LEVEL) & (self.sums[2] > 0)).nonzero()[0]):
            return None
        index = steps[np.abs(self.onsets[steps] - resumed).argmin()]
        _, a, b = self.sums[:, index].tolist()
        if a * a / b < found.size**2 / found.variance - _RIVAL_IN_A_GAP:
            return None
        return FaultEstimate(LEVEL, resumed, self.errors[:, index], a / b, 1 / b, resumed, resumed)

    def of_drift(self, onset: float) -> tuple[float, float]:
        """The sums a and b of the drift that began nearest to that day."""
        if not len(drifts := (self.kinds == RATE).nonzero()[0]):
            return 0.0, 0.0
        _, a, b = self.sums[:, drifts[np.abs(self.onsets[drifts] - onset).argmin()]].tolist()
        return a, b

    def decay(self, transition: Floats) -> None:
        self.errors = self.errors * transition[:, None]

    def prune(self, day: float, step: float) -> None:
        kept = _likeliest(self.kinds, (day - self.onsets) / step, self.sums)
        self.errors, self.sums = self.errors[:, kept], self.sums[:, kept]
        self.kinds, self.onsets = self.kinds[kept], self.onsets[kept]

    def add(self, kinds: list[int], onset: float, errors: Floats, evidence: float = 0, information: float = 0) -> None:
        """`errors` is (states, len(kinds))."""
        sums = np.empty((3, len(self.kinds) + len(kinds)))
        sums[:2], sums[2] = evidence, information
        sums[:, : len(self.kinds)] = self.sums
        self.errors, self.sums = np.concatenate((self.errors, errors), axis=1), sums
        self.kinds = np.array(self.kinds.tolist() + kinds)
        self.onsets = np.array(self.onsets.tolist() + [onset] * len(kinds))


def _likeliest(kinds: Ints, readings: Floats, sums: Floats) -> Ints:
    """The likeliest of each kind in each stretch of age, so that their number grows with its logarithm."""
    groups = _AGES.searchsorted(readings) * 3 + kinds
    order = (groups + sums[0] * sums[0] / (sums[2] * 1e8 + 1e-300)).argsort(kind="stable")
    last = np.empty(_AGES.size * 3 + 3, np.int64)
    last.fill(-1)
    last.put(groups.take(order), order)  # of each group the last stays
    kept: Ints = last[last >= 0]
    kept.sort()
    return kept


@cache
def _running_sum(count: int) -> Floats:
    """Of a start and `count` terms. As a matrix, which is faster than numpy's cumsum at these sizes."""
    return np.tri(count, count + 1, 1)


@cache
def _steps(count: int) -> Ints:
    return np.full(count, LEVEL)


class Scan:
    """All hypotheses, and a new step at each reading, tested after each of the first `count` readings of a run.

    It stops at the first reading that takes one past its threshold, and `count` then says how far it came.
    """

    def __init__(self, known: Hypotheses, update: Update, count: int, thresholds: Thresholds) -> None:
        self._known, self._update, self._step = known, update, thresholds.step
        whiten, old, running = update.whiten[:count, :count], len(known.kinds), _running_sum(count)
        # Row 0 of `terms` is what the sums start from; the others are the signatures and then their squares.
        terms, weights = np.zeros((count + 1, old + count)), np.ones(count + 1)
        terms[1:, :old], terms[1:, old:] = update.design[:count].dot(known.errors), running[:, 1:]
        self._signatures = terms[1:] = whiten.dot(terms[1:])
        terms[0, :old] = known.sums[0]
        np.minimum(np.maximum(update.innovations[:count], -CLIP), CLIP, out=weights[1:])
        self._a = a = (running * weights).dot(terms)
        terms *= terms
        terms[0, :old] = known.sums[2]
        self._b = b = running.dot(terms)
        self._onsets = np.concatenate((known.onsets, update.days[:count]))
        self._kinds = np.concatenate((known.kinds, _steps(count)))
        self.count, self._passed = count, -1
        if np.count_nonzero(near := np.multiply(a, a, terms[1:]) > b * thresholds.lowest_squares.take(self._kinds)):
            rows, columns = near.nonzero()
            a, b, kinds = np.abs(a[rows, columns]), b[rows, columns], self._kinds[columns]
            ages = np.abs(update.days[rows] - self._onsets[columns]) + thresholds.step
            values = a / np.sqrt(b * (1 + b * (kinds == GAIN) * GAIN_DOUBT**2))
            passed = (values > thresholds.at(ages, kinds)) & ((kinds != RATE) | (ages > 2.5 * thresholds.step))
            if passed.any():
                passed &= values + _LIKELIER > self._young_steps(thresholds.step)[rows]
            if thresholds.least and passed.any():
                raw = (self._signatures * update.innovations[:count, None]).cumsum(axis=0)[rows, columns]
                raw += np.append(known.sums[1], np.zeros(count))[columns]
                passed &= np.abs(raw) / b * np.where(kinds == RATE, ages / DAYS_A_YEAR, 1) > thresholds.least
            if passed.any():
                first = rows[passed][0]
                self.count, self._passed = int(first) + 1, int(columns[np.argmax(values * (passed & (rows == first)))])

    def _young_steps(self, step: float) -> Floats:
        """At each reading, their largest test value. An old drift has a lower threshold, and must not claim a step."""
        ages = self._update.days[: len(self._a), None] - self._onsets
        is_young = (self._kinds == LEVEL) & (ages < _UNPRUNED * step)
        values: Floats = np.max(is_young * np.abs(self._a) / np.sqrt(self._b + 1e-300), axis=1)
        return values

    def after(self, gain: Floats, step: int, prune: bool) -> tuple[Hypotheses, FaultEstimate | None]:
        """`gain` is the filter's over those readings, and `step` the state to which a step adds."""
        known, count, old = self._known, self.count, len(self._known.kinds)
        width, day = old + count, float(self._update.days[count - 1])
        g, kinds, onsets = self._signatures[:count, :width], self._kinds[:width], self._onsets[:width]
        sums = np.array(
            (self._a[count - 1, :width], self._update.innovations[:count].dot(g), self._b[count - 1, :width])
        )
        sums[1, :old] += known.sums[1]
        if not prune or self._passed >= 0:
            kept = np.arange(width)
        else:
            kept = _likeliest(kinds, (day - onsets) / self._step, sums)
            g, kinds, onsets, sums = g.take(kept, axis=1), kinds.take(kept), onsets.take(kept), sums.take(kept, axis=1)
        older = int(kept.searchsorted(old))
        errors = np.zeros((len(gain), len(kept)))
        errors[:, :older], errors[step, older:] = known.errors.take(kept[:older], axis=1), 1
        errors -= gain.dot(g)
        errors[self._update.prior.noise] *= self._update.decay[count - 1, :, None]
        now = Hypotheses(errors, kinds, onsets, sums)
        return now, now.estimate(self._passed, day, self._step) if self._passed >= 0 else None
