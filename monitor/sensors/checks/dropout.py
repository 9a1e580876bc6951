"""A coordinate of exactly 0, as a total station may write for a prism that it has missed.

Only the coordinates of points are checked. A load or a gap may really fall to 0, and must then meet its limits.
"""

from dataclasses import dataclass

from monitor.sensors.value_check import Inspection, ValueCheck
from monitor.sensors.verdicts import GOOD, INVALID, SensorFault

_FAR = 1000  # widths of the range seen so far, from which no point comes to the very origin
_FEWEST = 5  # readings, which show that range
_SOUND = 12  # readings in a row, which end the fault


@dataclass
class DropoutCheck(ValueCheck):
    kind = "dropout"
    order = 1

    count: int = 0  # of the readings that were not 0
    low: float = 0.0  # and their range
    high: float = 0.0
    sound: int = 0  # readings since the last dropout

    def applies_to(self, sensor: Inspection) -> bool:
        return sensor.is_a_coordinate and not sensor.settings.range

    def take(self, sensor: Inspection, time: int, value: float) -> int:
        if value:
            self.low, self.high = (min(self.low, value), max(self.high, value)) if self.count else (value, value)
            self.count += 1
        elif self.count >= _FEWEST and 0 < _FAR * (self.high - self.low) < abs(self.low):
            text = f"reads exactly 0, and has otherwise read {self.low:.10g} to {self.high:.10g}"
            sensor.found += self._begin(SensorFault(time, self.kind, time, f"{text}. If that is real, set its range"))
            self.sound = 0
            return INVALID
        self.sound += 1
        if self.failed and self.sound >= _SOUND:
            sensor.found += self._end(self.kind, time)
        return GOOD
