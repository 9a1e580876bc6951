"""How grave a departure is: by the user's limits on its size and its rate, and by its acceleration."""

import math
from dataclasses import dataclass
from typing import Any

from monitor import tuning
from monitor.alarms.limiter import AMBER, INSIDE, RED, edge_of, level_of
from monitor.events import LEVELS, LimitOn
from monitor.motion.departure import STATED, Departure, Motion
from monitor.settings import ChannelSettings, Limit
from monitor.times import DAY, YEAR

_WARNING_DAYS, _WARNING_READINGS = 14, 10  # a limit that may be reached within the longer of these escalates
_RATE_DEADBAND = 0.2
_IMMINENT = 7 * DAY  # a failure that is forecast within this is red


@dataclass(frozen=True)
class Approach:
    """When a growing departure reaches its next limit, at its present rate. Durations in nanoseconds."""

    level: int
    limit: float
    soonest: float
    likely: float
    latest: float

    @staticmethod
    def of(settings: ChannelSettings, now: Departure, motion: Motion) -> "Approach | None":
        return Approach.to(settings.limits.departure, now, motion)

    @staticmethod
    def to(limit: Limit, now: Departure, motion: Motion) -> "Approach | None":
        rate, error = motion.rate or 0.0, motion.rate_error or 0.0
        if rate * now.level <= 0 or abs(rate) <= tuning.SIGNIFICANT * error:
            return None
        for level in range(level_of(limit, now.level) + 1, RED + 1):
            if (edge := edge_of(limit, level, now.level)) is not None:
                left = abs(edge - now.level)
                soonest = max(left - 2 * now.level_error, 0) / (abs(rate) + 2 * error)
                latest = (left + 2 * now.level_error) / (abs(rate) - 2 * error)
                return Approach(level, edge, soonest * YEAR, left / abs(rate) * YEAR, latest * YEAR)
        return None


@dataclass
class Severity:
    """Each is INSIDE, AMBER or RED."""

    size: int = INSIDE
    rate: int = INSIDE
    approached: int = INSIDE  # the limit on the size that may soon be reached
    acceleration: int = INSIDE

    @property
    def level(self) -> int:
        return max(self.size, self.rate, min(self.approached, AMBER), self.acceleration)

    @property
    def is_past_a_limit(self) -> bool:
        return bool(self.size or self.rate)

    def passed(self, settings: ChannelSettings, now: Departure, motion: Motion) -> dict[LimitOn, tuple[int, float]]:
        """The level and the value of each limit that has been passed."""
        limits: dict[LimitOn, tuple[int, Limit, float]] = {
            "departure": (self.size, settings.limits.departure, now.size),
            "rate": (self.rate, settings.rate_limit, motion.velocity or now.level),
        }
        edges = {on: (level, edge_of(limit, level, value)) for on, (level, limit, value) in limits.items() if level}
        return {on: (level, edge) for on, (level, edge) in edges.items() if edge is not None}

    def fields(self, settings: ChannelSettings, now: Departure, motion: Motion) -> dict[str, Any]:
        """The alarm's own: its level, and the limit that set it."""
        passed = self.passed(settings, now, motion).items()
        limit, value = next(((on, edge) for on, (level, edge) in passed if level == self.level), (None, None))
        return {"level": LEVELS[self.level], "limit": limit, "limit_value": value}

    def judge(self, settings: ChannelSettings, time: int, step: int, now: Departure, motion: Motion) -> bool:
        """Returns whether a further limit has come within the warning time."""
        if motion.velocity is not None and motion.velocity_error is not None:
            self._judge_rate(settings, motion.velocity, motion.velocity_error)
        if motion.failure:
            self.acceleration = RED if motion.failure[1] - time < _IMMINENT else max(self.acceleration, AMBER)
        elif motion.course in ("still", "slowing", "returning"):
            self.acceleration = INSIDE
        ahead, before = Approach.of(settings, now, motion), self.approached
        warning = max(_WARNING_DAYS * DAY, _WARNING_READINGS * step)
        if not ahead:
            is_over = motion.course in ("still", "returning") or self._is_out_of_reach(settings, now, motion, warning)
            self.approached = INSIDE if is_over else before
        elif ahead.soonest < warning:
            self.approached = max(before, ahead.level)
        return self.approached > before

    def _is_out_of_reach(self, settings: ChannelSettings, now: Departure, motion: Motion, within: int) -> bool:
        """Whether even the fastest likely rate would not bring the departure to the limit that it approached."""
        if motion.rate is None or motion.rate_error is None:
            return False
        reach = STATED * now.level_error + (abs(motion.rate) + STATED * motion.rate_error) * within / YEAR
        return level_of(settings.limits.departure, now.level + math.copysign(reach, now.level)) < self.approached

    def _judge_rate(self, settings: ChannelSettings, velocity: float, error: float) -> None:
        """A level is reached by a significant rate that is a standard error past it, and left when surely back."""
        limit, margin = settings.rate_limit, math.copysign(error, velocity)
        surely = velocity - margin if abs(velocity) > tuning.SIGNIFICANT * error else 0
        self.rate = max(level_of(limit, surely), min(self.rate, level_of(limit, velocity + margin, _RATE_DEADBAND)))

    def adopt(self, settings: ChannelSettings) -> None:
        if edge_of(settings.rate_limit, self.rate, 0) is None:
            self.rate = INSIDE
