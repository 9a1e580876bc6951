"""A campaign as tasks of one or more channels. Each is self-contained, so it can run in another process or machine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import scipy.linalg  # noqa: F401  # its BLAS must be loaded before its threads can be limited
from threadpoolctl import threadpool_limits

from adapters.errors import InputError
from adapters.summary.channel_result import ChannelResult, Collector, owned_by
from monitor import ChannelSettings, Event, Monitor, Series, Settings
from monitor.readings import in_stretches


@dataclass(frozen=True)
class Task:
    settings: Settings  # with the channels that are judged together
    readings: Mapping[str, Series]
    end: int  # of the whole campaign, which tells whether a sensor fell silent
    owners: dict[str, set[str]]  # by channel: whose alarms it reports
    keep_drivers: bool = False
    weighs_drivers: bool = False

    @property
    def size(self) -> int:
        return self._responses_in(self.readings)

    def _responses_in(self, readings: Mapping[str, Series]) -> int:
        return sum(len(readings[self.settings.timed_by(channel.response)]) for channel in self.settings.channels)

    def run(self, progress: Callable[[int], object] = int) -> list[ChannelResult]:
        """`progress` is told how many more of the responses' readings are done."""
        return self.run_keeping(progress)[1]

    def run_keeping(self, progress: Callable[[int], object] = int) -> tuple[Monitor, list[ChannelResult]]:
        """The same, with the monitor as it ends."""
        collector = Collector(self.keep_drivers, self.weighs_drivers)
        with threadpool_limits(1):  # threads only slow down matrices this small
            monitor = self.replayed(collector.add, progress)
            return monitor, [
                collector.result(monitor, status, self.owners[status.channel]) for status in monitor.status()
            ]

    def replayed(
        self, collect: Callable[[list[Event]], object] = len, progress: Callable[[int], object] = int
    ) -> Monitor:
        monitor = Monitor(self.settings)
        for part in in_stretches(self.readings):
            collect(monitor.take(part))
            progress(self._responses_in(part))
        collect(monitor.finish(self.end))
        return monitor


def tasks_for(settings: Settings, readings: Mapping[str, Series]) -> list[Task]:
    for name in settings.signal_names:
        if not len(readings[name]):
            raise InputError(f'"{name}" has no valid reading')
    end = max(int(readings[name].times[-1]) for name in settings.signal_names)
    owners = owned_by(settings)
    tasks = []
    for part in map(settings.only, _together(settings)):
        owned = {name: owners[name] for name in part.watched}
        told = {shape.name for shape in part.shapes}.union(*owned.values())
        decided = tuple(
            settings.aimed(action)
            for action in settings.actions
            if settings.owner_of(action) in told
            or ((action.corrects or action.kind == "stage") and settings.concerns(action, part))
        )
        series = {name: readings[name] for name in part.signal_names}
        tasks.append(Task(part.model_copy(update={"actions": decided}), series, end, owned))
    return tasks


def _together(settings: Settings) -> list[list[ChannelSettings]]:
    """Each group, and each other channel alone. An action on the site or on an incident needs them all."""
    on_alarms = (action for action in settings.actions if action.handles_alarms)
    if any(settings.owner_of(action) != action.target or action.target == settings.site for action in on_alarms):
        return [list(settings.channels)]
    return list(settings.parts.values())
