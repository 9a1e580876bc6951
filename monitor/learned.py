"""What a channel's baseline taught, in the user's units."""

from dataclasses import dataclass

import numpy as np

from monitor.channel import sensitivity
from monitor.channel.detector import Detector
from monitor.channel.sensitivity import Detectable
from monitor.figures import amount, figure
from monitor.learning.fitted import HealthyModel
from monitor.learning.past import Shift
from monitor.learning.significance import Significance
from monitor.times import ALL_SEASONS, DAY, spoken, spoken_duration

_AS_GIVEN = 2**0.5  # beyond this, its own error has the larger share in a tolerance
_DAYS_AFTER = np.append(0, np.geomspace(1 / 480, 600, 300))  # a driver's rise, at which the response is worked out


@dataclass(frozen=True)
class Effect:
    """The response to a lasting rise of one unit in a driver, at the baseline's average conditions.

    It is 0 for a driver that has no significant effect.
    """

    driver: str
    at_once: float
    peak: float
    lasting: float
    lag_days: float  # until 63% of the peak


@dataclass(frozen=True)
class Learned:
    """`error` is the root mean square in the healthy past; `trend` is a year, with its standard error."""

    first: int
    last: int
    readings: int
    outliers: int
    step_days: float
    hidden_units: int
    weights: int
    lags_days: list[float]
    white_noise: float
    coloured_noise: dict[float, float]  # the standard deviation at each time constant, in days
    error: float
    trend: tuple[float, float] | None
    shifts: list[Shift]
    effects: list[Effect]
    tests: list[Significance]
    smallest_step: Detectable
    smallest_drift: Detectable
    tolerance: float
    tolerance_is_derived: bool
    unseen_error: float  # what is expected on readings to come: the band's sigma in usual conditions
    fitted_until: int
    harmonics: int  # of the season
    creep: tuple[float, float] | None  # its rate a year at the first reading, and at the last fitted
    constant: list[str]  # the drivers that were so in the baseline

    def notes(self, unit: str) -> list[str]:
        """What the user must know was taken as normal."""
        notes = []
        if self.trend and abs(self.trend[0]) > self.trend[1]:
            notes.append(
                f"The baseline moves steadily by {amount(*self.trend, f'{unit} a year')}. That is taken as normal."
            )
        if self.creep:
            first, last = (figure(rate, "+") for rate in self.creep)
            notes.append(f"It creeps, and slows from {first} to {last} {unit} a year. That is taken as normal.")
        if self.fitted_until - self.first < ALL_SEASONS * DAY:
            unseen = "drivers' range" if self.effects else "seasons"
            notes.append(
                f"The model has seen {spoken_duration(self.fitted_until - self.first)}, and so only part of the "
                f"{unseen}. Until it has seen a year, slow movement is shown whole, but must be larger to call."
            )
        for name in self.constant:
            notes.append(f"{name} was constant in the baseline, so it explains no movement until a relearn.")
        for shift in self.shifts:
            cause = "from a change of sensor" if shift.declared else "with no change of sensor declared"
            notes.append(
                f"The baseline holds a step of {amount(shift.size, shift.error, unit)} at {spoken(shift.time)}, "
                f"{cause}. The level after it is taken as normal."
            )
        return notes

    def sensitivity(self, unit: str) -> str:
        source = ", from its own error" if self.tolerance_is_derived else ""
        step, drift = self.smallest_step, self.smallest_drift
        return (
            f"Detects a step of {figure(step.size)} {unit} within {spoken_duration(step.within_days * DAY)}, and a "
            f"drift of {figure(drift.size)} {unit} a year within {spoken_duration(drift.within_days * DAY)}. "
            f"Its tolerance for movement that comes slowly is {figure(self.tolerance)} {unit}{source}."
        )


def learned_from(detector: Detector) -> Learned:
    healthy = detector.healthy
    settings = detector.settings
    tolerance = sensitivity.tolerance(detector)
    model, baseline, noise, expected = healthy.model, healthy.baseline, healthy.noise, healthy.expected
    creep = expected.velocity(0), expected.velocity(model.day(healthy.fitted_until))
    acting = {test.index for test in healthy.tests if test.subject == "driver" and not test.pruned}
    return Learned(
        baseline.first,
        baseline.last,
        baseline.readings,
        baseline.outliers,
        model.step,
        model.network.hidden,
        model.network.size,
        sorted({feature.lag for feature in model.features if feature.lag}),
        noise.white**0.5,
        dict(zip(noise.spans.tolist(), np.sqrt(noise.variances).tolist(), strict=True)),
        healthy.error,
        expected.trend,
        baseline.shifts,
        [_effect(healthy, driver, index in acting) for index, driver in enumerate(settings.drivers)],
        healthy.tests,
        sensitivity.smallest_step(detector),
        sensitivity.smallest_drift(detector),
        tolerance,
        tolerance > _AS_GIVEN * (settings.tolerance or 0),
        healthy.null.band,
        healthy.fitted_until,
        model.calendar.terms.get("season", 0) // 2,
        creep if expected.age and expected.rate else None,
        [name for name in settings.drivers if all(feature.driver != name for feature in model.features)],
    )


def _effect(healthy: HealthyModel, driver: str, is_significant: bool) -> Effect:
    pairs = zip(healthy.model.features, healthy.slopes.tolist(), strict=True)
    response = np.zeros(len(_DAYS_AFTER))
    by_lag = {feature.lag: slope for feature, slope in pairs if feature.driver == driver}
    if not is_significant:
        return Effect(driver, 0.0, 0.0, 0.0, 0.0)
    for lag, slope in by_lag.items():
        response += -np.expm1(-_DAYS_AFTER / lag) * slope if lag else slope
    peak = float(response[np.abs(response).argmax()])
    lag_days = float(_DAYS_AFTER[np.argmax(response * peak >= -np.expm1(-1) * peak**2)])
    return Effect(driver, by_lag[0], peak, sum(by_lag.values()), lag_days)
