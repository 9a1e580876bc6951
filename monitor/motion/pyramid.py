"""A channel's corrected readings, as means over blocks that double in length with their age.

Each block keeps its mean row of the design, so a change of the weights corrects the past too.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats, Ints, Mask

# The columns of a row. All but the first are in the response's unit, unless said otherwise.
DAY = 0
DEPARTURE = 1  # observed less predicted, without spikes
SWING = 2  # the reversible part, about its mean in the healthy past
SCALE = 3  # the noise in these conditions, as a multiple of the usual
UNSEEN = 4  # the error that conditions beyond the healthy past may add. It changes slowly
DOUBT = 5  # the error that a driver in doubt may add
ROUGHNESS = 6  # the variance that a sensor adds while it scatters far more than it did
GAIN_SUM, GAIN_WEIGHT = 7, 8  # their ratio is the share by which the response has changed
DESIGN = slice(9, None)  # the swing's derivative by the weights

_BLOCKS_AN_OCTAVE = 6  # a contrast needs more than 3


@dataclass(frozen=True)
class Pyramid:
    numbers: Ints  # (blocks + 1,): how many readings came before each edge
    spans: Floats  # (blocks, 2): the day of each one's first and last reading
    rows: Floats  # (blocks, columns): means

    @staticmethod
    def of(rows: Floats) -> "Pyramid":
        """Of single readings."""
        return Pyramid(np.arange(len(rows) + 1), rows[:, [DAY, DAY]], rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def readings(self) -> int:
        return int(self.numbers[-1])

    @property
    def counts(self) -> Ints:
        return self.numbers[1:] - self.numbers[:-1]

    def first_from(self, day: float) -> int:
        """The first block that has no reading before that day."""
        return int(self.spans[:, 0].searchsorted(day - 1e-7))

    def then(self, rows: Floats) -> "Pyramid":
        """With further readings."""
        numbers = np.concatenate((self.numbers, np.arange(self.readings + 1, self.readings + 1 + len(rows))))
        spans = np.concatenate((self.spans, rows[:, DAY, None].repeat(2, axis=1)))
        return Pyramid(numbers, spans, np.concatenate((self.rows, rows)))

    def first(self, count: int) -> "Pyramid":
        return Pyramid(self.numbers[: count + 1], self.spans[:count], self.rows[:count])

    def thinned(self) -> "Pyramid":
        """With older blocks joined.

        An edge stays if its number is a multiple of the blocks' length at its age, or it lies in a recent gap.
        """
        ages = self.numbers[-1] - self.numbers
        lengths = 1 << np.log2(np.maximum(ages // _BLOCKS_AN_OCTAVE, 1)).astype(np.int64)
        is_kept, (firsts, lasts) = self.numbers % lengths == 0, self.spans.T
        is_kept[1:-1] |= firsts[1:] - lasts[:-1] > lasts[-1] - firsts[1:]
        edges = np.flatnonzero(is_kept)
        numbers, starts = self.numbers[edges], edges[:-1]
        totals = np.add.reduceat(self.rows * self.counts[:, None], starts)
        spans = np.array((self.spans[starts, 0], self.spans[edges[1:] - 1, 1])).T
        return Pyramid(numbers, spans, totals / (numbers[1:] - numbers[:-1])[:, None])

    def lowered(self, amounts: float | Floats) -> "Pyramid":
        """With departures that are smaller by those amounts."""
        rows = self.rows.copy()
        rows[:, DEPARTURE] -= amounts
        return replace(self, rows=rows)

    def shares_from(self, day: float) -> Floats:
        """Of each block's readings, about how many are from that day on."""
        firsts, lasts = self.spans.T
        is_cut: Mask = (firsts < day) & (day <= lasts)
        shares: Floats = (firsts >= day - 1e-7).astype(float)
        later = 1 + (self.counts[is_cut] - 1) * (lasts[is_cut] - day) / (lasts - firsts)[is_cut]
        shares[is_cut] = np.floor(later + 1e-3) / self.counts[is_cut]
        return shares


def correct(rows: Floats, change: Floats) -> None:
    """Correct the rows' departures and swings in place, for that change of the weights."""
    moved = rows[:, DESIGN] @ change
    rows[:, DEPARTURE] -= moved
    rows[:, SWING] += moved
