"""A file that lies wholly in the hour that autumn repeats cannot say in which pass. The files before it can."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from adapters.errors import NoUsableRowError
from adapters.files.following import NewRows
from adapters.site.reading import ReadOptions
from monitor.times import HOUR, to_datetime


def follows_on(
    read: Callable[[ReadOptions], NewRows | None], options: ReadOptions, lasts: Mapping[str, int]
) -> NewRows | None:
    """The file as `read` in the first pass that begins within an hour after the `lasts` of its signals, if one does."""
    for offset in _offsets(options.zone, max(lasts.values(), default=0)):
        with suppress(NoUsableRowError):
            news = read(options.model_copy(update={"timezone": f"Etc/GMT{-offset // timedelta(hours=1):+d}"}))
            firsts = {
                name: int(series.times[0]) for name, series in (news.readings if news else {}).items() if len(series)
            }
            if firsts and all(_may_be(time, offset, options.zone, lasts.get(name)) for name, time in firsts.items()):
                return news
    return None


def _offsets(zone: tzinfo, time: int) -> list[timedelta]:
    """Those in whole hours that the zone has around then, summer's first."""
    near = {zone.utcoffset(_naive(time) + timedelta(days)) or timedelta() for days in (-2, 2)}
    return sorted((offset for offset in near if not offset % timedelta(hours=1)), reverse=True) if len(near) > 1 else []


def _naive(time: int) -> datetime:
    return to_datetime(time).replace(tzinfo=None)


def _may_be(time: int, offset: timedelta, zone: tzinfo, last: int | None) -> bool:
    return last is not None and 0 < time - last <= HOUR and to_datetime(time).astimezone(zone).utcoffset() == offset
