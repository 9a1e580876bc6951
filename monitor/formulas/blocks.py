"""A fast signal, summarised in blocks of time. Each is dated at its end, and holds no reading of that moment."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from monitor.arrays import Floats, no_floats
from monitor.readings import Series

Take = Literal["mean", "median", "min", "max", "range", "std"]

MOST_FOR_A_MEDIAN = 4096  # readings. Of more, it is that of an even sample


@dataclass
class Block:
    """Sums are of differences from its `first` value, so that a large level costs them no digits."""

    end: int
    first: float
    low: float
    high: float
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    stride: int = 1
    sample: Floats = field(default_factory=no_floats)

    def add(self, values: Floats, take: Take) -> None:
        if take == "median":
            self.sample = np.concatenate((self.sample, values[-self.count % self.stride :: self.stride]))
            while len(self.sample) > MOST_FOR_A_MEDIAN:
                self.sample, self.stride = self.sample[::2].copy(), 2 * self.stride
        differences = values - self.first
        self.low, self.high = min(self.low, float(values.min())), max(self.high, float(values.max()))
        self.total, self.squares = (
            self.total + float(differences.sum()),
            self.squares + float(differences @ differences),
        )
        self.count += len(values)

    def taken(self, take: Take) -> float:
        if take == "median":
            return float(np.median(self.sample))
        mean = self.total / self.count
        deviation = math.sqrt(max(self.squares - self.total * mean, 0) / max(self.count - 1, 1))
        extremes = {"min": self.low, "max": self.high, "range": self.high - self.low}
        return (extremes | {"mean": self.first + mean, "std": deviation})[take]


def summarised(
    block: Block | None, readings: Series, length: int, take: Take, complete_until: int
) -> tuple[Series, Block | None]:
    """Goes on from the open `block`. Returns a reading for each that has ended, and the one that is then open."""
    ends, blocks = (readings.times // length + 1) * length, [block] if block else []
    for start, stop in pairwise([*np.unique(ends, return_index=True)[1], len(ends)]):
        if not blocks or blocks[-1].end != ends[start]:
            first = float(readings.values[start])
            blocks.append(Block(int(ends[start]), first, first, first))
        blocks[-1].add(readings.values[start:stop], take)
    left_open = blocks.pop() if blocks and blocks[-1].end > complete_until else None
    return Series.of([(block.end, block.taken(take)) for block in blocks]) if blocks else Series(), left_open
