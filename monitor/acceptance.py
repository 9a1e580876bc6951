"""What only a person may do to a channel: accept its movement, or give its new sensor a zero."""

from dataclasses import dataclass, field

import numpy as np

from monitor.detection import fault as faults
from monitor.detection.findings import Finding
from monitor.learning.learners import observations
from monitor.model.model import LEVEL, Inputs
from monitor.settings import Action
from monitor.times import DAY, from_datetime
from monitor.watch import Watch

ZERO_READINGS = 3
_SOON = 7 * DAY  # a jump this soon after the stated time, or within three readings, is the new sensor's


def accept_movement(watch: Watch) -> float:
    """Make the tracked departure the new normal, and return its size."""
    model, forgiven = watch.fitted.model, watch.departure.level
    if watch.fault:
        watch.restart(faults.accepted(model, watch.estimate))
        watch.fault = None
    return forgiven


@dataclass
class Rezero:
    """A new sensor's zero is whatever keeps the departure as it was before the sensor was changed."""

    action: Action
    offsets: list[float] = field(default_factory=list)
    seen: int = 0

    @property
    def time(self) -> int:
        return from_datetime(self.action.time)

    def excused(self, count: int) -> int:
        """How many of `count` further readings escape the limits on the value: only the first few, zero or no zero."""
        self.seen += count
        return max(ZERO_READINGS - (self.seen - count), 0)

    def measure(self, watch: Watch, inputs: Inputs) -> None:
        layout, mean = watch.fitted.model.layout, watch.estimate.at(float(inputs.days[0])).mean
        observed = observations(watch.fitted.model, mean[layout.weights], inputs)
        self.offsets += (observed.targets - observed.design @ mean).tolist()
        watch.time = int(inputs.times[-1])

    def apply(self, watch: Watch, jumps: list[Finding]) -> tuple[float, Finding | None]:
        """Returns the offset, and the jump already seen that it takes for the change of sensor, if any."""
        model = watch.fitted.model
        layout, offset, noise = model.layout, float(np.median(self.offsets)), model.noise.deviation
        # A jump before the stated time is never forgiven: a sensor is often changed because it showed real damage.
        until = self.time + max(_SOON, round(ZERO_READINGS * model.step * DAY))
        jump = next((jump for jump in jumps if self.time <= jump.onset <= until), None)
        taken, level = 0.0, layout.unit(layout.accepted, LEVEL)
        if jump and not jump.before.amplitude:
            taken = accept_movement(watch)
        elif jump:
            taken = watch.departure.level - jump.before.level
            direction = level - layout.unit(layout.fault, LEVEL)
            watch.estimate = watch.estimate.moved(direction, taken / model.response_spread, 0)
        watch.restart(watch.estimate.moved(level, offset, noise**2))
        return taken + offset * model.response_spread, jump
