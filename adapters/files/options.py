"""What a user may have to say about a file, where the file itself is ambiguous."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator

from monitor.settings import Section, nearest

DateOrder = Literal["dmy", "mdy", "ymd"]


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = nearest(name, sorted(available_timezones())).partition(" There are")[0]
        raise ValueError(f'"{name}" is no time zone: give a name such as Europe/Vienna or UTC.{hint}') from None


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f'"{name}" is no encoding: give a name such as utf-8, cp1251 or shift_jis') from None
    return name


class ReadOptions(Section):
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    date_order: DateOrder | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")
