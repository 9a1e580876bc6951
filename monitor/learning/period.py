"""Which readings make the baseline, and when it is tried again if it cannot be fitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.learning.history import History
from monitor.settings import ChannelSettings
from monitor.times import DAY, NEVER, YEAR, from_datetime, nanoseconds

DEFAULT_LENGTH = timedelta(days=60)
_DEFAULT_READINGS = 10  # and the default baseline goes on until it holds this many
_LONGER = 4  # each further try waits for a baseline that is longer by one part in this many
MISDATED = 2 * YEAR  # a leap of the clock
_STALLED = 50  # readings in a row without their drivers, over at least a day


@dataclass
class BaselinePeriod:
    retry_at: int | None = None
    undriven: tuple[int, int] | None = None  # since when readings have lacked a driver, and how many
    ended: int | None = None  # when it did, with a fit. Judged again on other readings, it ends no later

    def end(self, settings: ChannelSettings, history: History) -> int | None:
        """When the baseline ends at the earliest, if that is known yet."""
        if self.retry_at:
            return self.retry_at
        if settings.learn_until:
            return from_datetime(settings.learn_until)
        return None if history.first is None else history.first + _length(settings)

    def within(self, settings: ChannelSettings, history: History, times: Ints, usable: Mask) -> tuple[int, bool]:
        """How many of these readings are known to lie in the baseline, and whether the next is known not to."""
        if (end := self.end(settings, history)) is None:
            return int(usable.argmax()) + 1 if usable.any() else len(times), False
        if len(leaps := np.flatnonzero(np.diff(times) > MISDATED)):  # each is looked at by `was_misdated`
            times, usable = times[: leaps[0] + 1], usable[: leaps[0] + 1]
        over = times >= end
        if self.retry_at or not (settings.learn_until or settings.learn_for):
            over &= history.seen + usable.cumsum() - usable >= _DEFAULT_READINGS
        if self.ended is not None and not self.retry_at and (history.first or NEVER) < self.ended:
            over |= times >= self.ended
        return (int(over.argmax()), True) if over.any() else (len(times), False)

    def was_misdated(self, settings: ChannelSettings, history: History, time: int) -> bool:
        """Whether the little that was learned lies years before this reading, as from a clock that was not yet set."""
        if history.first is None or time - history.times[-1] <= MISDATED:
            return False
        if settings.learn_until and time >= from_datetime(settings.learn_until):
            return False
        return bool(2 * (history.times[-1] - history.first) < _length(settings))

    def stalls(self, times: Ints, driven: Mask) -> Iterator[tuple[int, bool]]:
        """The times at which learning is found to have stalled for want of a driver, and at which it goes on."""
        if driven.all() and not self.undriven:
            return
        for time, is_driven in zip(times.tolist(), driven.tolist(), strict=True):
            since, count = self.undriven or (time, 0)
            self.undriven = None if is_driven else (since, count + 1)
            if count >= _STALLED and time - since >= DAY:
                yield time, not is_driven

    def close(self, last: int, time: int) -> None:
        """End the baseline, which was fitted on the readings until `last`. The next came at `time`."""
        self.ended = min(self.ended, time) if self.ended and last < self.ended else time

    def postpone(self, settings: ChannelSettings, history: History, time: int) -> int:
        first = time if history.first is None else history.first
        self.retry_at = max(first + _length(settings), time + (time - first) // _LONGER)
        return self.retry_at


def _length(settings: ChannelSettings) -> int:
    return nanoseconds(settings.learn_for or DEFAULT_LENGTH)
