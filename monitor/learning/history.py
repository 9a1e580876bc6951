"""The readings that a channel is fitted on: a bounded sample, spread evenly over all that were seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.arrays import Floats, Ints, Mask, Singles, no_floats, no_ints
from monitor.errors import StateError
from monitor.intake.alignment import Aligned
from monitor.model.features import Feature

_MOST_ROWS = 4400  # half of a year's hourly readings
RUN = 7  # thinning keeps runs of readings, which show the fast noise; seven does not beat with a day's cycle
_AT_HAND = 4 * RUN  # rows that are never handed over, so that a run is left of them after a thinning


def _survive_thinning(first: int, count: int) -> Mask:
    """Of `count` rows, from the one with that index on."""
    survive: Mask = np.arange(first, first + count) // RUN % 2 == 0
    return survive


@dataclass
class History:
    """One run in `stride` is kept. No array is ever changed in place, so channels can share them.

    Only a fit needs the older rows, so they may be handed over to be kept elsewhere. The arrays then lack them.
    """

    seen: int = 0
    stride: int = 1
    times: Ints = field(default_factory=no_ints)
    values: Floats = field(default_factory=no_floats)
    names: list[Feature] = field(default_factory=list)  # of the columns of `features`
    reference: Floats = field(default_factory=no_floats)  # features are held as small differences from this
    cold: Floats = field(default_factory=no_floats)  # the share of each that lacked a past, at the first reading
    features: Singles = field(default_factory=lambda: np.empty((0, 0), np.float32))
    breaks: list[int] = field(default_factory=list)  # times at which the sensor's zero changed
    regauged: list[int] = field(default_factory=list)  # and at which the scale of its response may have
    accepted_steps: list[int] = field(default_factory=list)  # and at which a person accepted a step in the baseline
    driver_intervals: list[int] = field(default_factory=list)  # between each driver's readings, at the end
    first: int | None = None  # the time of the first row
    away: int = 0  # how many of the first rows were handed over

    def add(self, part: Aligned) -> None:
        if not self.seen:
            self.names, self.reference = part.names, part.features[0].copy()
            self.cold, self.first = part.missing[0].copy(), int(part.responses.times[0])
            self.values, self.features = part.responses.values[:0], np.empty((0, len(self.names)), np.float32)
        kept = part.where(np.arange(self.seen, self.seen + len(part)) // RUN % self.stride == 0)
        self.seen, self.driver_intervals = self.seen + len(part), part.intervals[-1].tolist()
        if kept:
            differences = kept.select(self.names)[0] - self.reference
            self.times = np.concatenate([self.times, kept.responses.times])
            self.values = np.concatenate([self.values, kept.responses.values])
            self.features = np.concatenate([self.features, differences.astype(np.float32)])
        while self.seen > _MOST_ROWS * self.stride:
            self._thin()

    def copy_steps_of(self, other: "History") -> None:
        self.breaks, self.regauged, self.accepted_steps = [*other.breaks], [*other.regauged], [*other.accepted_steps]

    def _thin(self) -> None:
        self._keep(_survive_thinning(self.away, len(self.times)))
        self.away, self.stride = int(_survive_thinning(0, self.away).sum()), 2 * self.stride

    def _keep(self, rows: Mask | Ints) -> None:
        self.times, self.values, self.features = self.times[rows], self.values[rows], self.features[rows]

    def hand_over(self) -> "History | None":
        """All but the latest rows, which it then no longer holds."""
        if (count := len(self.times) - _AT_HAND) <= 0:
            return None
        older = replace(self)
        older._keep(np.arange(count))
        self._let_go(count)
        return older

    def _let_go(self, count: int) -> None:
        self._keep(np.arange(count, len(self.times)))
        self.away += count

    def leave_out_shared(self, other: "History") -> None:
        """Let go of its first rows, as far as the other has the same. Both must be whole. `go_on_from` undoes it."""
        count = min(len(self.times) - _AT_HAND, len(other.times))
        if count <= 0 or (self.stride, self.names) != (other.stride, other.names):
            return
        is_same = (self.times[:count] == other.times[:count]) & (self.values[:count] == other.values[:count])
        is_same &= (self.features[:count] == other.features[:count]).all(axis=1)
        self._let_go(count if is_same.all() else int(is_same.argmin()))

    def go_on_from(self, other: "History") -> None:
        """Take the rows that it has left out from the other. Those that the other has handed over stay away."""
        if (count := min(self.away - other.away, len(other.times))) > 0:
            self.times = np.concatenate((other.times[:count], self.times))
            self.values = np.concatenate((other.values[:count], self.values))
            self.features, self.away = np.concatenate((other.features[:count], self.features)), other.away

    def take_back(self, handed_over: "Sequence[History]") -> None:
        """All that it has handed over, in that order. Where rows were handed over twice, the later ones hold."""
        parts, end = list[History](), self.away
        for part in map(replace, reversed(handed_over)):
            while part.stride < self.stride:
                part._thin()
            if part.away < end:
                part._keep(np.arange(min(end - part.away, len(part.times))))
                parts, end = [part, *parts], part.away
        if sum(len(part.times) for part in parts) != self.away:
            raise StateError("a part of a channel's history is missing")
        times = np.concatenate([part.times for part in (*parts, self)])
        self.times = np.minimum.accumulate(times[::-1])[::-1].copy()  # an earlier release may have stored some ahead
        self.values = np.concatenate([part.values for part in (*parts, self)])
        self.features, self.away = np.concatenate([part.features for part in (*parts, self)]), 0

    def rows(self, start: int, end: int) -> "History":
        part = replace(self, seen=(end - start) * self.stride, first=int(self.times[start]))
        part._keep(np.arange(start, end))
        breaks, steps = (
            [time for time in times if time <= part.times[-1]] for times in (self.breaks, self.accepted_steps)
        )
        return replace(part, breaks=breaks, regauged=[], accepted_steps=steps)

    def thinned_to(self, most: int) -> "History":
        thinned = replace(self)
        while len(thinned.times) > most:
            thinned._thin()
        return thinned

    def of_drivers(self, drivers: Sequence[str]) -> "History":
        columns = [index for index, feature in enumerate(self.names) if feature.driver in drivers]
        names, features = [self.names[index] for index in columns], self.features[:, columns]
        return replace(self, names=names, features=features, reference=self.reference[columns], cold=self.cold[columns])

    def of_column(self, values: Floats, is_read: Mask) -> "History":
        """The history of another response, which has `values` in the rows that are read."""
        rows = slice(None) if is_read.all() else is_read
        times = self.times[rows]
        features = self.features[rows]
        seen = round(self.seen * is_read.mean())
        shortened = replace(self, times=times, values=values[rows].copy(), features=features, first=int(times[0]))
        return replace(shortened, seen=seen, breaks=[], regauged=[], accepted_steps=[])

    def share(self, other: "History") -> None:
        """Hold the other's arrays in place of equal ones."""
        if self.features is not other.features and np.array_equal(self.features, other.features):
            self.features = other.features
            self.times = other.times if np.array_equal(self.times, other.times) else self.times

    def columns(self, names: list[Feature]) -> Floats:
        indexes = [self.names.index(name) for name in names]
        return self.features[:, indexes] + self.reference[indexes]

    @property
    def numbers(self) -> Ints:
        """Each row's place among all the readings seen."""
        runs, within = np.divmod(np.arange(len(self.times)), RUN)
        numbers: Ints = runs * self.stride * RUN + within
        return numbers
