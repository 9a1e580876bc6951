"""The amber and red limits on a reading, on its movement and on the rate of that."""

import math
import re
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from monitor.settings.fields import SECONDS, SPELLINGS, Duration, Section

_PERIODS = SECONDS | {"month": SECONDS["y"] / 12}
METRES = {"µm": 1e-6, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "in": 0.0254, "ft": 0.3048}


def _band(value: Any) -> Any:
    return (-abs(value), abs(value)) if isinstance(value, int | float) else value


Band = Annotated[tuple[float, float], BeforeValidator(_band)]


class Limit(Section):
    """Each level is [low, high], or one number for plus and minus that."""

    amber: Band | None = None
    red: Band | None = None

    @property
    def is_set(self) -> bool:
        return bool(self.amber or self.red)

    @property
    def inner(self) -> tuple[float, float]:
        return self.amber or self.red or (-math.inf, math.inf)

    @property
    def both_ways(self) -> "Limit":
        """With the farther side of each level on both sides."""
        amber, red = (band and _band(max(map(abs, band))) for band in (self.amber, self.red))
        return Limit.model_construct(amber=amber, red=red)

    @model_validator(mode="after")
    def _nested(self) -> Self:
        if any(band and band[0] >= band[1] for band in (self.amber, self.red)):
            raise ValueError("a limit is [low, high], with low below high")
        if self.amber and self.red and not self.red[0] <= self.amber[0] < self.amber[1] <= self.red[1]:
            raise ValueError("the amber limits must lie inside the red ones")
        return self


def _yearly(text: str) -> tuple[float, str]:
    """
    >>> _yearly("2 mm/d"), _yearly("-1.5 cm a month")
    ((730.5, 'mm'), (-18.0, 'cm'))
    """
    match = re.fullmatch(r"([-+]?\d{1,12}(?:\.\d+)?) *(\S.*?)?(?: */ *| a | an | per )([a-z]+)", text.strip())
    period = SPELLINGS.get(match[3], match[3]) if match else ""
    if not match or period not in _PERIODS:
        raise ValueError(f'{text!r} is no rate: write it like "2 mm/d", with a time of {", ".join(_PERIODS)}')
    return float(match[1]) * (SECONDS["y"] / _PERIODS[period]), match[2] or ""


class RateLimit(Limit):
    """A number is in the channel's unit a year. Text such as "2 mm/d" becomes a number a year, and sets `unit`."""

    unit: str = Field("", max_length=20)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        units: set[str] = set()

        def number(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [number(edge) for edge in value]
            rate, unit = _yearly(value) if isinstance(value, str) and not _is_number(value) else (value, "")
            units.add(unit)
            return rate

        bands = {key: number(given[key]) for key in ("amber", "red") if given.get(key) is not None}
        if len(units) > 1:
            raise ValueError("write all the limits on the rate with the same unit of length, or all without one")
        return given | bands | ({"unit": unit} if (unit := min(units, default="")) else {})

    def in_unit(self, unit: str) -> Limit:
        if self.unit in ("", unit):
            return self
        if not {self.unit, unit} <= METRES.keys():
            raise ValueError(
                f"the limit on the rate is in {self.unit}, which cannot be converted to the channel's {unit}"
            )
        factor = METRES[self.unit] / METRES[unit]
        amber, red = (band and (band[0] * factor, band[1] * factor) for band in (self.amber, self.red))
        return Limit(amber=amber, red=red)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+.\de ]+", text))


class ChangeLimit(Limit):
    over: Duration = Field(ge=timedelta(seconds=1))

    @property
    def span(self) -> str:
        """In the largest unit that gives a whole number.

        >>> ChangeLimit(over="36 hours", red=1).span
        '36h'
        """
        seconds = int(self.over.total_seconds())
        unit = next(unit for unit in ("d", "h", "min", "s") if not seconds % SECONDS[unit])
        return f"{seconds // SECONDS[unit]:.0f}{unit}"


class Limits(Section):
    value: Limit = Limit()
    departure: Limit = Limit()
    rate: RateLimit = RateLimit()
    movement: Limit = Limit()
    change: tuple[ChangeLimit, ...] = Field((), max_length=10)
    peak: Limit = Limit()

    @property
    def given(self) -> dict[str, Any]:
        """Those kinds that are set."""
        return {kind: limit for kind, limit in self if (limit.is_set if isinstance(limit, Limit) else limit)}

    @property
    def least_trigger(self) -> float:
        """Of those on the movement and on a change; 0 if there is none."""
        return min(
            (abs(edge) for limit in (self.movement, *self.change) if limit.is_set for edge in limit.inner), default=0
        )

    @model_validator(mode="after")
    def _around_zero(self) -> Self:
        for limit in (self.departure, self.rate, *self.change):
            if any(band and not band[0] < 0 < band[1] for band in (limit.amber, limit.red)):
                raise ValueError("limits on the departure, its rate and a change must lie on both sides of zero")
        if len({limit.span for limit in self.change if limit.is_set}) < len(self.change):
            raise ValueError("each limit on a change needs a time of its own, and amber or red")
        return self
