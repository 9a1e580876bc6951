"""What a user may say about a site's channels and sensors. Only the names are required."""

import math
import re
from datetime import date, datetime, timedelta
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from monitor.times import DAYS_A_YEAR, from_datetime

_UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": DAYS_A_YEAR * 86400}
_SPELLINGS = {"sec": "s", "second": "s", "minute": "min", "hour": "h", "day": "d", "week": "w", "year": "y"}
_PERIODS = _UNITS | {"month": _UNITS["y"] / 12}
_LENGTHS = {"µm": 1e-6, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "in": 0.0254, "ft": 0.3048}
MOST_DRIVERS = 16


def parse_duration(text: Any) -> Any:
    """
    >>> parse_duration("90 min") == parse_duration("1.5 hours") == timedelta(minutes=90)
    True
    """
    if isinstance(text, timedelta) or str(text).startswith("P"):  # ISO 8601, as saved
        return text
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)", str(text).strip().lower())
    unit = _SPELLINGS.get(match[2].removesuffix("s"), match[2]) if match else None
    if not match or unit not in _UNITS:
        raise ValueError(f'{text!r} is no duration: write a number and one of {", ".join(_UNITS)}, such as "60d"')
    return timedelta(seconds=min(float(match[1]) * _UNITS[unit], 1e12))


def _moment(value: Any) -> Any:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValueError(f"{value!r} is no time: write it like 2025-03-01 or 2025-03-01T06:00:00Z") from None
    if not isinstance(value, date):
        raise ValueError(f"{value!r} is no time: write it like 2025-03-01 or 2025-03-01T06:00:00Z")
    if not 1800 <= value.year <= 2200:
        raise ValueError(f"the year {value.year} is outside 1800 to 2200")
    return value


Duration = Annotated[timedelta, BeforeValidator(parse_duration), Field(ge=timedelta(0), le=timedelta(days=36525))]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class Section(BaseModel):
    """Settings that refuse an unknown key and suggest the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(str(key).lower(), cls.model_fields, 1, 0.5)
                hint = f'Did you mean "{near[0]}"?' if near else f"Known keys: {', '.join(cls.model_fields)}."
                raise ValueError(f'unknown key "{key}". {hint}')
        return given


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
    period = _SPELLINGS.get(match[3], match[3]) if match else ""
    if not match or period not in _PERIODS:
        raise ValueError(f'{text!r} is no rate: write it like "2 mm/d", with a time of {", ".join(_PERIODS)}')
    return float(match[1]) * (_UNITS["y"] / _PERIODS[period]), match[2] or ""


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
                return [number(own) for own in value]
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
        if not {self.unit, unit} <= _LENGTHS.keys():
            raise ValueError(
                f"the limit on the rate is in {self.unit}, which cannot be converted to the channel's {unit}"
            )
        factor = _LENGTHS[self.unit] / _LENGTHS[unit]
        amber, red = (band and (band[0] * factor, band[1] * factor) for band in (self.amber, self.red))
        return Limit(amber=amber, red=red)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+.\de ]+", text))


class Limits(Section):
    value: Limit = Limit()
    departure: Limit = Limit()
    rate: RateLimit = RateLimit()

    @model_validator(mode="after")
    def _around_zero(self) -> Self:
        for band in (self.departure.amber, self.departure.red, self.rate.amber, self.rate.red):
            if band and not band[0] < 0 < band[1]:
                raise ValueError("limits on the departure and its rate must lie on both sides of zero")
        return self


class ModelSettings(Section):
    """For specialists. What is left unset is chosen on the baseline."""

    hidden_units: int | None = Field(None, ge=0, le=20)
    lags: bool = True
    linear_path: bool = True
    coloured_noise: bool = True
    trend: bool | None = None
    season: bool = True
    batch: int | None = Field(None, ge=1, le=200)
    window: int = Field(250, ge=10, le=1000)
    damping: Literal["matlab", "fletcher"] = "fletcher"


class ChannelSettings(Section):
    name: Name
    response: Name
    drivers: tuple[Name, ...] = Field((), max_length=MOST_DRIVERS)
    unit: str = Field("mm", max_length=20)
    learn_from: Moment | None = None
    learn_until: Moment | None = None
    learn_for: Duration | None = None
    learner: Literal["ekf", "lm"] = "ekf"
    tolerance: float | None = Field(None, ge=0)
    false_alarms_per_year: float = Field(0.1, ge=1e-6, le=100)
    limits: Limits = Limits()
    model: ModelSettings = ModelSettings()

    @model_validator(mode="before")
    @classmethod
    def _named_after_response(cls, given: Any) -> Any:
        return {"name": given["response"]} | given if isinstance(given, dict) and "response" in given else given

    @property
    def rate_limit(self) -> Limit:
        """In the channel's unit a year."""
        return self.limits.rate.in_unit(self.unit)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "unit" in self.model_fields_set:
            self.limits.rate.in_unit(self.unit)
        if self.response in self.drivers:
            raise ValueError(f'"{self.response}" cannot drive itself: that would hide all movement')
        if len(set(self.drivers)) < len(self.drivers):
            raise ValueError("a driver is named twice")
        if self.learn_until and self.learn_for:
            raise ValueError("give learn_until or learn_for, not both")
        if self.learn_from and self.learn_until and from_datetime(self.learn_from) >= from_datetime(self.learn_until):
            raise ValueError("learn_from must be before learn_until")
        return self


