"""When a channel's model is chosen again, and which of its history then counts as a departure."""

from dataclasses import dataclass, field, replace

from monitor.channel.fault import Departure
from monitor.channel.findings import Review
from monitor.learning.history import RUN, History
from monitor.learning.stretches import Stretch, bounded
from monitor.times import ALL_SEASONS, DAY, NEVER, YEAR

_GROWTH = 3  # a long history must grow by one part in this many to be worth a refit
_RETRY = 8  # a refit that must wait does so for one part in this many of its usual interval


@dataclass
class Maturing:
    due: int = NEVER
    stretches: list[Stretch] = field(default_factory=list)
    quiet: int = 0  # how many of the last stretches belong to a departure that has raised no alarm

    def plan(self, first: int, time: int) -> None:
        """When the history has doubled or first holds a year, then each year, and then more rarely."""
        self.due = time + _interval(time - first)
        if time - first < ALL_SEASONS * DAY:
            self.due = min(self.due, first + YEAR)

    def is_due(self, history: History, time: int) -> bool:
        """It is put off until the history holds enough readings since the latest change to size that."""
        if time < self.due:
            return False
        changes = [own.end if own.ended == "accepted" else own.start for own in self.stretches[-1:]]
        if (history.times >= max([*changes, *history.breaks], default=-NEVER)).sum() >= RUN:
            return True
        self.due = time + _interval(time - (history.first or 0)) // _RETRY
        return False

    @property
    def _is_open(self) -> bool:
        return bool(self.stretches) and self.stretches[-1].ended == "no"

    def note(self, review: Review, now: Departure, is_alarmed: bool, least: float, baseline_end: int) -> None:
        """A further change of under `least` that calls nobody is left to count as the model's own error."""
        finding = review.finding
        if not self._is_open or (finding and (is_alarmed or abs(now.level - finding.before.level) > least)):
            self._begin(max(finding.onset if finding else review.time, baseline_end + 1))
        start, sizes = self.stretches[-1].start, (now.level, now.rate, now.gain, now.level_error)
        self.stretches[-1] = Stretch(start, NEVER, *sizes, is_alarmed, review.is_at_rest)
        if is_alarmed:
            self.quiet = 0

    def _begin(self, start: int) -> None:
        if self._is_open:
            start = max(start, self.stretches[-1].start + 1)
            self.stretches[-1] = replace(self.stretches[-1], end=start, ended="changed")
        elif self.stretches:
            start = max(start, self.stretches[-1].end)
        self.stretches, self.quiet = bounded([*self.stretches, Stretch(start)]), self.quiet + 1

    def end(self, time: int, accepted: bool) -> None:
        """A departure that came back without an alarm was normal movement."""
        if self._is_open:
            self.stretches[-1] = replace(self.stretches[-1], end=time, ended="accepted" if accepted else "returned")
            if not accepted:
                self.stretches = self.stretches[: max(len(self.stretches) - self.quiet, 0)]
        self.quiet = 0


def _interval(length: int) -> int:
    return min(length, max(YEAR, length // _GROWTH))
