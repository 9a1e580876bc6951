"""Times that only their headings tell from other numbers: in pieces, or on another scale."""

import re

from adapters.files.numbers import number_in
from adapters.files.stamps import is_written_time
from adapters.files.timing import Timing, counted, in_pieces

GPS = re.compile(r"(?<![a-z])gps[ _]?(?:t\b|time|zeit|sec)", re.I)

_ROLES = {
    "year": r"year|yyyy|yy|yr|jahr|ann[ée]e|an|a[ñn]n?o|jaar|年",
    "month": r"month|mm|mo|mon|monat|mois|m[eê]se?|maand|月",
    "day of the year": r"doy|julian(?: day| date)?|j ?day|jd|day of (?:the )?year|y ?day|ddd",
    "day": r"day|dd|dy|da|tag|jour|d[ií]a|giorno|dag|日",
    "clock": r"hh ?mm(?: ?ss)?|hour ?min(?:ute)?|hr ?mi?n|time|(?:uhr)?zeit",
    "hour": r"hours?|hh?|hr|stunde|std|heure|h?ora|uur|時|时",
    "minute": r"minut[eo]s?|minuut|mins?|mi|mn|mm|分",
    "second": r"seconde?s?|secs?|ss|sekunde|sek|segundo|秒",
}
_LARGEST = {"hour": 24, "minute": 59, "second": 61}
_WEEK, _OF_THE_WEEK = (
    r"(?:gps ?)?(?:week|wk|wn)(?: no| number)?",
    r"(?:gps ?)?(?:[st]ow|(?:sec(?:onds?|s)?|time)(?: of week)?)",
)
_COUNTS = {
    "mjd": r".*\bmjd\b.*|modified julian.*",
    "jd": r"jd|julian(?: day| date)?",
    "matlab": r".*(?:datenum|matlab).*",
    "decimal-year": r"dec(?:imal)? ?y(?:ea)?r|yyyy yyyy|year|epoch",
}


def _plain(heading: str) -> str:
    """Without a unit, marks, or the ending that Campbell's older loggers add."""
    bare = re.sub(r"[(\[](?:s|h|utc|lst|local)[)\]]|_rtm\b.*", "", heading.lower())
    return " ".join(re.sub(r"[\W_]+", " ", bare).split())


def by_headings(headings: list[str], data: list[list[str]]) -> Timing | None:
    """`data` are some of the rows below them."""
    names = [_plain(heading) for heading in headings]
    roles = _date(names, data)
    found = [in_pieces(roles | _clock(names, data, roles))] if roles else []
    found = [timing for timing in found if "date" not in roles or len(timing.columns) > 2]
    week, seconds = (_column(names, pattern) for pattern in (_WEEK, _OF_THE_WEEK))
    if week is not None and seconds is not None and _within(data, week, 500, 4000):
        found.append(counted((week, seconds), "gps"))
    for counting, pattern in _COUNTS.items():
        if (column := _column(names, pattern)) is not None and (
            counting != "decimal-year" or _has_decimals(data, column)
        ):
            found.append(counted((column,), counting))
    return next((timing for timing in found if 2 * sum(map(timing.has_time, data)) > len(data)), None)


def _column(names: list[str], pattern: str, near: dict[str, int] | None = None) -> int | None:
    """With `near`, only beside those columns: "min" and "mm" mean other things elsewhere."""
    taken = set((near or {}).values())
    beside = (column for column in range(len(names)) if not taken or {column - 1, column + 1} & taken)
    return next((column for column in beside if column not in taken and re.fullmatch(pattern, names[column])), None)


def _numbers(data: list[list[str]], column: int) -> list[float]:
    return [number.value for row in data if column < len(row) and (number := number_in(row[column]))]


def _within(data: list[list[str]], column: int, low: float, high: float) -> bool:
    return bool(numbers := _numbers(data, column)) and low <= min(numbers) and max(numbers) <= high


def _has_decimals(data: list[list[str]], column: int) -> bool:
    return any(number % 1 for number in _numbers(data, column))


def _date(names: list[str], data: list[list[str]]) -> dict[str, int]:
    if (year := _column(names, _ROLES["year"])) is not None:
        roles = {"year": year}
        for role in ("month", "day", "month"):
            if role not in roles and (column := _column(names, _ROLES[role], roles)) is not None:
                roles[role] = column
        if "month" in roles and "day" in roles:
            return roles
        if (day := roles.get("day", _column(names, _ROLES["day of the year"]))) is not None:
            return {"year": year, "day of the year": day}
        if "month" in roles and not any(is_written_time(cell) for cell in data[-1]):
            return roles
    return next(
        ({"date": column} for column, cell in enumerate(data[-1]) if ":" not in cell and is_written_time(cell)), {}
    )


def _clock(names: list[str], data: list[list[str]], date: dict[str, int]) -> dict[str, int]:
    roles: dict[str, int] = {}
    for role, largest in _LARGEST.items():
        column = _column(names, _ROLES[role], date | roles if roles else None)
        if (
            column is None
            or not _within(data, column, 0, largest)
            or (role == "minute" and _has_decimals(data, column))
        ):
            break
        roles[role] = column
    if not roles and (column := _column(names, f"{_ROLES['clock']}|{_ROLES['hour']}", date)) is not None:
        roles["clock"] = column
        if (second := _column(names, _ROLES["second"], roles)) is not None and _within(data, second, 0, 61):
            roles["second"] = second
    return roles
