"""What a sensor reports, turned into what it measures: an angle that wraps, or a running total."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.sensors.codes import LOGGER_CODES
from monitor.settings import SignalSettings

_BACK = 1.25  # times a total before it fell, up to which it has come back to that


@dataclass
class Conversion:
    reported: float | None = None  # the latest value, as it came
    bearing: float | None = None  # an angle is taken within half a turn of this
    total: float | None = None  # the latest that was sound
    before_reset: float | None = None  # the total before that, if it fell

    def take(self, settings: SignalSettings, values: Floats, excluded: Mask, level: float | None) -> Floats:
        """`level` is the sensor's latest sound value. What is no measurement is left as it is, for the checks."""
        self.reported = float(values[-1])
        if settings.cumulative:
            rows = zip(values.tolist(), excluded.tolist(), strict=True)
            return np.array([value if is_out else self._increment(value) for value, is_out in rows])
        if settings.wraps and self.bearing is None:
            angles = values[~excluded & _are_angles(values, settings.wraps)]
            self.bearing = level if level is not None or not len(angles) else float(angles[0])
        return self.unwrapped(settings, values)

    def unwrapped(self, settings: SignalSettings, values: Floats) -> Floats:
        if not (turn := settings.wraps) or self.bearing is None:
            return values
        return values - turn * np.round((values - self.bearing) / turn) * _are_angles(values, turn)

    def _increment(self, value: float) -> float:
        """A gauge that has fallen by half counts from nothing. One that is back at once had only dropped out."""
        if (value in LOGGER_CODES and value > 2 * (self.total or 0)) or value < 0:
            return value
        last, earlier, self.total = self.total, self.before_reset, value
        if last is None or value == last:
            return 0.0
        self.before_reset = last if value < last else None
        if value < last:
            return value if value < last / 2 else 0.0
        return value - (earlier if earlier is not None and earlier <= value <= _BACK * earlier else last)


def _are_angles(values: Floats, turn: float) -> Mask:
    return np.abs(values) <= 2 * turn
