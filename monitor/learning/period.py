"""Which readings make the baseline, and when it is tried again if it cannot be fitted."""

from dataclasses import dataclass
from datetime import timedelta

from monitor.arrays import Ints, Mask
from monitor.learning.history import History
from monitor.settings import ChannelSettings
from monitor.times import from_datetime, nanoseconds

_DEFAULT_LENGTH = timedelta(days=60)
_DEFAULT_READINGS = 100  # and the default baseline goes on until it holds this many
_LONGER = 4  # each further try waits for a baseline that is longer by one part in this many


@dataclass
class BaselinePeriod:
    retry_at: int | None = None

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
        over = times >= end
        if self.retry_at or not (settings.learn_until or settings.learn_for):
            over &= history.seen + usable.cumsum() - usable >= _DEFAULT_READINGS
        return (int(over.argmax()), True) if over.any() else (len(times), False)

    def postpone(self, settings: ChannelSettings, history: History, time: int) -> int:
        first = time if history.first is None else history.first
        self.retry_at = max(first + _length(settings), time + (time - first) // _LONGER)
        return self.retry_at


def _length(settings: ChannelSettings) -> int:
    return nanoseconds(settings.learn_for or _DEFAULT_LENGTH)
