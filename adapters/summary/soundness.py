"""Which readings the extremes, the margins and the plots' lines hold."""

import numpy as np

from monitor import Alarm, Flag, Predictions, tuning
from monitor.arrays import Ints, Mask
from monitor.sensors.sensor import CHECKS
from monitor.times import NEVER

_SPIKE = 2  # outliers in a row, at most, that are taken for no movement
_SPOILING = ("patchy", *CHECKS)  # faults of a sensor that still gives readings


def are_sound(rows: Predictions, alarms: list[Alarm]) -> Mask:
    """All but faulty and excluded readings, and outliers that are lone spikes or came from a failing sensor.

    A reading that has raised the alarm of a limit is never left out as a spike.
    """
    is_outlier = rows.flags == Flag.OUTLIER
    is_spike = _are_spikes(rows, is_outlier)
    is_spike &= ~_during(rows.times, [alarm for alarm in alarms if alarm.kind == "limit"])
    is_spoilt = _during(rows.times, [alarm for alarm in alarms if alarm.kind in _SPOILING])
    sound: Mask = ~(is_outlier & (is_spike | is_spoilt)) & ~np.isin(rows.flags, (Flag.SENSOR, Flag.EXCLUDED))
    return sound


def _are_spikes(rows: Predictions, is_outlier: Mask) -> Mask:
    """The first readings of a step are flagged as outliers too, but the next reading bears them out."""
    runs, others = np.cumsum(~is_outlier), rows.departure[~is_outlier]
    following = np.append(others, np.nan)[runs]
    is_short = np.bincount(runs, is_outlier)[runs] <= _SPIKE
    spikes: Mask = is_outlier & is_short & (np.abs(rows.departure - following) > tuning.WILD * rows.sigma)
    return spikes


def _during(times: Ints, alarms: list[Alarm]) -> Mask:
    inside = np.zeros(len(times), bool)
    for alarm in alarms:
        inside[slice(*times.searchsorted([alarm.onset, alarm.cleared or NEVER]))] = True
    return inside
