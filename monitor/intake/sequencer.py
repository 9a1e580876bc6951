"""Live readings come a little out of order and sometimes with an impossible time. This puts them in order."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate

from monitor.readings import NO_READINGS, Series
from monitor.times import MINUTE, NEVER, from_datetime

EARLIEST = from_datetime(datetime(1980, 2, 1, tzinfo=UTC))  # a logger with no clock counts from 1970 or from 1980
CLOCK_SLACK = 5 * MINUTE
_MOST_AT_ONCE = 20_000  # readings that one tick releases, about, which bounds the memory that a backlog takes
MOST_AHEAD = 100_000  # readings of one signal kept for a clock that is behind


@dataclass
class Sequencer:
    """`held` is each signal's readings with the time at which they arrived.

    `ahead` are those stamped later than the clock. If that is the clock's fault they are taken once it passes them.
    If ordinary readings follow, it was the stamp's, and they are dropped.
    """

    held: dict[str, list[tuple[int, Series]]] = field(default_factory=dict)
    ahead: dict[str, Series] = field(default_factory=dict)
    cycle: tuple[int, tuple[str, ...]] = (0, ())  # the time given to the latest readings without one, and their signals

    def in_cycle(self, name: str, arrival: int, wait: int) -> int:
        """The time for a reading that has none. Signals that arrive together were measured together."""
        time, names = self.cycle
        self.cycle = (time, (*names, name)) if 0 <= arrival - time <= wait and name not in names else (arrival, (name,))
        return self.cycle[0]

    def latest(self, name: str) -> int:
        return max((int(part.times[-1]) for _, part in self.held.get(name, ())), default=0)

    def first_after(self, name: str, time: int | None) -> int:
        """The time of the signal's earliest reading that is held and later than that; NEVER if none is."""
        parts = (part if time is None else part.split(time + 1)[1] for _, part in self.held.get(name, ()))
        return min((int(part.times[0]) for part in parts if len(part)), default=NEVER)

    def next_due(self, wait: int) -> int:
        return min((parts[0][0] + wait for parts in self.held.values()), default=NEVER)

    def keep_only(self, signals: set[str]) -> None:
        self.held = {name: parts for name, parts in self.held.items() if name in signals}
        self.ahead = {name: readings for name, readings in self.ahead.items() if name in signals}

    def hold(self, name: str, readings: Series, now: int) -> tuple[Series, Series, Series]:
        """Hold the readings whose times are possible. Returns those that are too early, those, and the future ones."""
        early, readings = readings.in_order().split(EARLIEST)
        readings, future = readings.split(now + CLOCK_SLACK)
        if len(readings):
            self._catch_up(name, now)
            self.held.setdefault(name, []).append((now, readings))
            self.ahead.pop(name, None)
        if len(future):
            self.ahead[name] = Series.join([self.ahead.get(name, Series()), future]).in_order()[:MOST_AHEAD]
        return early, readings, future

    def _catch_up(self, name: str, now: int) -> None:
        passed, rest = self.ahead.pop(name, NO_READINGS).split(now + CLOCK_SLACK)
        if len(passed):
            self.held.setdefault(name, []).append((now, passed))
        if len(rest):
            self.ahead[name] = rest

    def release(self, now: int, wait: int, joined_with: dict[str, list[str]]) -> dict[str, Series]:
        """What has been held for `wait`, and with it each earlier reading of the same signal and of its drivers."""
        for name in list(self.ahead):
            self._catch_up(name, now)
        sizes = sorted((arrival, len(part)) for parts in self.held.values() for arrival, part in parts)
        totals = zip(sizes, accumulate(size for _, size in sizes), strict=True)
        wait = max(wait, next((now - arrival for (arrival, _), total in totals if total > _MOST_AT_ONCE), 0))
        through: dict[str, int] = {}
        for name, parts in self.held.items():
            # An arrival later than now means that the clock was set back.
            if due := [int(part.times[-1]) for arrival, part in parts if not now - wait < arrival <= now]:
                for signal in (name, *joined_with.get(name, ())):
                    through[signal] = max(through.get(signal, 0), *due)
        released = {}
        for name, last in through.items():
            halves = [(arrival, *part.split(last + 1)) for arrival, part in self.held.pop(name, ())]
            released[name] = Series.join(first for _, first, _ in halves).in_order()
            if rest := [(arrival, second) for arrival, _, second in halves if len(second)]:
                self.held[name] = rest
        return released

    def release_all(self) -> dict[str, Series]:
        held, self.held = self.held, {}
        return {name: Series.join(part for _, part in parts).in_order() for name, parts in held.items()}
