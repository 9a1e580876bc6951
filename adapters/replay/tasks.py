"""A campaign as tasks of one or more channels. Each is self-contained, so it can run in another process or machine."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from adapters.channel_result import ChannelResult, Collector, owned_by
from adapters.errors import InputError
from monitor import ChannelSettings, Monitor, Series, Settings
from monitor.times import NEVER

_READINGS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Task:
    settings: Settings  # with the channels that are judged together
    readings: Mapping[str, Series]
    end: int  # of the whole campaign, which tells whether a sensor fell silent
    owners: dict[str, set[str]]  # by channel: whose alarms it reports
    keep_drivers: bool = False

    @property
    def size(self) -> int:
        return self._responses_in(self.readings)

    def _responses_in(self, readings: Mapping[str, Series]) -> int:
        return sum(len(readings[self.settings.timed_by(channel.response)]) for channel in self.settings.channels)

    def run(self, progress: Callable[[int], object] = int) -> list[ChannelResult]:
        """`progress` is told how many more of the responses' readings are done."""
        monitor, collector = Monitor(self.settings), Collector(self.keep_drivers)
        with threadpool_limits(1):  # threads only slow down matrices this small
            for part in in_stretches(self.readings):
                collector.add(monitor.take(part))
                progress(self._responses_in(part))
            collector.add(monitor.finish(self.end))
        return [collector.result(monitor, status, self.owners[status.channel]) for status in monitor.status()]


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
    end, owners = max(int(readings[name].times[-1]) for name in settings.signal_names), owned_by(settings)
    actions, tasks = [(action, settings.owner_of(action)) for action in settings.actions], []
    for part in map(settings.only, _together(settings)):
        owned = {name: owners[name] for name in part.watched}
        decided = tuple(action for action, owner in actions if any(owner in names for names in owned.values()))
        series = {name: readings[name] for name in part.signal_names}
        tasks.append(Task(part.model_copy(update={"actions": decided}), series, end, owned, keep_drivers))
    return tasks


def _together(settings: Settings) -> list[list[ChannelSettings]]:
    """Each group, and each other channel alone. An action on the site or on an incident needs them all."""
    if any(settings.owner_of(action) != action.target or action.target == settings.site for action in settings.actions):
        return [list(settings.channels)]
    groups, parts = {name: group.name for group in settings.groups for name in group.channels}, defaultdict(list)
    for channel in settings.channels:
        parts[groups.get(channel.name, channel.name)].append(channel)
    return list(parts.values())
