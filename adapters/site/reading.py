"""What a user may say about a file, where it is ambiguous or its layout cannot be seen."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from monitor.settings import Moment, Section, nearest

DateOrder = Literal["dmy", "mdy", "ymd"]
COUNTINGS = (
    "epoch",
    "spreadsheet",
    "mjd",
    "jd",
    "gps",
    "decimal-year",
    "matlab",
    "datenum",
    "seconds",
)  # and no patterns

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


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


def _one_character(text: str) -> str:
    if len(separator := _SEPARATORS.get(text, text)) != 1 or separator in '"\r\n':
        raise ValueError('give one character, "tab" or "space"')
    return separator


def _time_format(text: str) -> str:
    if text.lower() in COUNTINGS:
        return text.lower()
    if not any(code in text for code in ("%Y", "%y")):
        raise ValueError(f'give a pattern with a year, such as "%Y %j %H%M", or one of {", ".join(COUNTINGS)}')
    return text


def _as_list(given: Any) -> Any:
    given = [given] if isinstance(given, str | int | float) else given
    return [column for column in given if column != ""] if isinstance(given, list | tuple) else given


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class ReadOptions(Section):
    """A column is given by its heading, or by its number from 1."""

    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    date_order: DateOrder | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    separator: Annotated[str, AfterValidator(_one_character)] | None = None
    header_row: int | None = Field(None, ge=0)  # the number of its line; 0 if there is none
    column_names: tuple[str, ...] | None = None
    time_columns: Texts | None = None
    time_format: Annotated[str, AfterValidator(_time_format)] | None = None
    sensor_columns: Texts | None = None  # none at all says that every row is of the same sensors
    time_start: Moment | None = None  # from which times in seconds count
    blocks: bool | None = None
    short_rows: Literal["keep", "skip"] | None = None
    missing: Texts | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")

    def for_file(self, path: Path, patterns: "Iterable[FileOptions]") -> "ReadOptions":
        """With what the first pattern that fits says."""
        fitting = next((candidate for candidate in patterns if path.absolute().match(candidate.pattern)), None)
        return self.model_copy(update=fitting.model_dump(exclude_unset=True, exclude={"pattern"})) if fitting else self


class FileOptions(ReadOptions):
    pattern: str = Field(min_length=1)  # of the end of a file's path
