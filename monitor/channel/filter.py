"""The Kalman filter's estimate with the departure tests that ride on it. Whatever changes one changes the other."""

from dataclasses import dataclass

import numpy as np

from monitor.channel.hypotheses import FaultEstimate, Hypotheses, Scan
from monitor.channel.thresholds import Thresholds
from monitor.learning.kalman import LONGEST_RUN, Estimate, Observations, Update

_LONG_GAP = LONGEST_RUN / 4  # time constants of the fastest noise


@dataclass
class Filter:
    estimate: Estimate
    hypotheses: Hypotheses

    @staticmethod
    def at(estimate: Estimate) -> "Filter":
        """From a state that has explained the evidence so far."""
        return Filter(estimate, Hypotheses.none(len(estimate.mean)))

    def update(self, observed: Observations) -> Update:
        """Over a long gap the state is first carried to the readings, so that no exponential overflows."""
        if self.estimate.time_constants(observed.days[-1] - self.estimate.day) > _LONG_GAP:
            day = float(observed.days[0])
            self.hypotheses.decay(self.estimate.transition(day))
            self.estimate = self.estimate.at(day)
        try:
            return Update(self.estimate, observed)
        except np.linalg.LinAlgError:
            self.estimate = self.estimate.mended()
            return Update(self.estimate, observed)

    def learn(
        self, update: Update, count: int, thresholds: Thresholds, level_state: int, until_pruning: int
    ) -> tuple[int, FaultEstimate | None]:
        """Take in the first `count` readings, or fewer if a fault is found. Returns how many, and that fault.

        The hypotheses are pruned if that is as many as `until_pruning`, since it is cheapest here.
        """
        scan = Scan(self.hypotheses, update, count, thresholds)
        self.estimate, gain = update.after(scan.count)
        self.hypotheses, fault = scan.after(gain, level_state, prune=scan.count == until_pruning)
        return scan.count, fault
