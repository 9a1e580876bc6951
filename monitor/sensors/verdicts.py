"""What the sensor checks say."""

from dataclasses import dataclass
from typing import Literal

from monitor.arrays import Floats, Ints

GOOD, SUSPECT, INVALID, EXCLUDED = range(4)  # the last two are no measurements

Role = Literal["response", "driver", "input"]  # an input is one of a formula for a response


@dataclass(frozen=True)
class SensorFault:
    """A fault of `kind` that begins at `time` or, with no `text`, ends."""

    time: int
    kind: str
    onset: int = 0
    text: str | None = None


@dataclass(frozen=True)
class Checked:
    """For each reading: its verdict, how often its value came just before, and the usual interval.

    A SUSPECT reading is from a sensor that seems frozen, or from a driver that has grown noisy.
    `drift` is how far the true value may have moved while the sensor repeated itself, in its standard deviations.
    `serves_for` is how long the value holds, for a driver that reports only on change; otherwise 0.
    """

    verdicts: Ints
    repeats: Ints
    intervals: Ints
    serves_for: Ints
    drift: Floats
    conditions: list[SensorFault]


@dataclass
class Check:
    """A fault is told once when it begins, and once when it ends."""

    failed: bool = False

    def _begin(self, condition: SensorFault) -> list[SensorFault]:
        known, self.failed = self.failed, True
        return [] if known else [condition]

    def _end(self, kind: str, time: int) -> list[SensorFault]:
        known, self.failed = self.failed, False
        return [SensorFault(time, kind)] if known else []
