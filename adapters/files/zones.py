"""The zone that a file states for its times: over them, in its preamble or settings, or in a column."""

import re
from datetime import timedelta, timezone, tzinfo

from adapters.files.stamps import zone_in

_ZONE_WORD = re.compile(
    r"time[ _]?zone|zeitzone|fuseau|(?:utc|gmt)[ _]?offset|offset (?:from|to) (?:utc|gmt)|^#? ?tz(?![a-z])", re.I
)
_NO_ZONE = re.compile(r"|n|no|none|n/?a|null|-", re.I)
_OFFSET = re.compile(r"(?<![a-z])(?:UTC|GMT) ?[-+\u2212]\d", re.I)
_COUNT = re.compile(r"(?<![\d:.,])[-+]?\d+(?:[.,]\d+)?(?![\d:])")
_TIME_OF_DAY = re.compile(r"(?<![-+\d])\d\d?:\d\d")
_FURTHEST = 14  # hours


def zone_of(labels: list[str], preamble: list[list[str]], columns: dict[str, str]) -> tzinfo | str | None:
    """Text stands for what it says, where that does not settle the zone. `columns` has a cell under each heading."""
    lines = [" ".join(row).strip() for row in preamble]
    stated = [*map(zone_in, labels), *(_in_setting(line) for line in lines if _ZONE_WORD.search(line))]
    stated += [
        _in_setting(cell)
        for heading, cell in columns.items()
        if not _NO_ZONE.fullmatch(cell) and _ZONE_WORD.search(heading)
    ]
    if zone := next(filter(None, stated), None):
        return zone
    # Some loggers have no setting for it, so people type it into another. The time of an export says nothing of it.
    typed = {
        zone for line in lines if _OFFSET.search(line) and not _TIME_OF_DAY.search(line) and (zone := zone_in(line))
    }
    return " and ".join(sorted(map(str, typed))) if len(typed) > 1 else next(iter(typed), None)


def _in_setting(line: str) -> tzinfo | str | None:
    value = _ZONE_WORD.split(line)[-1]
    if zone := zone_in(value):
        return zone
    if not (count := _COUNT.search(value)):
        return value.strip(" :=") or None
    offset = float(count[0].replace(",", "."))
    seconds = offset * (3600 if abs(offset) <= _FURTHEST else 60 if abs(offset) <= 60 * _FURTHEST else 1)
    return line if seconds % 900 or abs(seconds) > 3600 * _FURTHEST else timezone(timedelta(seconds=seconds))
