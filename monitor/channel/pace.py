"""Readings that come at another rate than the model has learned. They are judged with a wider band."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, some, waits
from monitor.intake.alignment import Aligned
from monitor.intake.drivers import reach_of
from monitor.learning.fitted import HealthyModel
from monitor.learning.shifts import BLIND_TO_THE_DAY, SEES_THE_DAY
from monitor.times import DAY

REFIT_AFTER = 7 * DAY


class Paced(NamedTuple):
    readings: Aligned  # with their drivers in doubt where the noise knows no such ages or intervals
    has_other_rate: Mask  # and nothing else against it
    is_unmeasured: Mask  # no fit has seen that rate


def as_paced(part: Aligned, drivers: tuple[str, ...], healthy: HealthyModel, previous: int) -> Paced:
    """`previous` is the time of the reading before these."""
    usual, model = healthy.driver_intervals, healthy.model
    waited, reach = waits(part.responses.times, previous), reach_of(usual)
    is_slower, is_old = part.intervals > usual + reach, part.ages > reach
    is_faster = (waited <= SEES_THE_DAY) & bool(model.features and model.interval >= BLIND_TO_THE_DAY)
    if not (some(is_slower) or some(is_old) or some(is_faster)):
        return Paced(part, is_faster, is_faster)
    is_old |= is_slower & (part.intervals > reach_of(waited)[:, None])  # left behind by a response that has not slowed
    has_other_rate = is_slower.any(axis=1) | is_faster
    of_its_driver = [drivers.index(name.driver) for name in part.names]
    is_quick = (
        np.array([name.lag * DAY for name in part.names]) < np.maximum(part.ages, part.intervals)[:, of_its_driver]
    )
    is_measured = (part.intervals <= reach_of(healthy.latest_intervals)).all(axis=1) & ~is_faster
    is_measured &= healthy.slow_error is not None
    shares = _shares(part, (is_slower[:, of_its_driver] & is_quick) | is_faster[:, None], is_measured, drivers, healthy)
    missing = np.where(is_old[:, of_its_driver] & is_quick, 1.0, np.maximum(part.missing, shares))
    is_fresh = part.driven & ~is_old.any(axis=1)
    readings = replace(
        part, missing=np.where(part.driven[:, None], missing, part.missing), driven=is_fresh & ~has_other_rate
    )
    return Paced(readings, is_fresh & has_other_rate, is_fresh & has_other_rate & ~is_measured)


def _shares(
    part: Aligned, is_doubted: Mask, is_measured: Mask, drivers: tuple[str, ...], healthy: HealthyModel
) -> Floats:
    """Of each feature, that counts as missing. Where a fit has measured the error, they make no more than that."""
    columns = [part.names.index(name) for name in healthy.model.features]
    longest = part.intervals.max(axis=1)
    shares = np.zeros(part.missing.shape)
    for wait in np.unique(longest).tolist():
        shares[np.ix_(longest == wait, columns)] = healthy.between_readings(drivers, wait)
    shares *= is_doubted
    errors = np.maximum(healthy.outage_error(shares[:, columns]), 1e-300)
    return shares * np.where(is_measured, np.minimum((healthy.slow_error or 0.0) / errors, 1), 1)[:, None]
