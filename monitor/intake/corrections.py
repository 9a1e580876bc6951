"""People's corrections of one signal's readings. Where two cover a reading, the later one holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.readings import Series
from monitor.settings import Action


@dataclass(frozen=True)
class Corrections:
    actions: Sequence[Action] = ()

    def excluded(self, times: Ints) -> Mask:
        is_out = np.zeros(len(times), bool)
        for action in self.actions:
            is_out[(action.first <= times) & (times <= action.last)] = action.kind == "exclude"
        return is_out

    def replaced(self, readings: Series) -> Series:
        values = readings.values.copy()
        for action in self.actions:
            inside = (action.first <= readings.times) & (readings.times <= action.last)
            values[inside] = readings.values[inside] if action.value is None else action.value
        return Series(readings.times, values)

    def originals(self, readings: Series) -> dict[int, float]:
        """By their times, the values that are to be replaced."""
        times = [action.first for action in self.actions if action.kind == "replace"]
        return dict(readings[np.isin(readings.times, times)].pairs())


NO_CORRECTIONS = Corrections()
