"""The engine's side of the past: readings go into the archive, and what they outdate waits to be judged again."""

import time
from collections.abc import Iterable, Mapping
from itertools import product
from sqlite3 import Connection

import numpy as np

from adapters.store.archive import Archive, Kept, aside
from adapters.store.notes import Notes
from adapters.store.revisions import RevisionRequest, Revisions
from adapters.store.versions import Versions
from monitor import Event, Monitor, Series, Settings
from monitor.events import Cause, Outdated, Recorded
from monitor.intake.sequencer import CLOCK_SLACK
from monitor.learning.period import MISDATED
from monitor.times import DAY, NEVER, SECOND, spoken

MOST_SPARE = 200  # signals that are kept though no channel uses them
_LEAP = 5  # usual intervals
_WARNED_FOR = 7 * DAY
_WARNINGS = {  # by the name of their counter
    "too_old_to_judge": "came too late to be judged, and were only checked against limits on the value. If that date "
    "is wrong, check the logger's clock",
    "other_value": "came again with other values, which were only checked against limits on the value. If the new "
    "ones are right, enter them with `deformon replace`; otherwise check the logger's clock",
    "misdated": "were set aside and only checked against limits on the value, since the gateway's clock was wrong "
    "when they came. Check that clock",
    "too_late_for_the_baseline": "were set aside, since the baseline has ended and the structure has moved since. If "
    "that date is right, `deformon seed` takes them; otherwise check the logger's clock",
}


