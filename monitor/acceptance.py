"""What only a person may do to a channel: accept its movement, or give its new sensor a zero."""

from dataclasses import dataclass, field

import numpy as np

from monitor.detection import fault as faults
from monitor.learning.learners import observations
from monitor.model.model import LEVEL, Inputs
from monitor.settings import Action
from monitor.times import DAY, from_datetime
from monitor.watch import Finding, Watch

ZERO_READINGS = 3
_LOOK_BACK = 7 * DAY  # a rezero covers a jump this long before it, or three readings if they take longer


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

    def measure(self, watch: Watch, inputs: Inputs) -> None:
        layout, mean = watch.fitted.model.layout, watch.estimate.at(float(inputs.days[0])).mean
        observed = observations(watch.fitted.model, mean[layout.weights], inputs)
        self.offsets += (observed.targets - observed.design @ mean).tolist()
        watch.time = int(inputs.times[-1])

    def apply(self, watch: Watch, jumps: list[Finding]) -> tuple[float, Finding | None]:
        """Returns the offset, and the jump already seen that it takes for the change of sensor, if any."""
        model, time = watch.fitted.model, from_datetime(self.action.time)
        layout, offset, noise = model.layout, float(np.median(self.offsets)), model.noise.deviation
        # A jump after the stated time is the new sensor's. One shortly before is, if the zero has not moved since.
        since = time - max(_LOOK_BACK, round(ZERO_READINGS * model.step * DAY))
        later = [jump for jump in jumps if jump.onset >= time]
        earlier = [jump for jump in jumps if since <= jump.onset < time and abs(offset) < 4 * noise]
        jump, taken, level = next(iter(later or earlier[-1:]), None), 0.0, layout.unit(layout.accepted, LEVEL)
        if jump and not jump.before.amplitude:
            taken = accept_movement(watch)
        elif jump:
            taken = watch.departure.level - jump.before.level
            direction = level - layout.unit(layout.fault, LEVEL)
            watch.estimate = watch.estimate.moved(direction, taken / model.response_spread, 0)
        watch.restart(watch.estimate.moved(level, offset, noise**2))
        return taken + offset * model.response_spread, jump
