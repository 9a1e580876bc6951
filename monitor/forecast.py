"""What a channel will read under drivers to come. Asking changes nothing."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.channel.armed import Armed
from monitor.channel.channel import Channel
from monitor.events import Flag, Predictions
from monitor.intake.alignment import Aligned, Responses
from monitor.intake.drivers import Driver
from monitor.intake.sequencer import CLOCK_SLACK
from monitor.motion.departure import ahead
from monitor.readings import Series
from monitor.settings.limits import Limits
from monitor.times import YEAR, spoken

ForecastFlag = Literal["ok", "novel", "driver_in_doubt", "departed"]


@dataclass(frozen=True)
class Forecast:
    """predicted = reference + the sum of the `parts` + irreversible. The last holds any standing `departure`."""

    times: Ints
    predicted: Floats
    sigma: Floats
    flags: list[ForecastFlag]
    parts: dict[str, Floats]  # by driver
    season: Floats
    reference: Floats
    irreversible: Floats
    departure: Floats
    limits: Limits  # of the present stage


def forecast(
    channel: Channel, known: Mapping[str, Driver], times: Ints, given: Mapping[str, Series | float]
) -> Forecast:
    """`known` are the site's drivers, as far as they have been read."""
    settings, armed = channel.settings, channel.armed
    if not armed:
        raise ValueError(f'"{settings.name}" is still learning its baseline, so it has no model to ask')
    if unknown := given.keys() - set(settings.drivers):
        raise ValueError(f'"{min(unknown)}" is no driver of "{settings.name}"')
    if len(times) and times.min() < (latest := armed.detector.time) - CLOCK_SLACK:
        raise ValueError(f'"{settings.name}" has been read until {spoken(latest)}, and is predicted only from then on')
    aligned = _aligned(armed, [known[name] for name in settings.drivers], times, given)
    rows = Predictions.unjudged(settings.name, Series(times, np.zeros(len(times))), Flag.OK, len(settings.drivers) + 1)
    armed.predict(aligned, rows)
    departure, doubt = _departure(armed, times, rows.parts.sum(axis=1))
    reversible, predicted = rows.reversible - channel.carried, rows.predicted + departure
    flags = np.where(rows.flags == Flag.NOVEL, "novel", "departed" if armed.detector.tracker.event else "ok")
    return Forecast(
        times=times,
        predicted=predicted,
        sigma=np.hypot(rows.sigma, doubt),
        flags=np.where(aligned.driven | (flags == "novel"), flags, "driver_in_doubt").tolist(),
        parts=dict(zip(settings.drivers, rows.parts.T, strict=False)),
        season=rows.parts[:, -1],
        reference=reversible - rows.parts.sum(axis=1),
        irreversible=predicted - reversible,
        departure=departure,
        limits=settings.limits,
    )


def _aligned(armed: Armed, drivers: list[Driver], times: Ints, given: Mapping[str, Series | float]) -> Aligned:
    """The drivers' features at those times."""
    drivers = deepcopy(drivers)
    for driver in drivers:
        if isinstance(readings := given.get(driver.name), Series):
            driver.suppose(readings, int(np.median(np.diff(times))) if len(times) > 1 else None)
    aligned = Aligned.of(Responses.sound(Series(times, np.zeros(len(times)))), drivers)
    aligned.driven[:] = True
    for index, driver in enumerate(drivers):
        columns = [aligned.names.index(feature) for feature in driver.features]
        value = given.get(driver.name)
        if isinstance(value, Series):
            aligned.driven[:] &= driver.at(times).fresh
            continue
        aligned.features[:, columns] = _usual(armed, index, driver) if value is None else value
        aligned.missing[:, columns] = float(value is None)
        if value is None:
            aligned.driven[:] = False
    return aligned


def _usual(armed: Armed, index: int, driver: Driver) -> float:
    healthy = armed.detector.healthy
    if len(healthy.reference):
        return float(healthy.reference[index])
    means = dict(zip(healthy.model.features, healthy.model.means.tolist(), strict=True))
    return float(means.get(driver.features[0], 0.0))


def _departure(armed: Armed, times: Ints, swings: Floats) -> tuple[Floats, Floats]:
    """One that stands, carried on at its rate, with its standard error. Mere wander is in the band already."""
    tracker = armed.detector.tracker
    if not tracker.event:
        return np.zeros(len(times)), np.zeros(len(times))
    now, years = tracker.departure, np.maximum(times - armed.detector.time, 0) / YEAR
    sizes, errors = ahead(now.level, now.level_error, tracker.motion, years)
    return sizes + now.gain * swings, np.hypot(errors, now.swing_error)
