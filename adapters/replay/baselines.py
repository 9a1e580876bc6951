"""Choosing a baseline for a record that was given none, and what is to be said against one."""

from collections.abc import Mapping
from datetime import timedelta

import numpy as np

from adapters.errors import InputError
from monitor import ChannelSettings, Series, Settings
from monitor.arrays import Ints
from monitor.figures import figure
from monitor.learning.baseline import FEWEST_READINGS
from monitor.times import DAY, NEVER, YEAR, from_datetime, nanoseconds, spoken, to_datetime

_AMPLE_READINGS, _USUAL_READINGS = 200, 100
_RARE = 0.02  # of a driver's readings at each end, which do not count towards its range
_SLACK = 3 * DAY  # two calendar years, from the first reading to the last, are a little short of two years
_ENOUGH_RANGE = 0.75


def with_baselines(settings: Settings, readings: Mapping[str, Series]) -> tuple[Settings, dict[str, list[str]]]:
    """Give each channel that has no baseline one. The notes say which, and what a baseline lacks."""
    channels, notes = [], {channel.name: list[str]() for channel in settings.channels}
    timed = {name: readings[settings.timed_by(name)] for name in settings.channel_signals}
    for channel in settings.channels:
        if not (channel.learn_until or channel.learn_for):
            until = chosen_baseline(channel, timed)
            channel = channel.model_copy(update={"learn_until": to_datetime(until)})
            notes[channel.name].append(
                f"No baseline was given, so it learned until {spoken(until)}. Movement before then is taken as normal; "
                "set learn_until to choose."
            )
        measured = channel.model_copy(update={"drivers": [name for name in channel.drivers if name in readings]})
        notes[channel.name] += narrow_drivers(measured, timed)
        channels.append(channel)
    return settings.model_copy(update={"channels": tuple(channels)}), notes


def _driven_times(channel: ChannelSettings, readings: Mapping[str, Series]) -> Ints:
    times = readings[channel.response].times
    for driver in filter(len, (readings[name] for name in channel.drivers)):
        times = times[(times >= driver.times[0]) & (times <= driver.times[-1])]
    return times[times >= (from_datetime(channel.learn_from) if channel.learn_from else -NEVER)]


def chosen_baseline(channel: ChannelSettings, readings: Mapping[str, Series]) -> int:
    """Whole years, if those leave half of the record: the first, and more while readings are few. Or else a third."""
    times = _driven_times(channel, readings)
    if len(times) <= FEWEST_READINGS:
        raise InputError(
            f'the record is too short for a baseline: it holds {len(times)} readings of "{channel.response}" while its '
            f"drivers were read, and needs more than {FEWEST_READINGS}"
        )
    first, length = int(times[0]), int(times[-1] - times[0])
    wanted = min(_AMPLE_READINGS, max(len(times) // 3, min(len(times) // 2, _USUAL_READINGS), FEWEST_READINGS))
    years = min(-(-int(times[wanted] - first) // YEAR), (length + _SLACK) // 2 // YEAR)
    if years and times.searchsorted(first + years * YEAR) >= FEWEST_READINGS:
        return first + years * YEAR
    return int(times[max(len(times) // 3, wanted)])


def narrow_drivers(channel: ChannelSettings, readings: Mapping[str, Series]) -> list[str]:
    """A sentence for each driver of whose range the baseline holds too little."""
    if not len(times := _driven_times(channel, readings)):
        return []
    start = int(times[0])
    end = (
        from_datetime(channel.learn_until)
        if channel.learn_until
        else start + nanoseconds(channel.learn_for or timedelta())
    )
    sentences = []
    for name in channel.drivers:
        later = readings[name].split(start)[1]
        if not len(within := later.split(end)[0]):
            continue
        (low, high), (least, most) = (np.quantile(series.values, [_RARE, 1 - _RARE]) for series in (within, later))
        if min(high, most) - max(low, least) < _ENOUGH_RANGE * (most - least):
            sentences.append(
                f"The baseline saw {name} only from {figure(low)} to {figure(high)}, of the record's "
                f"{figure(least)} to {figure(most)}. Beyond that the band is wider, until the model has learned it."
            )
    return sentences
