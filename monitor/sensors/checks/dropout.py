"""A reading of exactly 0 in place of a measurement, as a total station may write for a prism that it has missed."""

from dataclasses import dataclass

from monitor.sensors.value_check import Inspection, ValueCheck
from monitor.sensors.verdicts import GOOD, INVALID, SensorFault

_FAR = 1000  # widths of the range seen so far. From nearer, a structure or a load may really come to 0
_FEWEST = 5  # readings, which show that range
_SOUND = 12  # readings in a row, which end the fault


@dataclass
class DropoutCheck(ValueCheck):
    kind = "dropout"
    order = 1

    sound: int = 0  # readings since the last dropout

    def take(self, sensor: Inspection, time: int, value: float) -> int:
        seen = sensor.seen
        if value == 0 and not sensor.settings.range and seen.count >= _FEWEST and 0 < _FAR * seen.width < abs(seen.low):
            text = f"reads exactly 0, and has otherwise read {seen.low:.10g} to {seen.high:.10g}"
            sensor.found += self._begin(SensorFault(time, self.kind, time, f"{text}. If that is real, set its range"))
            self.sound = 0
            return INVALID
        if self.failed:
            self.sound += 1
            if self.sound >= _SOUND:
                sensor.found += self._end(self.kind, time)
        return GOOD
