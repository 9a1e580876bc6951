"""Observes that a channel has been mostly unjudged for long, whatever the cause."""

from dataclasses import dataclass, field

from monitor.alarms import endings
from monitor.alarms.observations import ConditionEnded, Observation, system_fault
from monitor.arrays import every, waits
from monitor.events import UNJUDGED, Alarm, Flag, Level, Predictions
from monitor.figures import listed
from monitor.times import DAY, NEVER, spoken

_WINDOW = 12  # readings, of which more than half must be judged
_UNJUDGED = frozenset(UNJUDGED)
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
        self, rows: Predictions, moving: list[Alarm], interval: int, drivers: tuple[str, ...]
    ) -> list[Observation]:
        """`moving` are the movement alarms that may have stood during those readings."""
        times, soonest = rows.times, self._calm_until(interval) - self.watched
        flags = self.flags + rows.flags.tolist()
        if _UNJUDGED.isdisjoint(flags) and every(waits(times, self.watched) <= soonest):
            self.watched, self.flags = int(times[-1]), flags[-_WINDOW:]
            return [ConditionEnded("blind", int(times[0]), endings.WATCHED_AGAIN)]
        observed = []
        for time, flag in zip(times.tolist(), rows.flags.tolist(), strict=True):
            observed += self.wait(time, moving, interval, drivers)
            self.flags = [*self.flags, flag][-_WINDOW:]
            if flag not in UNJUDGED and 2 * sum(flag in UNJUDGED for flag in self.flags) < len(self.flags):
                self.watched = time
                observed.append(ConditionEnded("blind", time, endings.WATCHED_AGAIN))
        return observed

    def wait(self, time: int, moving: list[Alarm], interval: int, drivers: tuple[str, ...]) -> list[Observation]:
        """Observe any blindness, now that nothing has been judged until `time`."""
        if time <= self._calm_until(interval) or time == NEVER:
            return []
        raised = [alarm.raised for alarm in moving if alarm.raised < time <= (alarm.cleared or NEVER)]
        text = f"has hardly been judged since {spoken(self.watched)}: {self._cause(drivers)}."
        text += " A movement alarm stands." if raised else ""
        dues = {
            level: max(self.watched + max(wait, intervals * interval), min(raised, default=0))
            for level, (wait, intervals) in _LEVELS[bool(raised)].items()
        }
        return [system_fault("blind", due, text, level, self.watched) for level, due in dues.items() if due < time]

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