class SignalSettings(Section):
    """What is known of one sensor. What is left unset is learned from its readings."""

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


def channel_of_alarm(alarm: str) -> str:
    """The channel or driver in an alarm's id. Other text is returned as it is.

    >>> channel_of_alarm("pier-2-movement-1"), channel_of_alarm("pier-2")
    ('pier-2', 'pier-2')
    """
    return re.sub(r"-[a-z]+-\d+$", "", alarm)


class Action(Section):
    """An operator's decision. `target` is a channel or, to acknowledge or shelve, also a driver or an alarm's id."""

    kind: Literal["ack", "shelve", "rezero", "rebaseline"]
    target: str = Field(min_length=1, max_length=300)
    time: Moment
    by: Name
    reason: str = Field("", max_length=1000)
    until: Moment | None = None

    @property
    def handles_alarms(self) -> bool:
        """Rather than changing what a channel takes as normal."""
        return self.kind in ("ack", "shelve")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind != "ack" and not self.reason.strip():
            raise ValueError(f"a {self.kind} needs a reason")
        if (self.kind == "shelve") != (self.until is not None):
            raise ValueError('"until" is needed to shelve, and only then')
        if self.until and from_datetime(self.until) <= from_datetime(self.time):
            raise ValueError("a shelving must end after it begins")
        return self


class Settings(Section):
    """Everything that a `Monitor` is built from."""

    site: Name = "site"
    channels: tuple[ChannelSettings, ...] = Field(min_length=1, max_length=10_000)
    signals: dict[str, SignalSettings] = {}
    actions: tuple[Action, ...] = ()
    reorder: Duration = timedelta(seconds=5)  # how long a live reading is held for earlier ones to arrive
    driver_wait: Duration = timedelta(seconds=60)  # and how long a response waits for a driver that is due

    @property
    def driver_names(self) -> list[str]:
        return list(dict.fromkeys(driver for channel in self.channels for driver in channel.drivers))

    @property
    def signal_names(self) -> list[str]:
        return list(dict.fromkeys([*self.driver_names, *(channel.response for channel in self.channels)]))

    def _targets_of(self, action: Action) -> list[str]:
        return [channel.name for channel in self.channels] + (self.driver_names if action.handles_alarms else [])

    def owner_of(self, action: Action) -> str | None:
        """The channel or driver that the action is for, if these settings have it."""
        names = [action.target, channel_of_alarm(action.target)] if action.handles_alarms else [action.target]
        return next((name for name in names if name in self._targets_of(action)), None)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names, signals = [channel.name for channel in self.channels], self.signal_names
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f'two channels are named "{twice}": give each its own name')
        drivers = set(self.driver_names)
        for channel in self.channels:
            if channel.name in drivers and channel.name != channel.response:
                raise ValueError(f'"{channel.name}" names both a channel and a driver')
        for name in self.signals:
            if name not in signals:
                raise ValueError(f'no channel uses the signal "{name}".{nearest(name, signals)}')
        for action in self.actions:
            if not self.owner_of(action):
                hint = nearest(action.target, self._targets_of(action))
                raise ValueError(f'no channel is named "{action.target}".{hint}')
        return self


def nearest(name: str, known: list[str]) -> str:
    """A sentence, with a space before it, that offers the names most like a misspelt one."""
    by_case = {other.lower(): other for other in known}
    near = [by_case[other] for other in get_close_matches(name.lower(), by_case, 3, 0.5)]
    quoted = [f'"{other}"' for other in near or known[:12]]
    return f" Did you mean {' or '.join(quoted)}?" if near else f" There are: {', '.join(quoted) or 'none'}."
