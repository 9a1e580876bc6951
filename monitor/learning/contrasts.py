"""Contrasts: the only observations from which the weights are learned.

Readings are averaged over blocks of 1, 2, 4, ... and the blocks of one length are an octave. A contrast is a block's
mean less the line through its two neighbours. So a level or a steady drift shows in none, and a step or a change of
rate in only a few of each octave. Contrasts are nearly independent whatever the colour of the noise, which is then
one variance for each octave (Hadamard's, the second-difference form of Allan's).
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints, Mask, running_sums

_MOST = 400  # of an octave, in a fit
_STAGGERED = 4  # contrasts that may end within one block, so that a fit does not depend on where the blocks fall
_BLOCKS = np.arange(-3, 1)  # a contrast's four edges, in blocks from its end


@dataclass(frozen=True)
class Contrasts:
    """Of a table whose rows are readings, or means of readings, in order of time."""

    edges: Ints  # (m, 4): the rows at which its three blocks begin, and the row after
    factors: Floats  # (m, 4): on the running sums at those edges
    octaves: Ints
    spans: Floats  # days from its middle block to the nearer neighbour
    shares: Floats  # what each counts for, where they overlap

    @staticmethod
    def of_record(days: Floats, settled: int) -> "Contrasts":
        """Of single readings, of which the first `settled` are known to hold no movement but the expected.

        Only those teach in an octave too slow to repeat, and there the plain difference of two blocks serves.
        """
        parts, numbers = [], np.arange(len(days) + 1)
        for octave in range(max(len(days) // 3, settled // 2).bit_length()):
            repeats = (len(days) >> octave) - 2 >= tuning.REPEATS or not octave
            readings = len(days) if repeats else settled
            size = 1 << octave
            if (room := readings - (2 + repeats) * size) < 0:
                break
            stride = max(-(-(room + 1) // _MOST), size // _STAGGERED, 1)
            stride += stride > 2 and stride % 2 == 0  # an even one could beat with the day's cycle
            ends = readings - np.arange(0, room + 1, stride)
            shares = np.full(len(ends), min(max(stride / size / 2, 0.5 / len(ends)), 1))
            of_the_octave = Contrasts._ending(ends, np.full(len(ends), octave), shares, numbers, days)
            parts.append(of_the_octave if repeats else of_the_octave._as_differences())
        return Contrasts(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def _as_differences(self) -> "Contrasts":
        """The last block's mean less the middle one's."""
        factors = np.array([0.0, 1, -2, 1]) / (1 << self.octaves)[:, None]
        return replace(self, edges=self.edges[:, [1, 1, 2, 3]], factors=factors)

    @property
    def is_difference(self) -> Mask:
        is_difference: Mask = self.edges[:, 0] == self.edges[:, 1]
        return is_difference

    @staticmethod
    def completed(numbers: Ints, days: Floats, after: int) -> "Contrasts":
        """Those, side by side, that end later than reading number `after`. `numbers` are the rows' edges."""
        last = int(numbers[-1])
        pairs = [
            (end, octave)
            for octave in range((last // 3).bit_length())
            for end in range(after - after % (3 << octave) + (3 << octave), last + 1, 3 << octave)
        ]
        ends, octaves = np.array(pairs, np.int64).reshape(-1, 2).T
        return Contrasts._ending(ends, octaves, np.ones(len(ends)), numbers, days)

    @staticmethod
    def _ending(ends: Ints, octaves: Ints, shares: Floats, numbers: Ints, days: Floats) -> "Contrasts":
        sizes = (1 << octaves)[:, None]
        edges = numbers.searchsorted(ends[:, None] + sizes * _BLOCKS)
        sums = running_sums((days - days[-1]) * (numbers[1:] - numbers[:-1]))[edges]
        middles = (sums[:, 1:] - sums[:, :-1]) / sizes
        before, after = (middles[:, 1:] - middles[:, :-1]).clip(1e-12).T
        first = after / (before + after)  # the first block's weight in the line; the last has the rest
        factors = np.array((first, -1 - first, 2 - first, first - 1)).T / sizes
        return Contrasts(edges, factors, octaves, np.minimum(before, after), shares)

    def __len__(self) -> int:
        return len(self.octaves)

    def __getitem__(self, rows: Mask) -> "Contrasts":
        return Contrasts(*(column[rows] for column in vars(self).values()))

    def of(self, totals: Floats) -> Floats:
        """`totals` is (rows,) or (rows, columns): each row's sum over its readings."""
        sums = running_sums(totals)[self.edges]
        contrasts: Floats = np.vecdot(self.factors, sums) if totals.ndim == 1 else (self.factors[:, None] @ sums)[:, 0]
        return contrasts

    def touching(self, rows: Mask) -> Mask:
        counts = running_sums(rows.astype(float))
        touches: Mask = counts[self.edges[:, -1]] > counts[self.edges[:, 0]]
        return touches

    def across(self, rows: Ints) -> Mask:
        """Those with readings both before and from any of these rows."""
        return np.asarray(((self.edges[:, :1] < rows) & (rows < self.edges[:, -1:])).any(axis=1))


@dataclass(frozen=True)
class OctaveNoise:
    """The variance of a contrast by its span in days, for the octaves that teach."""

    spans: Floats
    variances: Floats

    def of(self, contrasts: Contrasts) -> Floats:
        return np.interp(contrasts.spans, self.spans, self.variances)

    def teaches(self, contrasts: Contrasts) -> Mask:
        teaches: Mask = contrasts.spans < 1.5 * self.spans[-1]
        return teaches
