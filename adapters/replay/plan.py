"""From a site's settings and its files to the tasks that replay it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import TypeVar

from adapters.errors import InputError
from adapters.files.campaign import read_campaign
from adapters.files.unit_faults import unit_faults
from adapters.replay.baselines import with_baselines
from adapters.replay.tasks import Task, tasks_for
from adapters.site import Site
from adapters.site.swaps import swaps_in, with_swaps
from adapters.summary.period import AskedPeriod, Period
from adapters.summary.site import Summary
from monitor import Series, Settings
from monitor.settings import SignalSettings, StageSettings
from monitor.times import NEVER, from_datetime

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    summary: Summary
    tasks: list[Task]
    notes: dict[str, list[str]]  # by channel: what was chosen for the user


def plan(site: Site, files: Sequence[Path], asked: AskedPeriod) -> Plan:
    campaign = read_campaign(files, site.site, site.file)
    signals = signals_for(site.settings, campaign.find)
    swaps = swaps_in(site.action)
    sources = {swap.source: campaign.find(swap.source).readings for swap in swaps if swap.source}
    whole = with_swaps(swaps, {name: signal.readings for name, signal in signals.items()}, sources)
    readings = {name: series.split(NEVER if asked.end is None else asked.end)[0] for name, series in whole.items()}
    if asked.end is not None:
        if empty := [name for name, series in readings.items() if len(signals[name].readings) and not len(series)]:
            raise InputError(f'"{empty[0]}" has no reading before --until')
        taken = tuple(action for action in site.action if min(action.first, action.due) < asked.end)
        stages = [
            stage if not stage.start or from_datetime(stage.start) < asked.end else StageSettings(name=stage.name)
            for stage in site.stage
        ]
        site = site.model_copy(update={"action": taken, "stage": tuple(stages)})
    settings, units = with_units(site.settings, lambda name: campaign.find(name).unit, "The file")
    settings, baselines = with_baselines(settings, whole)
    counts = {name: replace(signal, readings=Series()) for name, signal in signals.items()}
    notes = {name: chosen + units[name] for name, chosen in baselines.items()}
    tasks = tasks_for(settings, readings)
    period = period_of(settings, readings, asked, site.site.zone)
    return Plan(Summary(settings, period, campaign.accounts, counts), tasks, notes)


def period_of(settings: Settings, readings: Mapping[str, Series], asked: AskedPeriod, zone: tzinfo) -> Period:
    responses = [readings[settings.timed_by(channel.response)].times for channel in settings.channels]
    return Period.of(asked, min(int(times[0]) for times in responses), max(int(times[-1]) for times in responses), zone)


def signals_for(settings: Settings, find: Callable[[str], T]) -> dict[str, T]:
    """Each measured signal. One that cannot be found is refused with the formula that names it."""
    found = {}
    users = {used: step.name for recipe in settings.recipes.values() for step in recipe.steps for used in step.names}
    for name in settings.signal_names:
        try:
            found[name] = find(name)
        except InputError as error:
            raise InputError(f"signal, {users[name]}, formula: {error}" if name in users else str(error)) from None
    return found


def with_units(settings: Settings, unit_of: Callable[[str], str], source: str) -> tuple[Settings, dict[str, list[str]]]:
    """A unit that the settings leave open is that which the `source` of the readings states."""
    channels = []
    notes = {channel.name: list[str]() for channel in settings.channels}
    signals = dict(settings.signals)

    def stated_unit(name: str) -> str:
        """A formula's result has no unit but that which its signal is given."""
        signal = signals.get(name, SignalSettings())
        return signal.unit if signal.formula else unit_of(name)

    for channel in settings.channels:
        if "unit" not in channel.model_fields_set:
            if unit := stated_unit(channel.response):
                channel = channel.model_copy(update={"unit": unit})
            else:
                notes[channel.name] = [
                    f"{source} states no unit, so {channel.unit} is assumed; set unit to change that."
                ]
        try:
            channel.require_convertible_rates()
        except ValueError as error:
            raise InputError(f"{channel.name}: {error}") from None
        channels.append(channel)
    for name in settings.driver_names:
        driver = signals.get(name, SignalSettings())
        if not driver.unit and (unit := stated_unit(name)):
            signals[name] = driver.model_copy(update={"unit": unit})
    for group in settings.groups:
        if fault := group.unit_fault({channel.unit for channel in channels if channel.name in group.channels}):
            raise InputError(fault)
    settings = settings.model_copy(update={"channels": tuple(channels), "signals": signals})
    of_shapes = [signals[channel].first_signal for shape in settings.shapes for channel in shape.channels]
    if faults := unit_faults(settings, {name: stated_unit(name) for name in of_shapes}, source):
        raise InputError(next(iter(faults.values())))
    return settings, notes