class Past:
    """Archives readings, and asks for the revisions that they call for.

    Its methods are for inside a transaction. Build it anew once one has failed.
    """

    def __init__(self, database: Connection, monitor: Monitor) -> None:
        self.archive, self.revisions = Archive(database), Revisions(database)
        self._database, self._monitor, self._notes = database, monitor, Notes(database)
        self._asked: dict[tuple[str, Cause], tuple[int, int]] = {}  # the span of requests that no job has taken up
        self.changed: dict[str, float] = {}  # by part: when it was last outdated, by the monotonic clock
        self.adopt()

    def adopt(self) -> None:
        """Look up the parts and signals anew, for the monitor's present settings."""
        settings = self._monitor.settings
        self._part_of = {channel.name: part for part, channels in settings.parts.items() for channel in channels}
        self._part_of |= {joint.name: self._part_of[joint.channels[0]] for joint in settings.joints}
        self._spare = {name for name in self.archive.kept() if name.isprintable()} - set(settings.signal_names)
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

    def take(self, events: Iterable[Event], now: int, is_seeded: bool) -> None:
        """Archive the recorded readings, and ask for revisions. Seeded ones skip the checks for a wrong clock."""
        for event in events:
            match event:
                case Recorded(signal, readings, is_late=False):
                    self.archive.add(signal, readings)
                case Recorded(signal, readings):
                    differing = self.archive.unknown(signal, readings.without_repeats(), other_values=True)
                    new = self.archive.unknown(signal, differing)
                    self._warn("other_value", signal, differing[~np.isin(differing.times, new.times)], now)
                    self._take_late(signal, new if is_seeded else self._credible(signal, new, now), now)
                case Outdated(names, since, cause):
                    for name in names:
                        floor = self._floor(self._part_of[name]) if cause == "late" else -NEVER
                        self._ask(name, max(since, floor), cause)

    def _take_late(self, signal: str, readings: Series, now: int) -> None:
        """Those from long before the record are from a clock that was reset, and must not become its baseline."""
        if not len(readings):
            return
        times = np.append(readings.split(first := self.archive.first(signal))[0].times, first)
        after_leaps = times[1:][(np.diff(times.astype(float)) > MISDATED) & (first < NEVER)]
        old, new = readings.split(int(after_leaps.max(initial=self.floor_of(signal))))
        self._set_aside("too_old_to_judge", signal, old, now)
        self.add(signal, new)

    def _credible(self, signal: str, readings: Series, now: int) -> Series:
        """Those late readings whose dates nothing speaks against."""
        if len(readings) and (self._monitor.latest or 0) > now + CLOCK_SLACK:  # the clock was wrong then, or is now
            self._set_aside_what_ran_ahead(now)
            if self.archive.last(signal) > now + CLOCK_SLACK:
                readings, dated_by_it = readings.split(now - CLOCK_SLACK)
                self._set_aside("misdated", signal, dated_by_it, now)
        of_the_baseline, readings = readings.split(self._monitor.fixed_until(signal))
        self._set_aside("too_late_for_the_baseline", signal, of_the_baseline, now)
        return readings

    def _set_aside_what_ran_ahead(self, now: int) -> None:
        """One signal that runs on past this time without a leap shows that the clock is behind now instead."""
        self.archive.file_recent()
        kept = self.archive.kept()
        ahead = [name for name, extent in kept.items() if name.isprintable() and extent.last > now + CLOCK_SLACK]
        leaps = {name: self._leap(name, kept, now + CLOCK_SLACK) for name in ahead}
        if any(leap is None and kept[name].first <= now for name, leap in leaps.items()):
            return
        for name, leap in leaps.items():
            if leap:
                before, after = leap
                self._count("misdated", name, self.archive.move(name, aside(name, "misdated"), before), after, now)
                self._ask_users(name, before + 1)

    def _leap(self, signal: str, kept: Mapping[str, Kept], time: int) -> tuple[int, int] | None:
        """A clock that ran ahead leaves a leap over the true `time`, and a shorter stretch of readings beyond it.

        If it did so from the first reading, more readings must have come since, and no model may rest on the first.
        """
        extent = kept[signal]
        if extent.first > time:
            since = kept.get(aside(signal, "misdated"))
            is_learned = any(self._monitor.learned_for(name)[1] for name in self._monitor.users_of(signal))
            return (-NEVER, extent.first) if since and since.readings > extent.readings and not is_learned else None
        before, after = self.archive.around(signal, time)
        usual = (before - extent.first) // extent.readings
        return (before, after) if after - before > max(extent.last - after, _LEAP * usual) else None

    def _set_aside(self, kind: str, signal: str, readings: Series, now: int) -> None:
        self.archive.add(aside(signal, kind), readings)
        self._warn(kind, signal, readings, now)

    def count_unjudged(self, signal: str, readings: Series, now: int) -> None:
        self._warn("too_old_to_judge", signal, readings, now)

    def _warn(self, kind: str, signal: str, readings: Series, now: int) -> None:
        if len(readings):
            self._count(kind, signal, len(readings), int(readings.times[0]), now)

    def _count(self, kind: str, signal: str, count: int, first: int, now: int) -> None:
        self._notes.count({kind: count})
        if kind not in self.warnings(now):
            self._notes.state(kind, [now, signal, first, self._monitor.latest or now])

    def warnings(self, now: int) -> dict[str, str]:
        warnings = {}
        for kind, text in _WARNINGS.items():
            clock, signal, first, *latest = self._notes.fact(kind) or (NEVER, "", 0)
            if any(abs(now - time) < _WARNED_FOR for time in (clock, *latest)):  # the clock may have been wrong
                warnings[kind] = f"readings of {signal} from {spoken(first)} {text}"
        return warnings

    def add(self, signal: str, readings: Series) -> None:
        """Readings that the live monitor has not judged in their order."""
        if len(readings):
            self.archive.add(signal, readings)
            self._notes.count({"judged_late": len(readings)})
            for end in readings.times[[0, -1]].tolist():
                self._ask_users(signal, end)

    def ask_again(self, wanted: RevisionRequest) -> None:
        """Ask once more for a revision, without the correction that made it be refused."""
        for name, cause in product(wanted.names, wanted.causes - {"correction"}):
            for since in (wanted.since, wanted.until):
                self._ask(name, since, cause)

    def _ask_users(self, signal: str, since: int) -> None:
        for part in self.parts_using(signal):
            self._ask(part, since, "late")

    def add_spare(self, signals: Mapping[str, Series]) -> None:
        """Archive signals that no channel uses: only the first to come, and at most a reading a second."""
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
        first, last = self._asked.get((name, cause), (NEVER, -NEVER))
        if not first <= since <= last:
            self._asked[name, cause] = min(first, since), max(last, since)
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

    def wanted(self) -> dict[str, RevisionRequest]:
        """The revisions that wait, by part, in the order asked."""
        wanted: dict[str, RevisionRequest] = {}
        for number, name, since, cause in sorted(self._notes.waiting_revisions()):
            if part := self._part_of.get(name):
                of_the_part = wanted.setdefault(part, RevisionRequest(since, since, number, set(), set()))
                of_the_part.since, of_the_part.until, of_the_part.through = (
                    min(of_the_part.since, since),
                    max(of_the_part.until, since),
                    number,
                )
                of_the_part.causes.add(cause)
                of_the_part.names.update([name] if cause == "settings" else self.settings_of(part).watched)
        return wanted

    def take_up(self, part: str) -> None:
        """Whatever outdates it from now on is a new request."""
        self._asked = {key: span for key, span in self._asked.items() if self._part_of.get(key[0]) != part}
