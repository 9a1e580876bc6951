"""What a channel can say of itself: how it stands, and what its baseline taught, in the user's units."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from monitor.alarms.wording import amount, figure, known_rate
from monitor.channel import Channel
from monitor.detection.sensitivity import Detectable, smallest_drift, smallest_step
from monitor.events import FLAG_NAMES, LEVELS, Alarm, Flag, Level
from monitor.learning.baseline import Shift
from monitor.learning.significance import Significance
from monitor.model.features import LAGS, PER_DRIVER
from monitor.times import DAY, spoken, spoken_duration
from monitor.watch import Watch


@dataclass(frozen=True)
class Status:
    """A channel is `blind` when it has a model but cannot use it: its sensor or a driver has failed."""

    channel: str
    unit: str
    state: Literal["alarm", "blind", "learning", "healthy"]
    level: Level | None
    last_reading: int | None
    flag: str
    learn_until: int | None
    departure: float | None  # as tracked; 0 while none is found
    accepted: float
    alarms: list[Alarm]


def status_of(channel: Channel) -> Status:
    alarms, armed = list(channel.board.standing.values()), channel.armed
    now = armed.watch.departure if armed else None
    if armed and now and armed.watch.fault:
        current = {episode.alarm for episode in armed.movement.episodes}
        alarms = [
            replace(a, size=now.size, rate=known_rate(armed.movement.now)) if a.id in current else a for a in alarms
        ]
    moving = any(alarm.category == "movement" for alarm in alarms)
    blind = "silent" in channel.sensor.faults or channel.flag in (Flag.NO_DRIVER, Flag.SENSOR)
    return Status(
        channel.settings.name,
        channel.settings.unit,
        "alarm" if moving else "learning" if not armed else "blind" if blind else "healthy",
        max((alarm.level for alarm in alarms), key=LEVELS.index, default=None),
        channel.sensor.pace.last,
        str(FLAG_NAMES[channel.flag]),
        None if armed else channel.learn_until,
        now.size if now else None,
        channel.accepted,
        alarms,
    )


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

    def notes(self, unit: str) -> list[str]:
        """What the user must know was taken as normal."""
        notes = []
        if self.trend:
            notes.append(
                f"The baseline moves steadily by {amount(*self.trend, f'{unit} a year')}. That is taken as normal."
            )
        for shift in self.shifts:
            cause = "as declared" if shift.declared else "which nobody declared"
            notes.append(
                f"The baseline holds a step of {amount(shift.size, shift.error, unit)} at {spoken(shift.time)}, "
                f"{cause}. The level after it is taken as normal."
            )
        return notes

    def sensitivity(self, unit: str) -> str:
        step, drift = self.smallest_step, self.smallest_drift
        return (
            f"Detects a step of {figure(step.size)} {unit} within {spoken_duration(step.within_days * DAY)}, and a "
            f"drift of {figure(drift.size)} {unit} a year within {spoken_duration(drift.within_days * DAY)}."
        )


def learned_by(watch: Watch) -> Learned:
    fitted, model, tolerance = watch.fitted, watch.fitted.model, watch.fitted.tolerance(watch.settings)
    deviations = np.sqrt(model.noise.variances) * model.response_spread
    return Learned(
        fitted.first,
        fitted.last,
        fitted.readings,
        fitted.outliers,
        model.step,
        model.network.hidden,
        model.network.size,
        sorted({float(LAGS[column % PER_DRIVER - 1]) for column in model.columns if column % PER_DRIVER}),
        float(np.sqrt(model.noise.white)) * model.response_spread,
        dict(zip(model.noise.spans.tolist(), deviations.tolist(), strict=True)),
        fitted.error,
        fitted.trend,
        fitted.shifts,
        _effects(watch),
        fitted.tests,
        smallest_step(fitted, watch.thresholds, tolerance),
        smallest_drift(fitted, watch.thresholds, tolerance),
    )


def _effects(watch: Watch) -> list[Effect]:
    fitted, model = watch.fitted, watch.fitted.model
    slopes = np.zeros(len(watch.settings.drivers) * PER_DRIVER)
    standard = model.network.slopes(fitted.start.mean[model.layout.weights], fitted.sample_z).mean(axis=0)
    slopes[model.columns] = standard * model.response_spread / model.feature_spreads
    days, effects = np.append(0, np.geomspace(LAGS[0] / 10, 10 * LAGS[-1], 300)), []
    for driver, own in zip(watch.settings.drivers, slopes.reshape(-1, PER_DRIVER), strict=True):
        response = own[0] - np.expm1(-days[:, None] / LAGS) @ own[1:]
        peak = float(response[np.abs(response).argmax()])
        lag = float(days[np.argmax(response * peak >= -np.expm1(-1) * peak**2)])
        effects.append(Effect(driver, float(own[0]), peak, float(own.sum()), lag))
    return effects
