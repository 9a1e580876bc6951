"""What a batch has to teach: the contrasts of the departure that its readings have completed."""

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, running_sums
from monitor.channel.batch import Batch
from monitor.learning.contrasts import Contrasts
from monitor.learning.fitted import HealthyModel
from monitor.learning.kalman import Observations
from monitor.learning.learners import TrainingBatch, gain_evidence
from monitor.motion.pyramid import DAY, DEPARTURE, DESIGN, DOUBT, GAIN_SUM, GAIN_WEIGHT, ROUGHNESS, SWING, Pyramid


class BatchContrasts:
    """Those contrasts, of every column of the pyramid."""

    def __init__(self, healthy: HealthyModel, pyramid: Pyramid, batch: Batch) -> None:
        self._pyramid, self._batch = pyramid, batch
        contrasts = Contrasts.completed(pyramid.numbers, pyramid.rows[:, DAY], batch.after)
        self._contrasts = contrasts = contrasts[healthy.contrast_noise.teaches(contrasts)]
        totals = pyramid.rows * pyramid.counts[:, None]
        self._table = contrasts.of(totals)
        lengths = 2.0**contrasts.octaves
        over_each = np.diff(running_sums(totals[:, [DOUBT, ROUGHNESS]])[contrasts.edges[:, ::3]], axis=1)[:, 0]
        doubts, roughness = over_each.T / lengths  # summed over a contrast's three means
        self._usual = healthy.contrast_noise.of(contrasts) + roughness / lengths
        self._doubted = (tuning.STALE_DRIVER * doubts) ** 2

    def __len__(self) -> int:
        return len(self._contrasts)

    def note_gain(self, learned: Floats, known: float, steps: tuple[float, ...]) -> None:
        """Add what they say of a changed response to the pyramid.

        `learned` is how the weights have changed since the fit, and `known` any change of response that has called.
        Those across the days of `steps` say nothing: in changing weather they would pass for a response.
        """
        unlearned = self._table[:, DEPARTURE] + self._table[:, DESIGN] @ learned
        variances = self._usual + self._doubted / 2.0**self._contrasts.octaves
        evidence = gain_evidence(unlearned, self._table[:, SWING], variances, known)
        first, last = self._contrasts.edges[:, 0], self._contrasts.edges[:, -1] - 1
        for day in steps:
            evidence[(self._pyramid.spans[first, 0] < day) & (day <= self._pyramid.spans[last, 1])] = 0
        np.add.at(self._pyramid.rows[:, GAIN_SUM : GAIN_WEIGHT + 1], last, evidence)

    def material(self, weights: Floats, noise_factor: float, waiting: int) -> TrainingBatch:
        """The batch's last `waiting` readings are not yet in the pyramid."""
        design, batch = self._table[:, DESIGN], self._batch
        targets = self._table[:, DEPARTURE] + design @ weights
        observed = Observations(design, targets, noise_factor * self._usual + self._doubted)
        in_the_batch = min(self._pyramid.readings - batch.after, max(len(batch) - waiting, 0))
        return TrainingBatch(
            observed, self._contrasts, len(self._pyramid), batch.days[:in_the_batch], batch.z[:in_the_batch]
        )
