"""The event that a movement alarm tells of: its kind, and when it began."""

from dataclasses import dataclass, replace
from typing import Any

from monitor import tuning
from monitor.events import Alarm
from monitor.motion.departure import STATED, Departure, Motion
from monitor.motion.findings import Finding
from monitor.times import YEAR

FORECAST = ("failure_earliest", "failure", "failure_latest")  # of an alarm's fields
_TELLING = 1 / 3  # of the level: a changed response or a rate that accounts for this much names the event


@dataclass(frozen=True)
class MovementOnset:
    """`before` is the departure that an earlier alarm told of. Where the range of the onset is unknown, it is None."""

    kind: str
    onset: int
    earliest: int | None = None
    latest: int | None = None
    before: float | None = None
    is_in_first_year: bool = False

    @staticmethod
    def of(finding: Finding, is_further: bool) -> "MovementOnset":
        before = finding.before if is_further else None
        return MovementOnset(
            finding.kind, finding.onset, finding.earliest, finding.latest, before, finding.is_in_first_year
        )

    @staticmethod
    def of_limit(onset: int) -> "MovementOnset":
        return MovementOnset("limit", onset)

    @staticmethod
    def of_alarm(alarm: Alarm) -> "MovementOnset":
        return MovementOnset(alarm.kind, alarm.onset, alarm.onset_earliest, alarm.onset_latest)

    def judged(self, time: int, now: Departure, motion: Motion) -> "MovementOnset":
        """With the kind that the evidence now supports. In doubt it stays what it was."""
        if self.kind == "limit":
            return self
        level, years = abs(now.level - (self.before or 0.0)), (time - self.onset) / YEAR
        rate, rate_error = abs(motion.rate or 0.0), motion.rate_error or float("inf")
        if now.gain and (self.before is None or abs(now.swing) > _TELLING * level):
            return replace(self, kind="response")
        is_too_fast = _TELLING * rate * years > level and motion.course != "accelerating"  # to have lasted since then
        is_telling = rate * years > _TELLING * level and not is_too_fast
        if rate > tuning.SIGNIFICANT * rate_error and is_telling and motion.course != "returning":
            return replace(self, kind="drift")
        if self.kind == "response" or (rate + STATED * rate_error) * years < _TELLING * level:
            return replace(self, kind="step")
        return self

    def _own_size(self, now: Departure) -> float:
        if self.kind == "response":
            return now.swing
        return now.size if self.before is None else now.level - self.before

    def fields(self, now: Departure, motion: Motion) -> dict[str, Any]:
        """The alarm's own. One for a limit on the rate has the whole velocity as its rate."""
        rate = (motion.velocity, motion.velocity_error) if self.kind == "limit" else (motion.rate, motion.rate_error)
        is_known = motion.course != "unknown" or (self.kind == "limit" and not now.size)
        return {
            "kind": self.kind,
            "onset": self.onset,
            "onset_earliest": self.earliest,
            "onset_latest": self.latest,
            "size": now.size,
            "amplitude": now.amplitude,
            "event_size": self._own_size(now),
            "size_error": now.size_error or None,
            "rate": rate[0] if is_known else None,
            "rate_error": rate[1] if is_known else None,
            "course": motion.course,
            **dict(zip(FORECAST, motion.failure or (None,) * 3, strict=True)),
        }
