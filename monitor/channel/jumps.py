"""One or two wild readings are outliers. A run of them is a jump or, if modest, evidence like any other."""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.model.model import Inputs

GATE = 4.0  # an innovation beyond this is wild, and is not learned from
_GATES = np.array([GATE, 3.5, 2.0])  # by how often the value came just before: the sensor may have frozen
CLOSED = -1.0  # the gate of a reading that is never learned from
_DENSE = 1.5 / 24  # days between readings, up to which one more wild reading is waited for
_SIZED_ON = 3  # readings, of which one may be a spike
_STEADY_BENDS, _STEADY_SHARE = 1.2, 1 / 8  # a jump's readings differ by no more than noise, or than this share of it


def gates(repeats: Ints, frozen: Mask, is_coarse: bool) -> Floats:
    """`repeats` counts how often each value came just before; `frozen` marks those that did so improbably."""
    return np.where(frozen, CLOSED, _GATES[np.minimum(repeats, 0 if is_coarse else len(_GATES) - 1)])


def run_length(step: float) -> int:
    """Wild readings in a row that are no longer outliers."""
    return 4 if step <= _DENSE else 3


@dataclass
class WildRun:
    """Wild readings in a row, all on one side."""

    readings: list[Inputs] = field(default_factory=list)
    residuals: list[float] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.readings)

    def then(self, reading: Inputs, residual: float, is_repeat: bool) -> "WildRun":
        """A repeated value may carry a run on, but begins none."""
        if self.readings and residual * self.residuals[0] >= 0:
            return WildRun([*self.readings, reading], [*self.residuals, residual])
        return WildRun() if is_repeat else WildRun([reading], [residual])

    @property
    def onset(self) -> float:
        return float(self.readings[0].days[0])

    @property
    def height(self) -> float:
        return float(np.median(np.abs(self.residuals)))

    @property
    def latest_size(self) -> float:
        return float(np.median(self.residuals[-_SIZED_ON:]))

    @property
    def is_steady(self) -> bool:
        """A new level holds still. A burst of garbage, or a passing surge, does not."""
        wobble = np.median(np.abs(np.diff(self.residuals)))
        return bool(wobble < max(_STEADY_BENDS * self.readings[-1].bend[0], _STEADY_SHARE * self.height))
