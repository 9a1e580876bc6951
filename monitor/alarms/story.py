"""The event that a movement alarm tells of: its kind, and when it began."""

from dataclasses import dataclass, replace
from typing import Any

from monitor.channel.fault import INSIGNIFICANT, STATED, Departure
from monitor.channel.findings import Finding
from monitor.channel.motion import Motion
from monitor.events import Alarm
from monitor.times import YEAR

_KINDS = ("step", "drift", "response")  # by LEVEL, RATE and GAIN
_CREDIBLE_GAINS = (-1.25, 1.0)  # over a few readings, a step can pass for a huge change of response
_TELLING = 1 / 3  # of the level: a changed response or a rate that accounts for this much names the event


@dataclass(frozen=True)
class Story:
    """`before` is the departure that an earlier alarm told of. Where the range of the onset is unknown, it is None."""

    kind: str
    onset: int
    earliest: int | None = None
    latest: int | None = None
    before: Departure | None = None

    @staticmethod
    def of(finding: Finding, before: Departure | None) -> "Story":
        return Story(_KINDS[finding.kind], finding.onset, finding.earliest, finding.latest, before)

    @staticmethod
    def of_limit(onset: int) -> "Story":
        return Story("limit", onset)

    @staticmethod
    def of_alarm(alarm: Alarm) -> "Story":
        return Story(alarm.kind, alarm.onset, alarm.onset_earliest, alarm.onset_latest)

    def judged(self, time: int, now: Departure, motion: Motion) -> "Story":
        """With the kind that the evidence now supports. In doubt it stays what it was."""
        if self.kind == "limit":
            return self
        base, years = self.before or Departure(), (time - self.onset) / YEAR
        level, swing = abs(now.level - base.level), abs(now.swing - base.swing)
        rate, rate_error = abs(motion.rate or 0.0), motion.rate_error or float("inf")
        errors = 2 if self.kind == "response" else 4
        is_credible = _CREDIBLE_GAINS[0] < now.gain < _CREDIBLE_GAINS[1] or level < errors * now.level_error
        if is_credible and swing > max(errors * now.swing_error, _TELLING * level):
            return replace(self, kind="response")
        if rate > INSIGNIFICANT * rate_error and rate * years > _TELLING * level and motion.course != "returning":
            return replace(self, kind="drift")
        if self.kind == "response" or (rate + 2 * rate_error) * years < _TELLING * level:
            return replace(self, kind="step" if level > swing else self.kind)
        return self

    def is_within_error(self, now: Departure) -> bool:
        """Whether what the message would state of it is."""
        if self.kind == "response" or not now.size_error:
            return now.is_within_error
        return abs(now.size) <= STATED * now.size_error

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
            "size_error": now.size_error or None,
            "rate": rate[0] if is_known else None,
            "rate_error": rate[1] if is_known else None,
            "course": motion.course,
            "failure": motion.failure[1] if motion.failure else None,
        }
