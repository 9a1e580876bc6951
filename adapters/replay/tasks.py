"""A campaign as one task for each channel. A task is self-contained, so it can run in another process or machine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from adapters.errors import InputError
from adapters.outcome import Collector, Outcome, owned_by
from monitor import ChannelSettings, Monitor, Series, Settings
from monitor.alarms.board import owner_of
from monitor.learning.baseline import FEWEST_READINGS
from monitor.times import NEVER, YEAR, from_datetime, spoken, to_datetime

_READINGS_AT_ONCE = 10_000
_AMPLE_READINGS, _USUAL_READINGS = 200, 100


@dataclass(frozen=True)
class Task:
    settings: Settings  # with one channel
    readings: Mapping[str, Series]
    end: int  # of the whole campaign, which tells whether a sensor fell silent
    owners: set[str]
    keep_drivers: bool = False

    @property
    def size(self) -> int:
        return len(self.readings[self.settings.channels[0].response])

    def run(self, progress: Callable[[int], object] = int) -> Outcome:
        """`progress` is told how many more of the response's readings are done."""
        monitor, collector = Monitor(self.settings), Collector(self.keep_drivers)
        with threadpool_limits(1):  # threads only slow down matrices this small
            for part in in_stretches(self.readings):
                collector.add(monitor.take(part))
                progress(len(part[self.settings.channels[0].response]))
            collector.add(monitor.finish(self.end))
        return collector.outcome(monitor, monitor.status()[0], self.owners)


def in_stretches(readings: Mapping[str, Series]) -> Iterator[dict[str, Series]]:
    """Cut at common times, so that no signal has more than a few thousand readings in a stretch."""
    rest = dict(readings)
    while any(map(len, rest.values())):
        ends = [int(own.times[_READINGS_AT_ONCE]) for own in rest.values() if len(own) > _READINGS_AT_ONCE]
        halves = {name: series.split(min(ends, default=NEVER)) for name, series in rest.items()}
        yield {name: before for name, (before, _) in halves.items()}
        rest = {name: after for name, (_, after) in halves.items()}


def tasks_for(settings: Settings, readings: Mapping[str, Series], keep_drivers: bool = False) -> list[Task]:
    for name in settings.signal_names:
        if not len(readings[name]):
            raise InputError(f'"{name}" has no valid reading')
    end, tasks = max(int(readings[name].times[-1]) for name in settings.signal_names), []
    for channel, owners in zip(settings.channels, owned_by(settings.channels).values(), strict=True):
        signals = (channel.response, *channel.drivers)
        own = {
            "channels": (channel,),
            "signals": {name: sensor for name, sensor in settings.signals.items() if name in signals},
            "actions": tuple(action for action in settings.actions if _owner(action.target, settings) in owners),
        }
        series = {name: readings[name] for name in signals}
        tasks.append(Task(settings.model_copy(update=own), series, end, owners, keep_drivers))
    return tasks


def _owner(target: str, settings: Settings) -> str:
    named = any(target in (channel.name, *channel.drivers) for channel in settings.channels)
    return target if named else owner_of(target)


def with_baselines(settings: Settings, readings: Mapping[str, Series]) -> tuple[Settings, dict[str, str]]:
    """Give each channel that has no baseline one, and say which."""
    channels, notes = [], {}
    for channel in settings.channels:
        if not (channel.learn_until or channel.learn_for):
            until = chosen_baseline(channel, readings)
            channel = channel.model_copy(update={"learn_until": to_datetime(until)})
            notes[channel.name] = (
                f"No baseline was given, so it learned until {spoken(until)}. Movement before then is taken as normal; "
                "set learn_until to choose."
            )
        channels.append(channel)
    return settings.model_copy(update={"channels": tuple(channels)}), notes


def chosen_baseline(channel: ChannelSettings, readings: Mapping[str, Series]) -> int:
    """The end of the first third of the readings, or of the first year if that is sooner and holds plenty."""
    times = readings[channel.response].times
    starts = [from_datetime(channel.learn_from)] if channel.learn_from else []
    for driver in filter(len, (readings[name] for name in channel.drivers)):
        times = times[(times >= driver.times[0]) & (times <= driver.times[-1])]
    times = times[times >= max(starts, default=-NEVER)]
    if len(times) <= FEWEST_READINGS:
        raise InputError(
            f'the record is too short for a baseline: it holds {len(times)} readings of "{channel.response}" while its '
            f"drivers were read, and needs more than {FEWEST_READINGS}"
        )
    a_year = max(int(np.searchsorted(times, times[0] + YEAR)), _AMPLE_READINGS)
    return int(times[max(min(len(times) // 3, a_year), min(len(times) // 2, _USUAL_READINGS), FEWEST_READINGS)])
