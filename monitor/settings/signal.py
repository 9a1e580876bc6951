"""What a user may say about one sensor, or how a signal is calculated."""

import math
from datetime import timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from monitor.formulas.blocks import Take
from monitor.formulas.formula import parse
from monitor.formulas.recipes import Step
from monitor.settings.fields import Duration, Moment, Section
from monitor.times import from_datetime, nanoseconds

TURNS = {"gon": 400.0, "grad": 400.0, "deg": 360.0, "°": 360.0, "rad": math.tau}
TURNS["Grad"] = 360.0  # German for degrees


def _arithmetic(text: str) -> str:
    parse(text)
    return text


FormulaText = Annotated[str, AfterValidator(_arithmetic)]


class Recalibration(Section):
    time: Moment
    formula: FormulaText


class SignalSettings(Section):
    """What is known of one sensor, or how a signal is calculated. What is left unset is learned from its readings."""

    formula: FormulaText | None = None
    recalibration: tuple[Recalibration, ...] = Field((), max_length=100)
    range: tuple[float, float] | None = None
    stale_after: Duration | None = None
    silent_after: Duration | None = None
    may_repeat: bool = False
    unit: str = Field("", max_length=20)
    every: Duration | None = Field(None, ge=timedelta(seconds=1))
    take: Take | None = None
    cumulative: bool = False
    wraps: float | None = Field(None, ge=0)
    relative: bool = False  # its formula's signals count from the median of their first readings
    bridges: bool = False  # and any but the first, if it fails, goes on with its last sound one

    @property
    def first_signal(self) -> str:
        """Of its formula, which gives its times."""
        return parse(self.formula or "").names[0]

    def with_turn(self, unit: str) -> Self:
        """With `wraps` set if it is an angle, unless the user says otherwise. `unit` is that of its channel."""
        unit = self.unit or unit
        turn = TURNS.get(unit) or TURNS.get(unit.lower())
        is_open = self.wraps is None and not self.cumulative and not self.every
        return self.model_copy(update={"wraps": turn}) if turn and is_open else self

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.every) != bool(self.take) or (self.every and not self.formula):
            raise ValueError('blocks need all of formula, every and take, as in "tip", "10min" and "range"')
        if self.every and self.recalibration:
            raise ValueError("blocks take no recalibration: give that to the signal that they are made of")
        if (self.relative or self.bridges) and not self.formula:
            raise ValueError("relative and bridges are for a formula")
        if self.bridges and not self.relative:
            raise ValueError("bridges needs relative, or a signal that was never read would have no value to keep")
        if self.cumulative and self.wraps:
            raise ValueError("a running total does not wrap: any fall is a reset")
        return self

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range is [low, high], with low below high")
        return self

    @model_validator(mode="after")
    def _recalibrated_alike(self) -> Self:
        names = set(parse(self.formula).names) if self.formula else None
        if any(set(parse(change.formula).names) != names for change in self.recalibration):
            raise ValueError("a recalibration needs a first formula, and must use the same signals as that")
        times = [from_datetime(change.time) for change in self.recalibration]
        if times != sorted(set(times)):
            raise ValueError("list the recalibrations in order, each with a time of its own")
        return self

    def step(self, name: str, formula: str) -> Step:
        formulas = tuple(parse(text) for text in (formula, *(change.formula for change in self.recalibration)))
        times = tuple(from_datetime(change.time) for change in self.recalibration)
        blocks = (nanoseconds(self.every), self.take) if self.every and self.take else None
        return Step(name, formulas, times, self.range, blocks, self.relative, self.bridges)
