"""A calculated signal has a reading for each of its first input's, if all its other inputs have a sound one."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.formulas.blocks import Block, summarised
from monitor.formulas.recipes import Recipe
from monitor.intake.inputs import Input, Partners
from monitor.intake.reference import Reference
from monitor.readings import Series
from monitor.times import NEVER

_NO_RESULT = "its formula had no finite result, as after a division by zero, or a part of it was out of range"
_READ_TWICE = "its first input was read twice in one round"


def not_calculated(signal: str, reason: str) -> str:
    """The name that such readings are counted under."""
    return f'"{signal}" not calculated: {reason}'


def reasons_of(recipe: Recipe) -> list[str]:
    """All for which it may leave a reading out."""
    return [*map(_missing, recipe.inputs), _NO_RESULT, _READ_TWICE]


def _missing(name: str) -> str:
    return f'"{name}" was missing or faulty'


class Wait(NamedTuple):
    """What tells that no further reading will come: the time `reached` or, on a `clock`, its `patience`."""

    reached: int
    clock: int | None
    patience: int


@dataclass(frozen=True)
class Calculated:
    """`driving` are the same readings without the jumps of recalibrations, which must reach no model."""

    readings: Series = field(default_factory=Series)
    driving: Series = field(default_factory=Series)
    left_out: Mapping[str, int] = field(default_factory=dict)  # by reason


@dataclass
class Calculation:
    done: int = -NEVER  # the time of the first input's latest reading that has been dealt with
    time: int = -NEVER  # and of the latest result
    value: float | None = None
    jumps: float = 0.0  # the sum of those of recalibrations
    period: int = 0  # how many of them the latest result came after
    block: Block | None = None  # that is open
    references: dict[str, Reference] = field(default_factory=dict)  # of a relative formula's signals

    def advance(self, recipe: Recipe, inputs: Mapping[str, Input], wait: Wait) -> Calculated:
        """On a clock only a later reading ends a block, since its logger may be behind the others."""
        calculated = self._by_formula(recipe, inputs, wait)
        if not (blocks := recipe.steps[-1].blocks):
            return calculated
        times = inputs[recipe.inputs[0]].times
        is_complete = wait.clock is None and wait.reached < NEVER
        until = int(times[times > self.done].min(initial=wait.reached)) if is_complete else -NEVER
        readings, self.block = summarised(self.block, calculated.readings, *blocks, until)
        return Calculated(readings, readings, calculated.left_out)

    def _by_formula(self, recipe: Recipe, inputs: Mapping[str, Input], wait: Wait) -> Calculated:
        first, *others = (inputs[name] for name in recipe.inputs)
        rows = slice(int(first.times.searchsorted(self.done, "right")), None)
        if not len(times := first.times[rows]):
            return Calculated()
        partners = [other.partners(times, first.intervals[rows]) for other in others]
        is_settled = np.ones(len(times), bool)
        for other, partner in zip(others, partners, strict=True):
            is_settled &= _is_settled(other, partner, times, first.since[rows], wait)
        if not (count := len(times) if is_settled.all() else int(is_settled.argmin())):
            return Calculated()
        self.done = int(times[count - 1])
        # A conversion of a frozen input only repeats itself, and must still meet its limits: an anchor may snap.
        values = first.possible(rows) if recipe.is_a_conversion and first.sensor.role == "input" else first.sound(rows)
        columns = [values[:count], *(partner.values[:count] for partner in partners)]
        # A result is dated by the latest of its inputs, so that none depends on a later reading.
        stamps = np.max([times, *(partner.times for partner in partners)], axis=0)[:count]
        return self._results(recipe, stamps, dict(zip(recipe.inputs, columns, strict=True)))

    def _results(self, recipe: Recipe, times: Ints, columns: dict[str, Floats]) -> Calculated:
        left_out, usable = Counter[str](), np.ones(len(times), bool)
        for name in recipe.inputs[: 1 if recipe.steps[-1].bridges else None]:
            left_out[_missing(name)] = int(np.sum(usable & np.isnan(columns[name])))
            usable &= ~np.isnan(columns[name])
        values = self._values(recipe, times, columns)
        left_out[_NO_RESULT] = int(np.sum(usable & np.isnan(values)))
        rows = np.flatnonzero(usable & ~np.isnan(values))
        is_new = times[rows] > np.maximum.accumulate(np.append(self.time, times[rows]))[:-1]
        left_out[_READ_TWICE] = int(np.sum(~is_new))
        if not len(rows := rows[is_new]):
            return Calculated(left_out=+left_out)
        readings = Series(times[rows], values[rows])
        jumps = (
            self.jumps
            + self._jumps(recipe, readings, {name: column[rows] for name, column in columns.items()}).cumsum()
        )
        self.time, self.value, self.jumps = int(readings.times[-1]), float(readings.values[-1]), float(jumps[-1])
        self.period = bisect_right(recipe.recalibrated, self.time)
        return Calculated(readings, Series(readings.times, readings.values - jumps), +left_out)

    def _values(self, recipe: Recipe, times: Ints, columns: dict[str, Floats]) -> Floats:
        step, operands = recipe.steps[-1], recipe.operands(times, columns)
        for place, name in enumerate(step.names if step.is_relative else ()):
            reference = self.references.setdefault(name, Reference())
            moved = reference.relative(times, operands[name])
            operands[name] = reference.bridged(moved) if place and step.bridges else moved
        return step.values(times, operands)

    def _jumps(self, recipe: Recipe, readings: Series, columns: dict[str, Floats]) -> Floats:
        """What each recalibration added. With a new sensor it is the old formula that jumps, so it added nothing."""
        jumps, dates = np.zeros(len(readings)), np.array(recipe.recalibrated, np.int64)
        periods = np.append(self.period, dates.searchsorted(readings.times, "right"))
        earlier = np.append(np.nan if self.value is None else self.value, readings.values)
        for row in np.flatnonzero(np.diff(periods) > 0):
            (old,) = recipe.values(dates[[periods[row]]] - 1, {name: column[[row]] for name, column in columns.items()})
            if abs(old - earlier[row]) < abs(readings.values[row] - earlier[row]):
                jumps[row] = readings.values[row] - old
        return jumps


def _is_settled(other: Input, partners: Partners, times: Ints, since: Ints, wait: Wait) -> Mask:
    """Whether no reading that may still come would be a better partner."""
    last = -NEVER if other.sensor.last is None else other.sensor.last
    is_settled: Mask = (last >= partners.deadlines) | (partners.is_awaited & partners.is_found)
    if wait.clock is None or wait.reached == NEVER:
        return is_settled | (partners.deadlines < wait.reached)
    is_not_due: Mask = ~partners.is_awaited & (times < (other.sensor.next_due or -NEVER))
    is_overdue: Mask = np.abs(wait.clock - since) >= wait.patience + partners.deadlines - times
    return is_settled | is_not_due | is_overdue
