"""What a channel remembers of its own past, beside the readings: the changes of its zero, and its departures."""

from dataclasses import dataclass, replace

from monitor.times import NEVER

_MOST_STRETCHES = 32


@dataclass(frozen=True)
class Shift:
    """A step in the readings that is taken as normal, in the response's unit."""

    time: int
    size: float
    error: float
    declared: bool  # as a change of sensor. Any other in the baseline is the structure's


@dataclass(frozen=True)
class DeparturePeriod:
    """A time under a departure that called, or that a person accepted. It says nothing of what is healthy."""

    start: int
    end: int = NEVER
    responds_from: int = NEVER  # from then on its response was changed, so it teaches nothing
    gain: float = 0.0  # the share by which it was
    accepted: float | None = None  # None if it stands, or came back

    @property
    def has_come_back(self) -> bool:
        return self.end < NEVER and self.accepted is None


def bounded(stretches: list[DeparturePeriod]) -> list[DeparturePeriod]:
    """Past their limit, the two oldest become one."""
    if len(stretches) <= _MOST_STRETCHES:
        return stretches
    first, second, *rest = stretches
    accepted = None if first.accepted is second.accepted is None else (first.accepted or 0) + (second.accepted or 0)
    responds_from = min(first.responds_from, second.responds_from)
    return [replace(second, start=first.start, responds_from=responds_from, accepted=accepted), *rest]
