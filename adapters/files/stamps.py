"""The grammar of one time stamp: its date, its clock and its zone."""

import re
import unicodedata
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from adapters.files.scales import from_spreadsheet
from adapters.site.reading import DateOrder
from monitor.times import DAY, HOUR, MINUTE, SECOND

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
FIRST_YEAR, LAST_YEAR = 1800, 2200

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}\.?|(?:19|20)\d\d(?:[01]\d[0-3]\d|-[01]\d(?=\s*$))"
    rf"|\d{{1,4}}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/, ]*\d{{1,4}}"
    rf"|{_MONTH}[-/ ]\d{{1,2}}(?:st|nd|rd|th)?[-/, ]+\d{{2,4}}"
)
_STAMP = re.compile(rf"\s*{_WEEKDAY}({_DATE})(?:(?:[T_]|,? +(?:at |- )?|,|-(?=\d\d:)|(?<=\d{{8}}))(\d.*?))?\s*", re.I)
_CLOCK = re.compile(
    r"(?:(\d{1,2})[:.h-](\d\d)(?:[:.-](\d\d)(?:[.,:](\d{1,9})\d*)?)?|(\d\d)(\d\d)?(?:(\d\d)(?:\.(\d{1,9}))?)?"
    r"|(\d)(?=\s*[ap]))\s*(?:([ap])\.?m\.?)?\s*(.*)",
    re.I,
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+\u2212])(\d{1,2}):?(\d\d)?(?: [A-Z]{3,4})?", re.I)
_HOURS_EAST = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_HOURS_EAST |= {"EEST": 3, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9, "AWST": 8}
_HOURS_EAST |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_NUMBER = re.compile(r"\s*\d+(?:[.,]\d+)?(?:[eE]\+?\d{1,2})?\s*")
_EPOCH = re.compile(r"\s*(?:\d{9,19}(?:\.\d+)?|\d\.\d+[eE]\+?(?:0?9|1\d))\s*")
_SERIAL_DAYS = (10_000, 80_000)  # of a spreadsheet, counted from 30 December 1899
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}  # the year before each one's first
_EAST_ASIAN_DATE = re.compile(
    rf"\s*({'|'.join(_ERAS)})?(\d{{1,4}}|元) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日号일]? ?(?:\(.\)|星期.|.曜日)?"
)
_EAST_ASIAN_CLOCK = re.compile(r"(\d\d?)[時时点시] ?(?:(\d\d?)[分분]? ?(?:(\d\d?)[秒초])?)?")
_HALVES = {"上午": "AM", "午前": "AM", "오전": "AM", "下午": "PM", "午後": "PM", "오후": "PM"}
_NO_SUMMER_TIME = ("JST", "AWST")


def _westernised(cell: str) -> str:
    """
    >>> _westernised("2024年5月13日 下午3时05分"), _westernised("令和6年5月13日(月) 8:00")
    ('2024-5-13 3:05:00 PM', '2024-5-13 8:00')
    """
    cell = unicodedata.normalize("NFKC", cell[:100])
    if match := _EAST_ASIAN_DATE.match(cell):
        year = _ERAS.get(match[1], 0) + int(match[2].replace("元", "1"))
        cell = f"{year + 2000 if year < 100 else year}-{match[3]}-{match[4]} {cell[match.end() :]}"
    cell = _EAST_ASIAN_CLOCK.sub(lambda match: f"{match[1]}:{int(match[2] or 0):02}:{int(match[3] or 0):02}", cell)
    for word in _HALVES.keys() & set(re.findall("|".join(_HALVES), cell)):
        cell = re.sub(r" 0?0:", " 12:", f"{cell.replace(word, ' ')} {_HALVES[word]}")
    return " ".join(cell.split())


def split(cell: str) -> tuple[str, str] | None:
    """
    >>> split("30 Apr 2024, 17:30:00"), split("20250319061500"), split("2025-03-19"), split("21.4")
    (('30 Apr 2024', '17:30:00'), ('20250319', '061500'), ('2025-03-19', ''), None)
    """
    match = _STAMP.fullmatch(cell.strip("'") if cell.isascii() else _westernised(cell))
    return (match[1], match[2] or "") if match else None


def is_written_time(cell: str) -> bool:
    parts = split(cell)
    return bool(parts and any(day_of(parts[0], order) is not None for order in ORDERS) and clock_of(parts[1]))


def is_stamp(cell: str) -> bool:
    """A date in any spelling, or a number as large as an epoch."""
    return is_written_time(cell) or bool(_EPOCH.fullmatch(cell))


def is_clock(cell: str) -> bool:
    return bool(cell.strip()) and clock_of(cell.strip() if cell.isascii() else _westernised(cell)) is not None


