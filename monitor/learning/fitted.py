"""What a fit returns, and what a refit must know."""

from dataclasses import dataclass, field

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints
from monitor.detection.conditions import Conditions
from monitor.detection.null import Null
from monitor.detection.rule import Rule
from monitor.learning.contrasts import OctaveNoise
from monitor.learning.kalman import Estimate
from monitor.learning.past import DeparturePeriod, Shift
from monitor.learning.significance import Significance, sure_sizes
from monitor.model.features import Feature
from monitor.model.model import Model
from monitor.model.parts import Parts
from monitor.motion.expected import Expected
from monitor.motion.noise import Noise
from monitor.motion.pyramid import Pyramid
from monitor.settings import ChannelSettings


class BaselineError(ValueError):
    """The history cannot define a model. The message names the cause."""


@dataclass(frozen=True)
class Baseline:
    """As it was when it ended, however much has been learned since."""

    first: int
    last: int
    readings: int
    outliers: int
    shifts: list[Shift]

    @property
    def stepped(self) -> float:
        """By the structure, and not by its sensor."""
        return sum(shift.size for shift in self.shifts if not shift.declared)


@dataclass(frozen=True)
class HealthyModel:
    """What a healthy structure does, in the response's unit. It stays as it is between two fits."""

    baseline: Baseline
    fitted_until: int
    model: Model
    weights: Floats  # as fitted, without the regaugings'. A changed response is measured against these
    middle: float  # the mean of what it reads, less the trend
    centre: Floats  # the design's mean row in the healthy past, about which the weights act
    expected: Expected
    conditions: Conditions
    null: Null
    noise: Noise
    contrast_noise: OctaveNoise
    slopes: Floats  # (inputs,): the response to each, on average
    exposure: Floats  # (inputs, inputs): the covariance of their contributions
    driver_intervals: Ints  # in the baseline
    latest_intervals: Ints
    slow_error: float | None  # of the latest readings, if they came more slowly than the baseline's drivers
    driver_leaps: Floats  # each one's largest change between readings; 0 where that is not known
    reference: Floats  # each one's mean in the baseline, from which its part counts. Empty in an inherited model
    first_swing: float  # the reversible part at the first readings, about its mean
    least: float  # no smaller departure can be told: by a coarse sensor, or within a group
    error: float  # root mean square, in the healthy past
    tests: list[Significance]
    plain: Floats  # intercept and slopes of a least-squares line on the baseline, for comparison
    is_inherited: bool = False  # from an earlier release's model, which it follows only roughly

    def rule(self, settings: ChannelSettings) -> Rule:
        """The rule that detects departures from this model.

        Where a contract names triggers, what is both under half of them and within the noise calls nobody.
        """
        under_triggers = min(settings.limits.least_trigger / 2, tuning.SIGNIFICANT * self.null.band)
        least = max(settings.tolerance or 0.0, self.least, under_triggers)
        return Rule(self.null, self.model.step, settings.false_alarms_per_year, least, self.conditions.spread)

    def parts(self, drivers: tuple[str, ...]) -> Parts:
        return Parts.of_model(self.model, drivers, self.reference, self.slopes)

    def unseen(self, days: Floats, beyond: Floats, zeroes: list[Shift]) -> Floats:
        """The error that time, new weather and new zeroes may add. `beyond` is `Conditions.beyond`."""
        novelty = tuning.NOVELTY * self.conditions.spread * beyond / (beyond + tuning.NOVEL)
        of_zeroes = sum(zero.error**2 * (days >= self.model.day(zero.time)) for zero in zeroes)
        return np.sqrt(novelty**2 + of_zeroes + self.expected.doubt(days) ** 2 + self.expected.unseen(days) ** 2)

    def between_readings(self, drivers: tuple[str, ...], wait: int) -> Floats:
        """For each feature, how far its driver may stray between readings so far apart, in its standard deviations."""
        leaps = self.driver_leaps[[drivers.index(feature.driver) for feature in self.model.features]]
        leaps = leaps * max(wait / self.model.interval, 1) ** 0.5
        return np.where(leaps > 0, np.minimum(leaps / 2 / self.model.driver_spreads, 1), 1)

    def outage_error(self, missing: Floats) -> Floats:
        """The standard deviation of what those shares of the features add to the response."""
        error: Floats = np.sqrt(np.abs(np.vecdot(missing @ self.exposure, missing)))
        return error


@dataclass(frozen=True)
class Fitted:
    """With `estimate`, and after the `zeroes`, a healthy structure reads the model's output plus `level`."""

    healthy: HealthyModel
    estimate: Estimate
    level: float
    zeroes: list[Shift] = field(default_factory=list)  # since the baseline
    stretches: list[DeparturePeriod] = field(default_factory=list)
    pyramid: Pyramid | None = None  # of the record; a refit is told of none

    @property
    def significant_features(self) -> list[Feature]:
        """Those whose weight on the linear path is plainly not zero."""
        model = self.healthy.model
        linear = slice(1, model.network.linear_size)
        sure = sure_sizes(self.estimate.mean[linear], self.estimate.covariance.diagonal()[linear])
        return [model.features[index] for index in np.flatnonzero(sure)]

    def normal(self, days: Floats, features: Floats) -> Floats:
        """What it would read with the baseline's last zero, and with no movement accepted."""
        model = self.healthy.model
        output = model.predict(self.estimate.mean, days, model.standardised(days, features))
        return output + self.level + self.healthy.expected.moved(days)
