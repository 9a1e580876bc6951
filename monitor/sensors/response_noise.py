"""A response that has grown noisy. It may really move at any pace, so it is judged on what its model leaves."""

from dataclasses import dataclass

from monitor.events import BatchTest
from monitor.figures import figure
from monitor.sensors.verdicts import SensorFault

_NOISY = 3.0  # times the baseline's scatter
_BATCHES = 2  # in a row, which begin or end the fault


@dataclass
class ResponseNoiseCheck:
    rough: int = 0  # batches in a row
    smooth: int = 0

    def take(self, test: BatchTest, interval: int, is_moving: bool) -> list[SensorFault]:
        """The fault that a batch begins or ends. A slope that slides in jerks looks the same, so neither is blamed."""
        self.rough = self.rough + 1 if test.roughness > _NOISY else 0
        self.smooth = self.smooth + 1 if test.roughness == 1 else 0
        if self.rough == _BATCHES:
            cause = "has grown noisy, or the movement is jerky" if is_moving else "has grown noisy"
            text = f"{cause}: its scatter is {figure(test.roughness)} times the baseline's"
            return [SensorFault(test.time, "noise", test.time - _BATCHES * test.dof * interval, text)]
        return [SensorFault(test.time, "noise")] if self.smooth == _BATCHES else []
