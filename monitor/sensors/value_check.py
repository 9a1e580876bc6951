"""What a check of a sensor's values is given, and what it must provide."""

from dataclasses import dataclass, field
from typing import ClassVar

from monitor.sensors.cadence import Cadence
from monitor.sensors.profile import Habits
from monitor.sensors.verdicts import Check, Role, SensorFault
from monitor.settings import SignalSettings


@dataclass(slots=True)
class Inspection:
    """One sensor, while some of its readings are checked. A check adds each fault that begins or ends to `found`."""

    settings: SignalSettings
    role: Role
    is_a_coordinate: bool  # of a point
    seen: Habits
    cadence: Cadence
    found: list[SensorFault] = field(default_factory=list)

    @property
    def may_repeat(self) -> bool:
        """Whether the latest value may rightly stay. Rain, sunshine and traffic rest at zero."""
        return self.settings.may_repeat or (self.role == "driver" and self.seen.value == 0 == self.seen.low)


@dataclass
class ValueCheck(Check):
    """A subclass is a dataclass whose fields are what it remembers. They need defaults, and must be fit for JSON.

    A reading meets the checks in their `order`, until one doubts it. Those that `screen` come first, and a reading that
    they doubt is kept out of the sensor's profile. The others find the reading in the profile already.
    """

    kind: ClassVar[str]  # of its alarms, and the name under which it is stored
    screens: ClassVar[bool] = True
    order: ClassVar[int] = 10

    def applies_to(self, sensor: Inspection) -> bool:
        return True

    def take(self, sensor: Inspection, time: int, value: float) -> int:
        """Return the reading's verdict: GOOD, SUSPECT or INVALID."""
        raise NotImplementedError
