"""What a review of the departure needs of the rest of the channel."""

from dataclasses import dataclass

from monitor.arrays import Floats
from monitor.detection.rule import Rule
from monitor.learning.fitted import HealthyModel
from monitor.model.model import Model

_READINGS, _DAYS, _FEWEST_READINGS = 30, 30.0, 3


@dataclass(frozen=True)
class Context:
    healthy: HealthyModel
    rule: Rule
    covariance: Floats  # of the weights
    time: int  # of the latest reading

    @property
    def model(self) -> Model:
        return self.healthy.model

    @property
    def day(self) -> float:
        return self.model.day(self.time)

    @property
    def short_while(self) -> float:
        """In days: changes that are no further apart are one."""
        return min(_READINGS * self.model.step, max(_DAYS, _FEWEST_READINGS * self.model.step))
