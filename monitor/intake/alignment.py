"""Joining drivers to responses on measurement time: each response takes the latest driver reading, if it is fresh."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from monitor.arrays import Floats, Ints, Mask, every, no_floats, no_ints, some
from monitor.events import Flag, Predictions
from monitor.intake.drivers import Driver
from monitor.model.features import Feature
from monitor.readings import Series
from monitor.sensors.verdicts import EXCLUDED, GOOD


@dataclass(frozen=True)
class Responses:
    """A response's readings with their sensor's verdicts, and the clock when each was passed on."""

    times: Ints = field(default_factory=no_ints)
    values: Floats = field(default_factory=no_floats)
    verdicts: Ints = field(default_factory=no_ints)
    since: Ints = field(default_factory=no_ints)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask | Ints) -> "Responses":
        return Responses(self.times[rows], self.values[rows], self.verdicts[rows], self.since[rows])

    @staticmethod
    def sound(readings: Series) -> "Responses":
        """Those that no sensor's check has doubted."""
        return Responses(
            readings.times, readings.values, np.full(len(readings), GOOD), np.zeros(len(readings), np.int64)
        )

    def split(self, count: int) -> tuple["Responses", "Responses"]:
        """The first so many, and the rest."""
        return (self, Responses()) if count == len(self) else (self[:count], self[count:])

    def then(self, later: "Responses") -> "Responses":
        if not len(self):
            return later
        return Responses(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))


@dataclass(frozen=True)
class Aligned:
    """Responses with their drivers. `driven` marks those for which every driver was fresh."""

    names: list[Feature]  # of the columns of `features` and `missing`
    responses: Responses
    features: Floats
    missing: Floats  # the share of each feature that fell into an outage
    intervals: Ints  # (n, drivers)
    ages: Ints  # (n, drivers)
    driven: Mask
    repeating: Mask  # the drivers that were not fresh only repeated their values

    @staticmethod
    def of(responses: Responses, drivers: list[Driver]) -> "Aligned":
        count = len(responses)
        parts, (driven, repeating) = [np.empty((count, 2, 0))], np.ones((2, count), bool)
        intervals, ages = np.empty((2, count, len(drivers)), np.int64)
        for index, driver in enumerate(drivers):
            then = driver.at(responses.times)
            parts.append(then.rows)
            intervals[:, index], ages[:, index] = then.intervals, then.ages
            driven &= then.fresh
            repeating &= then.fresh | then.repeating
        rows = np.concatenate(parts, axis=2)
        names = [name for driver in drivers for name in driver.features]
        return Aligned(names, responses, rows[:, 0], rows[:, 1], intervals, ages, driven, repeating & ~driven)

    @staticmethod
    def join(parts: "list[Aligned]") -> "Aligned":
        """Of runs that have the same drivers."""
        responses = zip(*(vars(part.responses).values() for part in parts), strict=True)
        columns = zip(*(list(vars(part).values())[2:] for part in parts), strict=True)
        return Aligned(parts[0].names, Responses(*map(np.concatenate, responses)), *map(np.concatenate, columns))

    def only(self, drivers: Sequence[str], own_drivers: Sequence[str]) -> "Aligned":
        """With only the columns of those `drivers`, in that order. It has those of `own_drivers` now."""
        if drivers == own_drivers:
            return self
        names = [name for driver in drivers for name in self.names if name.driver == driver]
        columns = [own_drivers.index(driver) for driver in drivers]
        features, missing = self.select(names)
        intervals, ages = self.intervals.take(columns, axis=1), self.ages.take(columns, axis=1)
        return replace(self, names=names, features=features, missing=missing, intervals=intervals, ages=ages)

    def with_values(self, values: Floats) -> "Aligned":
        return replace(self, responses=replace(self.responses, values=values))

    def __len__(self) -> int:
        return len(self.driven)

    def __getitem__(self, rows: slice | Mask | Ints) -> "Aligned":
        features, missing, intervals = self.features[rows], self.missing[rows], self.intervals[rows]
        return Aligned(
            self.names,
            self.responses[rows],
            features,
            missing,
            intervals,
            self.ages[rows],
            self.driven[rows],
            self.repeating[rows],
        )

    def first(self, count: int) -> "Aligned":
        return self if count >= len(self.driven) else self[:count]

    def where(self, is_wanted: Mask) -> "Aligned":
        return self if every(is_wanted) else self[is_wanted]

    def unjudged(self, channel: str, otherwise: Flag) -> Predictions:
        """Rows with no prediction, flagged for a missing driver or a faulty sensor, or else as `otherwise`."""
        rows = Predictions.unjudged(
            channel, Series(self.responses.times, self.responses.values), otherwise, self.ages.shape[1] + 1
        )
        if not every(self.driven):
            rows.flags[~self.driven] = Flag.NO_DRIVER
        if some(is_doubted := self.responses.verdicts != GOOD):
            rows.flags[is_doubted] = Flag.SENSOR
            rows.flags[self.responses.verdicts == EXCLUDED] = Flag.EXCLUDED
        return rows

    def select(self, names: list[Feature]) -> tuple[Floats, Floats]:
        """Those features, and their missing shares."""
        columns = _columns(tuple(self.names), tuple(names))
        return self.features.take(columns, axis=1), self.missing.take(columns, axis=1)


@lru_cache(10_000)
def _columns(names: tuple[Feature, ...], wanted: tuple[Feature, ...]) -> Ints:
    return np.array([names.index(name) for name in wanted], np.int64)
