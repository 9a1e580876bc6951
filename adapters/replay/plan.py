"""From a site's settings and its files to the tasks that replay it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.files.campaign import Campaign, read_campaign
from adapters.replay.tasks import Task, tasks_for, with_baselines
from adapters.site import Site
from adapters.summary import Summary
from monitor import Series, Settings
from monitor.settings import SignalSettings


@dataclass(frozen=True)
class Plan:
    summary: Summary
    tasks: list[Task]
    notes: dict[str, list[str]]  # by channel: what was chosen for the user


def plan(site: Site, files: Sequence[Path], keep_drivers: bool = False) -> Plan:
    campaign = read_campaign(files, site.site)
    signals = {name: campaign.find(name) for name in site.settings.signal_names}
    readings = {name: signal.readings for name, signal in signals.items()}
    settings, units = _with_units(site.settings, campaign)
    settings, baselines = with_baselines(settings, readings)
    counts = {name: replace(signal, readings=Series()) for name, signal in signals.items()}
    notes = {c.name: [own[c.name] for own in (baselines, units) if c.name in own] for c in settings.channels}
    return Plan(Summary(settings, campaign.accounts, counts), tasks_for(settings, readings, keep_drivers), notes)


def _with_units(settings: Settings, campaign: Campaign) -> tuple[Settings, dict[str, str]]:
    """A unit that the settings leave open is the file's."""
    channels, notes, signals = [], {}, dict(settings.signals)
    for channel in settings.channels:
        if "unit" not in channel.model_fields_set:
            if unit := campaign.find(channel.response).unit:
                channel = channel.model_copy(update={"unit": unit})
            else:
                notes[channel.name] = f"The file states no unit, so {channel.unit} is assumed; set unit to change that."
        channels.append(channel)
    for name in settings.driver_names:
        own = signals.get(name, SignalSettings())
        if not own.unit and (unit := campaign.find(name).unit):
            signals[name] = own.model_copy(update={"unit": unit})
    return settings.model_copy(update={"channels": tuple(channels), "signals": signals}), notes
