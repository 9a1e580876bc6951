"""One look at the watched folders: which files have changed, and what is new in them. It runs off the daemon's loop."""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import IO

from adapters.errors import InputError, NoRowsError, NoUsableRowError
from adapters.files.following import NewRows, Place, beside_the_store, listed, read_on
from adapters.files.names import matching
from adapters.files.repeated_hour import follows_on
from adapters.files.times import AmbiguousDatesError
from adapters.site import Site
from adapters.site.reading import DateOrder
from monitor import Series
from monitor.errors import FAILURES

_FINISHED = 900.0  # seconds without a change, after which a last line needs no line end
_TRIED = 5
_MOST_AT_ONCE = 2_000_000  # readings from one look, about

# Of a file: its size, when its content and its rights changed, and whether that is long ago.
_Stamp = tuple[int, int, int, bool]


@dataclass
class Found:
    """`places` and `faults` are by path. None stands for a file that is gone, and for a fault that is over."""

    readings: dict[str, list[Series]] = field(default_factory=lambda: defaultdict(list))
    other_values: dict[str, list[Series]] = field(default_factory=lambda: defaultdict(list))  # at a file's known times
    places: dict[str, Place | None] = field(default_factory=dict)
    faults: dict[str, str | None] = field(default_factory=dict)
    set_aside: list[tuple[str, str, int]] = field(default_factory=list)  # a path, why, and how many rows
    units: dict[str, str] = field(default_factory=dict)  # by signal, as its file states it

    @property
    def size(self) -> int:
        return sum(len(part) for parts in (*self.readings.values(), *self.other_values.values()) for part in parts)


