"""How the cells of a row give its time: as written, in pieces, counted, or by the user's pattern."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

from adapters.files import scales
from adapters.files.numbers import number_in
from adapters.files.stamps import FIRST_YEAR, LAST_YEAR, counted_time, is_written_time, split
from monitor.times import iso

Cells = Sequence[str]

_COUNTINGS: dict[str, tuple[Callable[..., int], bool, str]] = {  # with whether it has no zone of its own
    "spreadsheet": (scales.from_spreadsheet, True, "spreadsheet days"),
    "mjd": (scales.from_mjd, False, "modified Julian days"),
    "jd": (scales.from_jd, False, "Julian days"),
    **dict.fromkeys(("matlab", "datenum"), (scales.from_matlab, True, "MATLAB's day numbers")),
    "gps": (scales.from_gps, True, "GPS weeks or seconds"),
    "decimal-year": (scales.from_decimal_year, False, "decimal years"),
}


@dataclass(frozen=True)
class Timing:
    """`stamp` makes one written time of the cells in those `columns`, or an empty text. Without it, there is one."""

    columns: tuple[int, ...]
    stamp: Callable[[Cells], str] | None = None
    how: str = "as written"
    is_counted: bool = False  # it is an epoch or a spreadsheet's day, whose size tells which
    is_gps: bool = False
    carries_date: bool = False  # a blank in the first column is the date of the row before

    def has_time(self, row: Cells) -> bool:
        cells = [row[column] if column < len(row) else "" for column in self.columns]
        text = self.stamp(cells) if self.stamp else cells[0]
        return bool(counted_time(text) if self.is_counted else is_written_time(text))


def full_clock(cell: str, unit: int = 0) -> str:
    """A spreadsheet drops the leading zeros of 0615, and may put its day zero before a time of day."""
    cell = re.sub(r"^(1899-12-3[01]|1900-01-0[01])[ T]", "", cell.strip())
    if unit and (number := number_in(cell)):
        minutes, seconds = divmod(round(min(number.value, 99) * unit), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.zfill(4 if len(cell) <= 4 else 6) if cell.isdigit() else cell


def written(time: int, clock: int | None, unit: int, endings: tuple[int, ...]) -> Timing:
    """A date; perhaps a time of day, which counts `unit` seconds if it is a plain number; and such as PM or +01:00."""

    def with_clock(cells: Cells) -> str:
        day = split(cells[0])
        return " ".join([day[0], full_clock(cells[1], unit) or "?", *cells[2:]]) if day else ""

    if clock is None:
        return Timing((time, *endings), " ".join if endings else None)
    return Timing((time, clock, *endings), with_clock, carries_date=True)


def counted(columns: tuple[int, ...], counting: str) -> Timing:
    if counting == "epoch":
        return Timing(columns[:1], how="as a count", is_counted=True)
    convert, is_local, name = _COUNTINGS[counting]

    def stamp(cells: Cells) -> str:
        try:
            text = iso(convert(*(Decimal(cell.strip()[:40].replace(",", ".")) for cell in cells)))
        except (ArithmeticError, ValueError, TypeError):
            return ""
        return text.removesuffix("Z") if is_local else text

    return Timing(columns, stamp, f"as {name}", is_gps=counting == "gps")


def since(column: int, start: datetime) -> Timing:
    """Seconds from that moment. One without a zone is on the logger's clock."""

    def stamp(cells: Cells) -> str:
        try:
            return (start + timedelta(seconds=float(cells[0].replace(",", ".")))).isoformat()
        except (OverflowError, ValueError):
            return ""

    return Timing((column,), stamp, f"as seconds from {start.isoformat()}")


def in_pieces(roles: dict[str, int]) -> Timing:
    """By column: a date, or a year with a month and day or a day of the year; and a clock, or its hour and so on."""
    names = list(roles)
    return Timing(tuple(roles.values()), partial(_joined, names), f"as {', '.join(names)}")


def _joined(names: list[str], cells: Cells) -> str:
    pieces = {name: re.sub(r"[.,]0*$", "", cell.strip()) for name, cell in zip(names, cells, strict=True)}
    try:
        day, share = _day(pieces)
        if "clock" in pieces:
            clock = full_clock(pieces["clock"]) or "?"
            seconds = f"{float(pieces['second'].replace(',', '.')):06.3f}" if "second" in pieces else ""
            return f"{day} {clock}{':' if seconds and ':' in clock else ''}{seconds}"
        if "minute" not in pieces:
            return f"{day} {full_clock(pieces['hour'], 3600) or '?'}" if "hour" in pieces else f"{day} {share}"
        seconds, _, fraction = pieces.get("second", "0").replace(",", ".").partition(".")
        return f"{day} {int(pieces['hour'])}:{int(pieces['minute']):02}:{int(seconds):02}.{fraction or 0}"
    except (ValueError, OverflowError):
        return ""


def _day(pieces: dict[str, str]) -> tuple[str, str]:
    """With the time of day that a share of the day gives."""
    if "date" in pieces:
        return (split(pieces["date"]) or ("", ""))[0], ""
    year = int(pieces["year"])
    year += 0 if year >= 100 else 2000 if year < 69 else 1900
    if "month" in pieces:
        month, day = pieces["month"], int(pieces.get("day", 1))
        return f"{year}-{month}-{day}" if month.isdigit() else f"{day} {month} {year}", ""
    whole, share = divmod(float(pieces["day of the year"].replace(",", ".")), 1)
    if (found := date(year, 1, 1) + timedelta(whole - 1)).year != year:
        raise ValueError
    return found.isoformat(), full_clock(f"{share:.9f}", 86400)


def by_pattern(columns: tuple[int, ...], pattern: str) -> Timing:
    """Of `strptime`, for the cells joined by spaces. Like loggers, it takes 30 for 0030, and 2400."""
    codes = pattern.split(" ")
    widths = [{"%H%M": 4, "%H%M%S": 6}.get(code, 0) for code in codes] if len(codes) == len(columns) else []
    hour = next((index for index, code in enumerate(codes) if code.startswith("%H")), None)

    def stamp(cells: Cells) -> str:
        padded = (cell.strip().zfill(width) for cell, width in zip(cells, widths or [0] * len(cells), strict=True))
        words = " ".join(padded).split(" ")
        if is_next_day := hour is not None and hour < len(words) and words[hour].startswith("24"):
            words[hour or 0] = "00" + words[hour or 0][2:]
        try:
            moment = datetime.strptime(" ".join(words), pattern)  # noqa: DTZ007
        except (ValueError, re.error):
            return ""
        return (moment + timedelta(is_next_day)).isoformat() if FIRST_YEAR <= moment.year <= LAST_YEAR else ""

    return Timing(columns, stamp, f'by the pattern "{pattern}"')
