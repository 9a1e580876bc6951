"""Where a standing departure goes if it keeps its present rate, and which limit it meets first."""

from dataclasses import dataclass

import numpy as np

from adapters.summary.channel import ChannelSummary
from adapters.summary.clock import Clock
from monitor import Alarm
from monitor.alarms.severity import Approach
from monitor.alarms.wording import NAMES
from monitor.figures import amount
from monitor.motion.departure import Departure, Motion, ahead
from monitor.times import DAY, YEAR

_SHORTEST, _LONGEST = 7 * DAY, YEAR  # it is carried on for as long as it has lasted, within these
_FORESEEABLE = 50 * YEAR


@dataclass(frozen=True)
class Projection:
    """`times`, `sizes` and their standard `errors` are of now, and of the end of the time that it is carried on for."""

    times: list[int]
    sizes: list[float]
    errors: list[float]
    unit: str
    course: str
    approaches: dict[str, Approach]  # by what the limit is on

    @staticmethod
    def of(alarm: Alarm, channel: ChannelSummary) -> "Projection | None":
        is_moving = alarm.course in ("growing", "accelerating", "slowing") and alarm.rate
        if alarm.cleared is not None or alarm.size is None or not is_moving or not channel.last:
            return None
        now, status, error = channel.last[0], channel.status, alarm.size_error or 0.0
        length = min(max(now - alarm.onset, _SHORTEST), _LONGEST, max((alarm.failure or now + _LONGEST) - now, 0))
        sizes, errors = ahead(alarm.size, error, alarm, np.array([0, length / YEAR]))
        limits = channel.limits
        limited = {
            "departure": (limits.departure, alarm.size, Motion(rate=alarm.rate, rate_error=alarm.rate_error)),
            "movement": (
                limits.movement,
                status.movement,
                Motion(rate=status.velocity, rate_error=status.velocity_error),
            ),
        }
        approaches = {
            name: approach
            for name, (limit, size, motion) in limited.items()
            if size is not None and (approach := Approach.to(limit, Departure(size, error, size, error), motion))
        }
        return Projection(
            [now, now + length], sizes.tolist(), errors.tolist(), channel.unit, alarm.course or "", approaches
        )

    def words(self, clock: Clock) -> str:
        now, then = self.times
        sentences = [
            f"At its present rate it is {amount(self.sizes[1], self.errors[1], self.unit)} on {clock.day(then)}."
        ]
        for name, approach in self.approaches.items():
            limit = f"the {NAMES[approach.level]} limit of {approach.limit:g} {self.unit} on the {name}"
            if approach.latest > _FORESEEABLE:
                sentences.append(
                    f"It could reach {limit} from {clock.day(now + int(min(approach.soonest, _FORESEEABLE)))}."
                )
            else:
                likely, soonest, latest = (
                    clock.day(now + int(wait)) for wait in (approach.likely, approach.soonest, approach.latest)
                )
                sentences.append(f"It reaches {limit} about {likely} ({soonest} to {latest}).")
        caveats = {
            "accelerating": ["It is speeding up, so expect more."],
            "slowing": ["It is slowing, so expect less."],
        }
        return " ".join(sentences + caveats.get(self.course, []))
