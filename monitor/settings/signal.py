"""What a user may say about one sensor, or how a signal is calculated."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from monitor.intake.formula import parse
from monitor.intake.recipes import Step
from monitor.settings.fields import Duration, Moment, Section
from monitor.times import from_datetime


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

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range is [low, high], with low below high")
        return self

    @model_validator(mode="after")
    def _recalibrated_alike(self) -> Self:
        names = set(parse(self.formula).names) if self.formula else None
        if any(set(parse(own.formula).names) != names for own in self.recalibration):
            raise ValueError("a recalibration needs a first formula, and must use the same signals as that")
        times = [from_datetime(own.time) for own in self.recalibration]
        if times != sorted(set(times)):
            raise ValueError("list the recalibrations in order, each with a time of its own")
        return self

    def step(self, name: str, formula: str) -> Step:
        formulas = tuple(parse(text) for text in (formula, *(own.formula for own in self.recalibration)))
        return Step(name, formulas, tuple(from_datetime(own.time) for own in self.recalibration), self.range)
