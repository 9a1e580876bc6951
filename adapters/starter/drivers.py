"""Which signals drive a response, by what the product's own fit makes of readings that it was not fitted on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor import ChannelSettings, Series
from monitor.arrays import Floats
from monitor.intake.alignment import Aligned, Responses
from monitor.intake.drivers import Driver
from monitor.learning.earnings import Trial
from monitor.learning.history import History
from monitor.sensors.sensor import Sensor
from monitor.settings import SignalSettings
from monitor.times import NEVER

_MOST_DRIVERS, _MOST_TRIED = 4, 6  # those tried are the best of each round, after the first
_WORTHWHILE = 0.92  # a further driver must cut the scatter to this share on average, and in most stretches
_COVERED = 0.7  # of a response's readings, for which a driver must be fresh
_UNFITTED = 1e3  # a logarithm beyond any scatter's
_STRETCHES = 5  # of the unseen readings, so that damage in one of them spoils only that


@dataclass(frozen=True)
class Choice:
    drivers: tuple[str, ...]
    own_thermometer: str | None  # a thermometer with the gauge's own number
    unexplained: Series


def as_driver(name: str, readings: Series) -> Driver:
    driver = Driver(name, Sensor(SignalSettings(), "driver"))
    driver.suppose(readings)
    return driver


def choose_drivers(name: str, response: Series, candidates: Mapping[str, Driver]) -> Choice:
    """Forward selection. A gauge that has a thermometer with its own number starts from that."""
    usable = {key: driver for key, driver in candidates.items() if driver.at(response.times).fresh.mean() >= _COVERED}
    numbered = [key for key in usable if _number(key) == _number(name) != []]
    own_thermometer = numbered[0] if len(numbered) == 1 else None
    usable = {
        key: driver
        for key, driver in usable.items()
        if key == own_thermometer or not (own_thermometer and _number(key))
    }
    if not usable or not (trial := Trial.of(_history(response, list(usable.values())), NEVER)):
        return Choice(tuple(usable)[:1], None, response)
    settings = _settings(tuple(usable))
    chosen: tuple[str, ...] = (own_thermometer,) if own_thermometer else ()
    scatter = _scatter(trial, settings, chosen)
    rest = [key for key in usable if key != own_thermometer]
    while rest and len(chosen) < _MOST_DRIVERS:
        tried = {key: _scatter(trial, settings, (*chosen, key)) for key in rest}
        best, *others = sorted(tried, key=lambda key: np.mean(tried[key]))
        gains = tried[best] - scatter
        if not max(np.mean(gains), np.median(gains)) < np.log(_WORTHWHILE):
            break
        scatter, chosen, rest = tried[best], (*chosen, best), others[:_MOST_TRIED]
    fit, rows = trial.fit(settings, chosen, None), (trial.seen, trial.unseen)
    left = Series.join(Series(part.times, trial.errors(fit, part)) for part in rows) if fit else response
    return Choice(chosen, own_thermometer, left)


def _settings(candidates: tuple[str, ...]) -> ChannelSettings:
    """They may be more than a channel can have."""
    return ChannelSettings(name="response", response="response").model_copy(update={"drivers": candidates})


def _history(response: Series, drivers: list[Driver]) -> History:
    history = History()
    for start in range(0, len(response), 20_000):
        aligned = Aligned.of(Responses.sound(response[start : start + 20_000]), drivers)
        if aligned.driven.any():
            history.add(aligned[aligned.driven])
    return history


def _scatter(trial: Trial, settings: ChannelSettings, drivers: tuple[str, ...]) -> Floats:
    """Its logarithm, in each stretch of the unseen errors about their level: damage is no driver's doing."""
    if not (fit := trial.fit(settings, drivers, None)):
        return np.full(_STRETCHES, _UNFITTED)
    stretches = np.array_split(trial.errors(fit, trial.unseen), _STRETCHES)
    return np.log(
        [np.quantile(np.abs(stretch - np.median(stretch)), [0.5, 0.7, 0.9]).mean() + 1e-300 for stretch in stretches]
    )


def _number(name: str) -> list[str]:
    return re.findall(r"\d+", name)[:1]
