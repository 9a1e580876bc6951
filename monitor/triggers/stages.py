"""The stages of works that have begun, and the movement that their design allows."""

from dataclasses import dataclass, field, replace

from monitor import tuning
from monitor.motion.departure import Departure
from monitor.motion.findings import DepartureUpdate, Finding
from monitor.settings import ChannelSettings

Envelope = tuple[float, float]  # of the irreversible movement


@dataclass
class Programme:
    begun: list[str] = field(default_factory=list)  # in order
    reached: list[float] = field(default_factory=list)  # where the last design began, and what was accepted since
    inside_at: int = 0  # when the movement was last within the envelope
    excess: Finding | None = None

    def totals(self, settings: ChannelSettings) -> list[float]:
        """The movement that the design allows by the end of each stage so far."""
        stages = (settings.stages.get(name) for name in self.begun)
        return [stage.expected for stage in stages if stage and stage.expected is not None]

    def envelope(self, settings: ChannelSettings) -> Envelope | None:
        if not (totals := self.totals(settings)):
            return None
        edges = [*[0.0, *totals][-2:], *self.reached]
        return min(edges), max(edges)

    def begin(self, settings: ChannelSettings, name: str, moved: float, time: int) -> None:
        """Begin a stage. If the last one `moved` less than designed, that is no departure from this one."""
        if name in settings.stages and settings.stages[name].expected is not None:
            low, high = self.envelope(settings) or (0.0, 0.0)
            self.reached, self.inside_at = [min(max(moved, low), high)], self.inside_at or time
        self.begun.append(name)

    def accept(self, moved: float) -> None:
        self.reached, self.excess = [*self.reached[:1], moved], None

    def beyond(self, settings: ChannelSettings, review: DepartureUpdate, carried: float) -> DepartureUpdate:
        """With only the departure that the design does not allow. A changed response is never designed."""
        if not (envelope := self.envelope(settings)):
            return review
        now, found = review.departure, review.finding
        excess = outside(envelope, review.normal + carried + now.level)
        departure = replace(now, level=excess, size=now.size - now.level + excess)
        if not excess:
            self.inside_at = review.time
        least = max(review.tolerance, tuning.SIGNIFICANT * now.level_error) * (tuning.BACK if self.excess else 1)
        is_borne_out = self.excess or abs(outside(envelope, review.normal + carried + review.as_read)) > least
        if (abs(excess) <= least or not is_borne_out) and not now.gain:
            self.excess = None
            return replace(review, departure=Departure(), finding=None, is_new=False)
        is_new = not self.excess or review.is_new
        if found and is_new and (found.latest >= self.inside_at or now.gain):
            self.excess = replace(found, before=outside(envelope, review.normal + carried + found.before))
        elif not self.excess:
            self.excess = Finding("drift", self.inside_at, self.inside_at, review.time, 0.0, is_further=False)
        return replace(review, departure=departure, finding=self.excess, is_new=is_new)


def outside(envelope: Envelope, moved: float) -> float:
    return moved - min(max(moved, envelope[0]), envelope[1])
