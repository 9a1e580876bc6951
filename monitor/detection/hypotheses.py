"""The departure tests: Willsky and Jones's likelihood ratio, for "a step, a drift or a new response began then".

Each hypothesis carries E, the error that a unit fault leaves in the filter's state. With H the design, K the gain
and v the innovation: g = H E, E -= K g, a += g v, b += g g. Then a / b is the fault's size and a / sqrt(b) its test
value. Whatever the filter learns of a fault is in E, so learning hides nothing from the test.
"""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints, no_floats, no_ints
from monitor.detection.thresholds import LOWEST, Thresholds
from monitor.learning.kalman import Update
from monitor.model.model import GAIN, LEVEL, RATE
from monitor.times import DAYS_A_YEAR

GAIN_DOUBT = 0.005  # no model has the size of the normal movement right to better than this
CLIP = 2.5  # no reading counts for more as evidence, so that heavy tails cannot raise an alarm


@dataclass(frozen=True)
class Found:
    """A hypothesis that passed its threshold. `kind` is LEVEL, RATE or GAIN."""

    kind: int
    onset: float
    error: Floats
    size: float
    variance: float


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

    def add(self, kind: int, onset: float, error: Floats, evidence: float = 0.0, information: float = 0.0) -> None:
        self.errors = np.column_stack((self.errors, error))
        self.kinds, self.onsets = np.append(self.kinds, kind), np.append(self.onsets, onset)
        self.sums = np.column_stack((self.sums, (evidence, evidence, information)))

    def prune(self, day: float, step: float) -> None:
        """Keep the likeliest of each kind in each half octave of age: their number grows with its logarithm."""
        groups = (2 * np.log2((day - self.onsets) / step + 1.01)).astype(int) * 3 + self.kinds
        order = np.lexsort((-self.values.round(6), groups))
        kept = np.sort(order[np.diff(groups[order], prepend=-1) > 0])
        self.errors, self.sums = self.errors[:, kept], self.sums[:, kept]
        self.kinds, self.onsets = self.kinds[kept], self.onsets[kept]


class Scan:
    """All hypotheses, and a new step at each reading, tested after each of the first `count` readings of a run.

    It stops at the first reading that takes one past its threshold, and `count` then says how far it came.
    """

    def __init__(self, known: Hypotheses, errors: Floats, update: Update, count: int, thresholds: Thresholds) -> None:
        self._known, self._errors, self._update = known, errors, update
        whiten, old = update.whiten[:count, :count], len(known.kinds)
        self._signatures = g = np.empty((count, old + count))
        g[:, :old] = whiten @ (update.design[:count] @ errors)
        g[:, old:] = whiten[:, ::-1].cumsum(axis=1)[:, ::-1]
        self._clipped = update.innovations[:count].clip(-CLIP, CLIP)
        self._onsets = np.concatenate((known.onsets, update.days[:count]))
        self._kinds = np.concatenate((known.kinds, [LEVEL] * count))
        a, b = g * self._clipped[:, None], g * g
        a[0, :old] += known.sums[0]
        b[0, :old] += known.sums[2]
        a, b = a.cumsum(axis=0), b.cumsum(axis=0)
        self.count, self._passed = count, -1
        rows, columns = np.nonzero(a * a > LOWEST**2 * b)
        if len(rows):
            a, b, kinds = np.abs(a[rows, columns]), b[rows, columns], self._kinds[columns]
            ages = update.days[rows] - self._onsets[columns] + thresholds.step
            values = a / np.sqrt(b * (1 + b * (kinds == GAIN) * GAIN_DOUBT**2))
            passed = values > thresholds.at(ages, kinds)
            if thresholds.least and passed.any():
                raw = (g[:, columns] * update.innovations[:count, None]).cumsum(axis=0)[rows, np.arange(len(rows))]
                raw += np.append(known.sums[1], np.zeros(count))[columns]
                passed &= np.abs(raw) / b * np.where(kinds == RATE, ages / DAYS_A_YEAR, 1) > thresholds.least
            if passed.any():
                first = rows[passed][0]
                self.count, self._passed = int(first) + 1, int(columns[np.argmax(values * (passed & (rows == first)))])

    def after(self, gain: Floats, transition: Floats, step: Floats) -> tuple[Hypotheses, Found | None]:
        """`gain` and `transition` are the filter's over those readings; `step` is the error of a fresh unit step."""
        known, count = self._known, self.count
        old = len(known.kinds)
        g = self._signatures[:count, : old + count]
        errors = gain @ -g
        errors[:, :old] += self._errors * transition[:, None]
        errors[:, old:] += step[:, None]
        sums = np.array((self._clipped[:count] @ g, self._update.innovations[:count] @ g, np.einsum("ij,ij->j", g, g)))
        sums[:, :old] += known.sums
        now = Hypotheses(errors, self._kinds[: old + count], self._onsets[: old + count], sums)
        if (index := self._passed) < 0:
            return now, None
        _, a, b = sums[:, index].tolist()
        return now, Found(int(now.kinds[index]), float(now.onsets[index]), errors[:, index], a / b, 1 / b)