class Watcher:
    def __init__(self, site: Site, patterns: tuple[Path, ...], places: dict[str, Place]) -> None:
        self._site, self._patterns, self._places, self._names = site, patterns, places, site.settings.signal_names
        self._stamps: dict[str, _Stamp] = {}
        self._moved: list[str] = []  # the first known files that have changed or gone at this look
        self._known: list[str] = []  # all that had been read before it, in order
        self._folders: dict[Path, list[str]] = {}  # the names in each that it has looked through, in order
        self._orders = {place.date_order for place in places.values() if place.date_order}  # that files have proved
        self._failed: dict[str, str] = {}
        self._lasts: dict[str, int] = {}  # by heading: the time of its latest reading
        self._repeating: dict[str, dict[str, int]] = {}  # the same, as it was before each file of a repeated hour

    @property
    def doubted(self) -> set[str]:
        """The files that could not be read at the last try."""
        return set(self._failed)

    def look(self) -> Found:
        found, paths, is_whole = Found(), list[Path](), True
        for pattern in self._patterns:
            try:
                paths += listed(pattern, self._site.site.state_dir)
                found.faults[str(pattern)] = None
            except InputError as error:
                found.faults[str(pattern)], is_whole = str(error), False
        stamps = {str(path): stamp for path in paths if (stamp := _stamp(path))}
        changed = [name for name, stamp in stamps.items() if self._stamps.get(name) != stamp]
        before = dict(self._places)
        self._moved = sorted(before.keys() & set(changed) | before.keys() - stamps.keys())[:_TRIED]
        self._known, self._folders = sorted(before) if changed else [], {}
        for name in sorted(changed, key=lambda name: stamps[name][1]):
            if found.size < _MOST_AT_ONCE:
                self._stamps[name] = stamps[name]
                self._read(name, before, stamps[name][3], found)
        for name in (before.keys() | self._failed.keys()) - stamps.keys() if is_whole else ():
            self._finish_renamed(Path(name), before.get(name), found)
            found.places[name] = found.faults[name] = None
            for known in (self._places, self._stamps, self._failed, self._repeating):
                known.pop(name, None)
        found.faults |= {
            name: cause for name, cause in self._failed.items() if name not in found.faults and name not in changed
        }
        return found

    def _read(self, name: str, before: dict[str, Place], is_finished: bool, found: Found) -> None:
        """Add a changed file's new rows to `found`. A fault counts once it is seen twice, as it may be mid-copy."""
        try:
            with Path(name).open("rb") as file:
                if (earlier := before.get(name)) and not earlier.fits(file):
                    self._finish_renamed(Path(name), earlier, found)
                    earlier = None
                place = earlier or next((other for other in self._likely(name, before) if other.fits(file)), None)
                news = self._read_on(file, name, place, is_finished)
        except NoRowsError:
            news = place = None
        except (OSError, *FAILURES) as error:
            if isinstance(error, NoUsableRowError):
                self._count_unusable(name, error, before.get(name), found)
            cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error).lstrip(", ")
            found.faults |= {name: cause} if name in self._failed else {}
            self._failed[name] = cause
            if isinstance(error, OSError):  # a network may come back with no change to the file
                del self._stamps[name]
            return
        self._failed.pop(name, None)
        found.faults[name] = None
        if news:
            self._take(name, news, place, found)
        if place := news.place if news else place:
            found.places[name] = self._places[name] = replace(place, date_order=place.date_order or self._order)

    def _count_unusable(self, name: str, error: NoUsableRowError, before: Place | None, found: Found) -> None:
        if (count := error.count - (before.set_aside if before and not before.end else 0)) > 0:
            found.set_aside.append((name, str(error), count))
            found.places[name] = self._places[name] = Place.at_the_start(error.count)

    @property
    def _order(self) -> DateOrder | None:
        """It is handed on from file to file, so that it outlasts those that proved it."""
        return next(iter(self._orders)) if len(self._orders) == 1 else None

    def _likely(self, name: str, places: dict[str, Place]) -> list[Place]:
        """Of the files that this one may be under another name, or a longer download of."""
        index = bisect_left(self._known, name)
        others = (places[other] for other in (*self._moved, *self._known[max(index - _TRIED, 0) : index]))
        return sorted((place for place in others if place.end), key=lambda place: -place.end)

    def _read_on(self, file: IO[bytes], name: str, place: Place | None, is_finished: bool) -> NewRows | None:
        options = self._site.site.for_file(Path(name), self._site.file)
        try:
            news = read_on(file, place, options, is_finished)
        except AmbiguousDatesError:
            if not self._order:
                raise
            return read_on(file, place, options.model_copy(update={"date_order": self._order}), is_finished)
        except NoUsableRowError:
            lasts = self._repeating.setdefault(name, dict(self._lasts))
            if not (news := follows_on(lambda in_a_zone: read_on(file, None, in_a_zone, is_finished), options, lasts)):
                raise
        if news and news.place.date_order:
            self._orders.add(news.place.date_order)
        return news

    def _finish_renamed(self, path: Path, place: Place | None, found: Found) -> None:
        """A file may have got further lines just before it was rotated to a name that is not watched."""
        if not place or not place.end:
            return
        with suppress(OSError, InputError):
            for other in self._namesakes(path):
                with other.open("rb") as file:
                    if place.fits(file):
                        if news := self._read_on(file, str(path), place, is_finished=False):
                            self._take(str(other), news, place, found)
                        return

    def _namesakes(self, path: Path) -> Iterator[Path]:
        """The files beside it that are not watched, and whose names begin as its does."""
        if path.parent not in self._folders:
            files = beside_the_store(path.parent.iterdir(), self._site.site.state_dir)
            self._folders[path.parent] = sorted(file.name for file in files if str(file) not in self._places)
        names = self._folders[path.parent]
        alike = takewhile(lambda name: name.startswith(path.stem), islice(names, bisect_left(names, path.stem), None))
        return (path.parent / name for name in alike if name != path.name)

    def _take(self, name: str, news: NewRows, before: Place | None, found: Found) -> None:
        used = {headings[0]: signal for signal in self._names if len(headings := matching(signal, news.readings)) == 1}
        for heading, readings in news.readings.items():
            found.readings[used.get(heading, heading)].append(readings)
            found.units[used.get(heading, heading)] = news.units.get(heading, "")
            self._lasts |= {heading: int(readings.times[-1])} if len(readings) else {}
        for heading in news.other_values.keys() & used.keys():
            found.other_values[used[heading]].append(news.other_values[heading])
        if news.account and (count := news.place.set_aside - (before.set_aside if before else 0)) > 0:
            reasons = "; ".join(news.account.lost)
            found.set_aside.append((name, reasons, count))


def _stamp(path: Path) -> _Stamp | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, time.time() - max(stat.st_mtime, stat.st_ctime) > _FINISHED
