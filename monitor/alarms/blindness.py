"""The alarm of a channel that has been mostly unjudged for long, whatever the cause."""

from dataclasses import dataclass, field

import numpy as np

from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.figures import listed
from monitor.events import LEVELS, UNJUDGED, AlarmChange, Event, Flag, Level, Predictions
from monitor.times import DAY, NEVER, spoken

_WINDOW = 12  # readings, of which more than half must be judged
_IS_BLIND = np.isin(np.arange(len(Flag)), UNJUDGED)
# By whether a movement alarm stands: each level, after the longer of a time and a number of usual intervals.
_LEVELS: dict[bool, dict[Level, tuple[int, int]]] = {
    False: {"amber": (7 * DAY, 10)},
    True: {"amber": (DAY, 5), "red": (7 * DAY, 15)},
}


@dataclass
class Blindness:
    watched: int  # when the channel was last mostly judged
    flags: list[int] = field(default_factory=list)  # of the latest readings

    def _calm_until(self, interval: int) -> int:
        """No alarm can be due before this time."""
        time, intervals = _LEVELS[True]["amber"]
        return self.watched + max(time, intervals * interval)

    def take(
        self, rows: Predictions, changes: list[AlarmChange], interval: int, drivers: tuple[str, ...], alarms: AlarmList
    ) -> list[Event]:
        times, soonest = rows.times, self._calm_until(interval) - self.watched
        is_calm = not alarms.of_family("blind") and not _IS_BLIND[self.flags].any()
        if is_calm and not _IS_BLIND[rows.flags].any() and np.diff(times, prepend=self.watched).max() <= soonest:
            self.watched, self.flags = int(times[-1]), [*self.flags, *rows.flags[-_WINDOW:].tolist()][-_WINDOW:]
            return []
        events = []
        for time, flag in zip(times.tolist(), rows.flags.tolist(), strict=True):
            events += self.wait(time, changes, interval, drivers, alarms)
            self.flags = [*self.flags, flag][-_WINDOW:]
            if flag not in UNJUDGED and 2 * sum(own in UNJUDGED for own in self.flags) < len(self.flags):
                self.watched = time
                events += alarms.end(alarms.of_family("blind"), time, endings.WATCHED_AGAIN)
        return events

    def wait(
        self, time: int, changes: list[AlarmChange], interval: int, drivers: tuple[str, ...], alarms: AlarmList
    ) -> list[Event]:
        """Nothing has been judged until `time`. `changes` are those of movement alarms that may lie after it."""
        if time <= self._calm_until(interval) or time == NEVER:
            return []
        known = [*alarms.standing.values(), *(change.alarm for change in changes if change.change == "cleared")]
        raised = [
            own.raised for own in known if own.category == "movement" and own.raised < time <= (own.cleared or NEVER)
        ]
        events, is_moving = [], bool(raised)
        for level, (wait, intervals) in _LEVELS[is_moving].items():
            standing = alarms.of_family("blind")
            if (due := max(self.watched + max(wait, intervals * interval), min(raised, default=0))) >= time:
                break
            moving = " A movement alarm stands." if is_moving else ""
            text = f"has hardly been judged since {spoken(self.watched)}: {self._cause(drivers)}.{moving}"
            if not standing:
                events += alarms.raise_alarm(
                    "blind", due, "system", kind="blind", level=level, onset=self.watched, text=text
                )
            elif LEVELS.index(level) > LEVELS.index(standing[0].level):
                events += alarms.change(standing[0].id, due, "worsen", level=level, text=text)
        return events

    def _cause(self, drivers: tuple[str, ...]) -> str:
        faulty, excluded = self.flags.count(Flag.SENSOR), self.flags.count(Flag.EXCLUDED)
        undriven = sum(flag in UNJUDGED for flag in self.flags) - faulty - excluded
        if excluded > max(faulty, undriven):
            return "its readings are excluded"
        if not faulty and not undriven:
            return "its sensor gives no readings"
        if faulty >= undriven:
            return "its sensor is faulty"
        which = drivers[0] if len(drivers) == 1 else f"one of {listed(drivers)}"
        return f"{which} is silent, faulty or read too rarely, so only a very large movement would show"
