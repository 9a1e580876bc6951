"""What a channel's baseline taught, in the user's units."""

from dataclasses import dataclass

import numpy as np

from monitor.alarms.figures import amount, figure
from monitor.channel.sensitivity import Detectable, smallest_drift, smallest_step
from monitor.channel.thresholds import thresholds_for
from monitor.learning.fitted import Fitted, Shift
from monitor.learning.least_call import LeastCall
from monitor.learning.significance import Significance
from monitor.settings import ChannelSettings
from monitor.times import ALL_SEASONS, DAY, spoken, spoken_duration

_DAYS_AFTER = np.append(0, np.geomspace(1 / 480, 600, 300))  # a driver's rise, at which the response is worked out


@dataclass(frozen=True)
class Effect:
    """The response to a lasting rise of one unit in a driver, at the baseline's average conditions."""

    driver: str
    at_once: float
    peak: float
    lasting: float
    lag_days: float  # until 63% of the peak


@dataclass(frozen=True)
class Learned:
    """`error` is the root mean square on the baseline itself; `trend` is a year, with its standard error."""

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
    unseen_error: float | None  # root mean square, in the rehearsal
    fitted_until: int
    harmonics: int  # of the season
    creep: tuple[float, float] | None  # its rate a year at the first reading, and at the last fitted

    def notes(self, unit: str) -> list[str]:
        """What the user must know was taken as normal."""
        notes = []
        if self.trend:
            notes.append(
                f"The baseline moves steadily by {amount(*self.trend, f'{unit} a year')}. That is taken as normal."
            )
        if self.creep:
            first, last = (figure(rate, "+") for rate in self.creep)
            notes.append(f"It creeps, and slows from {first} to {last} {unit} a year. That is taken as normal.")
        if self.fitted_until - self.first < ALL_SEASONS * DAY:
            notes.append(
                f"The model has seen {spoken_duration(self.fitted_until - self.first)}, and so only part of the "
                "drivers' range. Until it has seen a year, a slow drift can pass for the season."
            )
        for shift in self.shifts:
            when = f"over {spoken_duration(shift.days * DAY)} around" if shift.days else "at"
            cause = "as declared" if shift.declared else "which nobody declared"
            notes.append(
                f"The baseline holds a step of {amount(shift.size, shift.error, unit)} {when} {spoken(shift.time)}, "
                f"{cause}. The level after it is taken as normal."
            )
        return notes

    def sensitivity(self, unit: str) -> str:
        source = ", from its own error" if self.tolerance_is_derived else ""
        step, drift = self.smallest_step, self.smallest_drift
        return (
            f"Detects a step of {figure(step.size)} {unit} within {spoken_duration(step.within_days * DAY)}, and a "
            f"drift of {figure(drift.size)} {unit} a year within {spoken_duration(drift.within_days * DAY)}. "
            f"Its tolerance is {figure(self.tolerance)} {unit}{source}."
        )


def learned_from(fitted: Fitted, settings: ChannelSettings) -> Learned:
    model, least, thresholds = fitted.model, LeastCall.of(fitted, settings), thresholds_for(fitted, settings)
    deviations = np.sqrt(model.noise.variances) * model.response_spread

    def normal_rate(day: float) -> float:
        return float(model.normal_velocity(day) @ fitted.start.mean) * model.response_spread

    return Learned(
        fitted.first,
        fitted.last,
        fitted.readings,
        fitted.outliers,
        model.step,
        model.network.hidden,
        model.network.size,
        sorted({feature.lag for feature in model.features if feature.lag}),
        float(np.sqrt(model.noise.white)) * model.response_spread,
        dict(zip(model.noise.spans.tolist(), deviations.tolist(), strict=True)),
        fitted.error,
        fitted.trend,
        fitted.shifts,
        [_effect(fitted, driver) for driver in settings.drivers],
        fitted.tests,
        smallest_step(fitted, thresholds, least),
        smallest_drift(fitted, thresholds, least),
        least.tolerance,
        settings.tolerance is None,
        fitted.rehearsed.error if fitted.rehearsed else None,
        model.origin,
        model.calendar.harmonics,
        (normal_rate(model.day(fitted.first)), normal_rate(0)) if model.calendar.creep_spans else None,
    )


def _effect(fitted: Fitted, driver: str) -> Effect:
    model = fitted.model
    standard = model.network.slopes(fitted.start.mean[model.layout.weights], fitted.sample_z).mean(axis=0)
    slopes, response = standard * model.response_spread / model.feature_spreads, np.zeros(len(_DAYS_AFTER))
    own = {
        feature.lag: float(slope)
        for feature, slope in zip(model.features, slopes, strict=True)
        if feature.driver == driver
    }
    for lag, slope in own.items():
        response += -np.expm1(-_DAYS_AFTER / lag) * slope if lag else slope
    peak = float(response[np.abs(response).argmax()])
    lag_days = float(_DAYS_AFTER[np.argmax(response * peak >= -np.expm1(-1) * peak**2)])
    return Effect(driver, own[0], peak, sum(own.values()), lag_days)
