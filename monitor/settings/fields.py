"""What all settings are made of: durations, times, names, and sections that refuse an unknown key."""

import re
from datetime import date, datetime, timedelta
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from monitor.times import DAYS_A_YEAR

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": DAYS_A_YEAR * 86400}
SPELLINGS = {"sec": "s", "second": "s", "minute": "min", "hour": "h", "day": "d", "week": "w", "year": "y"}


def parse_duration(text: Any) -> Any:
    """
    >>> parse_duration("90 min") == parse_duration("1.5 hours") == timedelta(minutes=90)
    True
    """
    if isinstance(text, timedelta) or str(text).startswith("P"):  # ISO 8601, as saved
        return text
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)", str(text).strip().lower())
    unit = SPELLINGS.get(match[2].removesuffix("s"), match[2]) if match else None
    if not match or unit not in SECONDS:
        raise ValueError(f'{text!r} is no duration: write a number and one of {", ".join(SECONDS)}, such as "60d"')
    return timedelta(seconds=min(float(match[1]) * SECONDS[unit], 1e12))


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

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def _keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields and key not in (keys := cls._keys()):
                near = get_close_matches(str(key).lower(), keys, 1, 0.5)
                hint = f'Did you mean "{near[0]}"?' if near else f"Known keys: {', '.join(keys)}."
                raise ValueError(f'unknown key "{key}". {hint}')
        return given


def nearest(name: str, known: list[str]) -> str:
    """A sentence, with a space before it, that offers the names most like a misspelt one."""
    by_case = {other.lower(): other for other in known}
    near = [by_case[other] for other in get_close_matches(name.lower(), by_case, 3, 0.5)]
    quoted = [f'"{other}"' for other in near or known[:12]]
    return f" Did you mean {' or '.join(quoted)}?" if near else f" There are: {', '.join(quoted) or 'none'}."