@lru_cache(4096)
def day_of(text: str, order: DateOrder) -> int | None:
    """Days since 1970. `order` counts only where the text leaves room for it.

    >>> day_of("02/01/70", "dmy"), day_of("02/01/70", "mdy"), day_of("2 Jan 1970", "mdy"), day_of("13/01/70", "mdy")
    (1, 31, 1, None)
    """
    parts = _parts_of(text)
    if len(parts[0]) == 4 or (order == "ymd" and len(parts[2]) <= 2 and parts[0].isdigit()):
        year, month, day = parts
    elif parts[0].isalpha() or (order == "mdy" and parts[1].isdigit()):
        month, day, year = parts
    elif order == "ymd" and parts[1].isdigit():
        return None
    else:
        day, month, year = parts
    return _day(day, month, year)


@lru_cache(1)
def _parts_of(text: str) -> list[str]:
    parts = re.findall(r"\d+|[a-z]{3}(?=[a-z]*)", re.sub(r"(?<=[a-z]{3})[a-z]+", "", text.lower()))
    if len(parts) == 1:
        return [text[:4], text[4:6], text[6:]]
    return [*parts, "1"] if len(parts) == 2 else parts


@lru_cache(1)
def _day(day: str, month: str, year: str) -> int | None:
    form = f"%d {'%m' if month.isdigit() else '%b'} {'%Y' if len(year) == 4 else '%y'}"
    try:
        found = datetime.strptime(f"{day} {month} {year}", form).replace(tzinfo=UTC).date()
    except ValueError:
        return None
    return (found - date(1970, 1, 1)).days if FIRST_YEAR <= found.year <= LAST_YEAR else None


def clock_of(text: str) -> tuple[int, bool] | None:
    """Nanoseconds after midnight, less the zone's offset if there is one, and whether there is.

    >>> clock_of("24:00") == (DAY, False), clock_of("12:30 AM") == (30 * MINUTE, False), clock_of("01:00+01:00")
    (True, True, (0, True))
    """
    if not text:
        return 0, False
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second, fraction = match.group(1, 2, 3, 4) if match[1] else match.group(5, 6, 7, 8)
    hours, minutes, seconds = int(hour or match[9]), int(minute or 0), int(second or 0)
    if match[10]:
        if not 1 <= hours <= 12:
            return None
        hours = hours % 12 + 12 * (match[10] in "pP")
    clock = hours * HOUR + minutes * MINUTE + seconds * SECOND + int((fraction or "").ljust(9, "0"))
    offset = _offset(match[11]) if match[11] else 0
    if offset is None or clock >= DAY + HOUR or minutes > 59 or seconds > 60:
        return None
    return clock - offset, bool(match[11])


@lru_cache(256)
def _offset(text: str) -> int | None:
    if text.upper() in _HOURS_EAST:
        return _HOURS_EAST[text.upper()] * HOUR
    if not (match := _OFFSET.fullmatch(text)) or int(match[2]) > 14:
        return None
    return (1 if match[1] == "+" else -1) * (int(match[2]) * HOUR + int(match[3] or 0) * MINUTE)


def counted_time(cell: str) -> tuple[int, str] | None:
    """A time given as a number, in nanoseconds since 1970, and what it counted. The size tells the unit.

    >>> counted_time("1742364900.5"), counted_time("45735.25")[1]
    ((1742364900500000000, 'epoch seconds'), 'spreadsheet days')
    """
    if not _NUMBER.fullmatch(cell):
        return None
    number = Decimal(cell.strip().replace(",", "."))
    if _SERIAL_DAYS[0] < number < _SERIAL_DAYS[1]:
        return from_spreadsheet(number), "spreadsheet days"
    for power, unit in ((9, "seconds"), (6, "milliseconds"), (3, "microseconds"), (0, "nanoseconds")):
        if 10**17 <= number * 10**power < 7 * 10**18:
            return int(number * 10**power), f"epoch {unit}"
    return None


def zone_in(text: str) -> tzinfo | str | None:
    """The zone that a heading states. An abbreviation comes back as text: it may or may not follow summer time."""
    for name in re.findall(r"[A-Z][a-z]+(?:/[A-Za-z_+\d-]+){1,2}", text):
        try:
            return ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            continue
    if match := re.search(
        r"(?<![a-z])(?:UTC|GMT)(?![a-z])(?: ?[-+\u2212]\d{1,2}(?::?\d\d)?)?|[-+]\d\d:\d\d", text, re.I
    ):
        offset = _offset(match[0])
        return None if offset is None else timezone(timedelta(minutes=offset // MINUTE))
    words = re.findall(r"[A-Za-z]{3,5}", text)
    if fixed := next((word for word in words if word in _NO_SUMMER_TIME), None):
        return timezone(timedelta(hours=_HOURS_EAST[fixed]))
    return next((word for word in words if word in _HOURS_EAST or word.lower() == "local"), None)
