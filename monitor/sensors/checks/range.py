"""A value that cannot be a measurement. A response is given every benefit of doubt, since it may really have moved."""

import math
from dataclasses import dataclass

from monitor.sensors.codes import LARGEST_VALUE, LOGGER_CODES
from monitor.sensors.profile import Habits
from monitor.sensors.value_check import Inspection, ValueCheck
from monitor.sensors.verdicts import GOOD, INVALID, Role, SensorFault
from monitor.settings import SignalSettings

_THERMOMETER_CODES = {-127.0, 85.0}  # a DS18B20 that is disconnected, or has just been powered
_THERMOMETER_LEAP = 10.0  # kelvin; a smaller change to such a value may be real
_WRAPPED = (6480.0, 6553.6)  # frost in tenths of a degree, read as an unsigned number
_FAR = 3  # widths of the range seen so far
_WILD = 10  # times a large change
_LASTING = 12  # readings in a row, which end a fault or make a new level believable


@dataclass
class RangeCheck(ValueCheck):
    kind = "range"
    order = 0

    invalid: int = 0  # readings in a row
    invalid_since: int = 0
    valid: int = 0  # since then

    def take(self, sensor: Inspection, time: int, value: float) -> int:
        seen = sensor.seen
        if not seen.has_seen(value) and (cause := self.why_impossible(sensor.settings, seen, sensor.role, time, value)):
            if not self.invalid:
                self.invalid_since = time
            self.invalid, self.valid = self.invalid + 1, 0
            sensor.found += self._begin(SensorFault(time, self.kind, self.invalid_since, f"reads {value:g}, {cause}"))
            return INVALID
        if self.failed:
            self.invalid, self.valid = 0, self.valid + 1
            if self.valid >= _LASTING:
                sensor.found += self._end(self.kind, time)
        return GOOD

    def why_impossible(self, settings: SignalSettings, seen: Habits, role: Role, time: int, value: float) -> str | None:
        """Why a value beyond all seen so far can be no measurement; None if it may be one."""
        if abs(value) > LARGEST_VALUE:
            return "which is no measurement"
        if settings.range:
            low, high = settings.range
            is_inside = any(low <= value + turns * (settings.wraps or 0) <= high for turns in (-1, 0, 1))
            return None if is_inside else f"outside its range of {low:g} to {high:g}"
        far = seen.value is None or max(value - seen.high, seen.low - value) > _FAR * seen.width
        if value in LOGGER_CODES and far:
            return "a logger's code for no value"
        leap = math.inf if seen.value is None else abs(value - seen.value)
        if role != "response" and value in _THERMOMETER_CODES and leap > max(_THERMOMETER_LEAP, 2 * seen.jump):
            return "the code of a failed thermometer. If that is real, set its range"
        return self._why_no_driver(seen, far, leap, time, value) if role == "driver" else None

    def _why_no_driver(self, seen: Habits, far: bool, leap: float, time: int, value: float) -> str | None:
        has_lasted = self.invalid >= _LASTING
        if _WRAPPED[0] < value < _WRAPPED[1] and far and not (seen.value is None and has_lasted):
            return "as a thermometer does that reports frost as an unsigned number"
        if seen.low == 0 < value:  # rain and traffic have no usual size
            return None
        # A short history says little of what is possible, so there a new level is believed once it lasts.
        if seen.jump and far and leap > _WILD * seen.jump and (seen.is_seasoned(time) or not has_lasted):
            return f"far beyond the {seen.low:g} to {seen.high:g} seen so far. If that is real, set its range"
        return None
