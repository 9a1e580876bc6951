"""The engine's side of the past: readings go into the archive, and what they outdate waits to be judged again."""

import time
from collections.abc import Iterable, Mapping
from sqlite3 import Connection

import numpy as np

from adapters.store.archive import Archive
from adapters.store.notes import Notes
from adapters.store.revisions import Revisions, Wanted
from adapters.store.versions import Versions
from monitor import Event, Monitor, Series, Settings
from monitor.events import Cause, Outdated, Recorded, Rewound
from monitor.learning.period import MISDATED
from monitor.times import DAY, NEVER, SECOND, spoken

MOST_SPARE = 200  # signals that are kept though no channel uses them
_WARNED_FOR = 7 * DAY
_WARNINGS = {  # by the name of their counter
    "too_old_to_judge": "came too late to be judged, and were only checked against limits on the value. If that date "
    "is wrong, check the logger's clock",
    "other_value": "came again with other values, which were only checked against limits on the value. If the new "
    "ones are right, enter them with `deformon replace`; otherwise check the logger's clock",
}


class Past:
    """Its methods are for inside a transaction, and it is void once one has failed."""

    def __init__(self, database: Connection, monitor: Monitor) -> None:
        self.archive, self.revisions = Archive(database), Revisions(database)
        self._database, self._monitor, self._notes = database, monitor, Notes(database)
        self._asked: dict[tuple[str, Cause], int] = {}  # from when, by requests that no job has taken up
        self.changed: dict[str, float] = {}  # by part: when it was last outdated, by the monotonic clock
        self.adopt()

    def adopt(self) -> None:
        """The monitor's settings."""
        settings = self._monitor.settings
        self._part_of = {own.name: part for part, channels in settings.parts.items() for own in channels}
        self._part_of |= {group.name: group.name for group in settings.groups}
        self._spare = self.archive.kept().keys() - set(settings.signal_names)
        self._settings_of: dict[str, Settings] = {}
        self._users_of: dict[str, set[str]] = {}

    def settings_of(self, part: str) -> Settings:
        if part not in self._settings_of:
            self._settings_of[part] = self._monitor.settings.part(part)
        return self._settings_of[part]

    def parts_using(self, signal: str) -> set[str]:
        if signal not in self._users_of:
            self._users_of[signal] = {self._part_of[name] for name in self._monitor.users_of(signal)}
        return self._users_of[signal]

    def take(self, entry: int, events: Iterable[Event], now: int) -> None:
        for event in events:
            match event:
                case Recorded(signal, readings, is_late=False):
                    self.archive.add(signal, readings)
                case Recorded(signal, readings):
                    differing = self.archive.unknown(signal, readings.without_repeats(), other_values=True)
                    new = self.archive.unknown(signal, differing)
                    self._warn("other_value", signal, differing[~np.isin(differing.times, new.times)], now)
                    self._take_late(signal, new, now)
                case Outdated(names, since, cause):
                    for name in names:
                        floor = self._floor(self._part_of[name]) if cause == "late" else -NEVER
                        self._ask(name, max(since, floor), cause)
                case Rewound(after):
                    self.archive.drop_after(after)
                    self.revisions.void_after(after, entry)

    def _take_late(self, signal: str, readings: Series, now: int) -> None:
        """Those from long before the record are from a clock that was reset, and must not become its baseline."""
        if not len(readings):
            return
        times = np.append(readings.split(first := self.archive.first(signal))[0].times, first)
        after_leaps = times[1:][(np.diff(times.astype(float)) > MISDATED) & (first < NEVER)]
        old, new = readings.split(int(after_leaps.max(initial=self.floor_of(signal))))
        self.count_unjudged(signal, old, now)
        self.add(signal, new)

    def count_unjudged(self, signal: str, readings: Series, now: int) -> None:
        self._warn("too_old_to_judge", signal, readings, now)

    def _warn(self, kind: str, signal: str, readings: Series, now: int) -> None:
        if len(readings):
            self._notes.count({kind: len(readings)})
            if kind not in self.warnings(now):
                self._notes.state(kind, [now, signal, int(readings.times[0])])

    def warnings(self, now: int) -> dict[str, str]:
        warnings = {}
        for kind, text in _WARNINGS.items():
            clock, signal, first = self._notes.fact(kind) or (None, "", 0)
            if clock is not None and abs(now - clock) < _WARNED_FOR:
                warnings[kind] = f"readings of {signal} from {spoken(first)} {text}"
        return warnings

    def add(self, signal: str, readings: Series) -> None:
        """Readings that the live monitor has not judged in their order."""
        if len(readings):
            self.archive.add(signal, readings)
            self._notes.count({"judged_late": len(readings)})
            for part in self.parts_using(signal):
                self._ask(part, int(readings.times[0]), "late")

    def add_spare(self, signals: Mapping[str, Series]) -> None:
        """Of the first signals to come, at most a reading a second."""
        for name, readings in signals.items():
            if name in self._spare or (len(self._spare) < MOST_SPARE and name.isprintable() and len(name) <= 200):
                self._spare.add(name)
                self.archive.add(name, readings[np.unique(readings.times // SECOND, return_index=True)[1]])
            else:
                self._notes.count({"unused_not_kept": len(readings)})

    def _ask(self, name: str, since: int, cause: Cause) -> None:
        if since == NEVER:
            return
        self.changed[self._part_of[name]] = time.monotonic()
        if since < self._asked.get((name, cause), NEVER):
            self._asked[name, cause] = since
            self.revisions.ask(name, self._part_of[name], since, cause)

    def whole_from(self, part: str) -> int:
        return max(map(self.archive.whole_from, self.settings_of(part).signal_names))

    def floor_of(self, signal: str) -> int:
        """The earliest time at which a further reading of that signal can still be judged."""
        return max(map(self._floor, self.parts_using(signal)), default=-NEVER)

    def _floor(self, part: str) -> int:
        """A mere reading must not have years judged anew on thinned readings, or by another method."""
        if (whole_from := self.whole_from(part)) == -NEVER and Versions(self._database).has_one_method:
            return -NEVER
        starts = self.revisions.starts(part, self.settings_of(part), whole_from)
        return starts[0].time + 1 if starts else NEVER

    def wanted(self) -> dict[str, Wanted]:
        """By part, in the order asked."""
        wanted: dict[str, Wanted] = {}
        for number, name, since, cause in sorted(self.revisions.waiting()):
            if part := self._part_of.get(name):
                own = wanted.setdefault(part, Wanted(since, number, set(), set()))
                own.since, own.through = min(own.since, since), number
                own.causes.add(cause)
                own.names.update([name] if cause == "settings" else self.settings_of(part).watched)
        return wanted

    def take_up(self, part: str) -> None:
        """Whatever outdates it from now on is a new request."""
        self._asked = {key: since for key, since in self._asked.items() if self._part_of.get(key[0]) != part}
