"""Readings that share one linearisation, one prediction and one compatibility test."""

from dataclasses import dataclass, field
from statistics import median_high

import numpy as np

from monitor.arrays import Floats
from monitor.channel.compatibility import Compatibility, bounds
from monitor.events import BatchTest
from monitor.learning.kalman import Estimate, Observations
from monitor.model.model import Inputs, Layout

USUAL_SIZE = 50  # readings
_SMALLEST, _MOST_DAYS = 5, 30.0  # sparse readings make smaller batches
_SOONEST = 3  # readings
_OVERDUE = 2.5  # a batch ends early once it has taken this many times its usual time


def batch_size(asked: int | None, step: float, within: float) -> int:
    """It should end `within` that many days."""
    usual = asked or int(np.clip(_MOST_DAYS / step, _SMALLEST, USUAL_SIZE))
    return round(min(max(within / step, _SOONEST), usual))


@dataclass
class Batch:
    start: Estimate
    size: int
    deadline: float
    roughness: list[float] = field(default_factory=list)  # at each reading, learned from or not
    learned: list[Inputs] = field(default_factory=list)
    innovations: list[float] = field(default_factory=list)  # of those learned from
    missed: int = 0  # readings outside the band

    @staticmethod
    def open(start: Estimate, day: float, size: int, step: float) -> "Batch":
        return Batch(start, size, day + _OVERDUE * size * step)

    @property
    def count(self) -> int:
        return len(self.roughness)

    def predict(self, layout: Layout, opened: float, observed: Observations) -> tuple[Floats, Floats, Floats]:
        """The healthy structure's part of each reading, the fault's part, and what doubt adds to the first's variance.

        The first's error is tied to the slow noise, since both explained the same readings, and such ties count twice.
        """
        start, design = self.start, observed.design
        ties = start.covariance[:, layout.healthy].copy()
        ties[layout.noise] *= 2 * np.exp((start.day - opened) * start.rates)[:, None]
        ties[layout.fault] = 0
        healthy = design[:, layout.healthy]
        doubt = np.vecdot(design.dot(ties), healthy)
        return healthy.dot(start.mean[layout.healthy]), design[:, layout.fault].dot(start.mean[layout.fault]), doubt

    def add_learned(self, inputs: Inputs, innovations: Floats) -> None:
        self.learned.append(inputs)
        self.innovations += innovations.tolist()

    def add_judged(self, roughness: list[float], missed: int) -> None:
        self.roughness += roughness
        self.missed += missed

    def compact(self) -> None:
        """Views would keep alive the far longer arrays that they came from."""
        self.learned = [Inputs.join(self.learned).copy()] if self.learned else []

    def report(self, channel: str, time: int, test: Compatibility, rejected: int = 0) -> list[BatchTest]:
        if not (dof := test.dof):
            return []
        outliers, rough = max(self.count - dof, 0) + rejected, median_high(self.roughness)
        return [BatchTest(channel, time, test.statistic, dof, *bounds(dof), test.verdict, outliers, rough)]
