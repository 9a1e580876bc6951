"""Putting a revised part in the place of the live one, without losing what only the live monitor knows."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.reconciling import RevisionContext, reconcile
from monitor.channel.channel import Channel
from monitor.events import Alarm, Event
from monitor.sensors.sensor import Sensor
from monitor.settings import Action
from monitor.site.pipeline import Pipeline
from monitor.times import NEVER


@dataclass(frozen=True)
class Scope:
    """What of the live monitor a revision replaces. A signal that others rely on is left alone unless they wait too."""

    names: Collection[str]  # of channels and groups
    signals: Collection[str]


def in_scope(pipeline: Pipeline, scope: Scope) -> dict[str, Channel]:
    """Its channels that the scope names, and those of the groups that it names."""
    owners = {name: group.settings.name if (group := pipeline.group_of(name)) else name for name in pipeline.judged}
    return {name: channel for name, channel in pipeline.judged.items() if owners[name] in scope.names}


def take_over_alarms(
    revised: Pipeline,
    live: Pipeline,
    scope: Scope,
    ended: list[Alarm],
    past: list[Alarm],
    context: RevisionContext,
    periods: list[Action],
) -> list[Event]:
    """Give the revised part the live one's alarms, brought up to date. Returns the changes to be told.

    The revision found the `ended` alarms, people were told of the `past` ones, and `periods` are corrections.
    """
    names, signals, events = scope.names, scope.signals, list[Event]()
    untouched: dict[str, set[str]] = {}
    for owner, sensor, known in _sensors(revised, live, names, signals):
        untouched.setdefault(owner, {"silent"}).update(_keep_arrivals(sensor, known))
    for name, channel in in_scope(revised, scope).items():
        kept = untouched.get(name, set()) | _keep_limit(
            channel, live.judged[name], _corrections_of(revised, name, periods)
        )
        told = deepcopy(live.judged[name].alarms)
        events += _reconcile(told, channel.alarms, ended, past, context, kept)
        channel.alarms = told
    for name in revised.driver_alarms.keys() & live.driver_alarms.keys() & set(signals):
        told = deepcopy(live.driver_alarms[name])
        events += _reconcile(told, revised.driver_alarms[name], [], [], context, untouched[name])
        revised.driver_alarms[name] = told
    return events


def _corrections_of(pipeline: Pipeline, channel: str, periods: list[Action]) -> list[Action]:
    """Those of the signals that the channel's value comes from."""
    response = pipeline.judged[channel].settings.response
    signals = {response, *pipeline.intake.sources([response])}
    return [action for action in periods if action.corrects and pipeline.settings.signal_of(action) in signals]


def _sensors(
    revised: Pipeline, live: Pipeline, names: Collection[str], signals: Collection[str]
) -> Iterator[tuple[str, Sensor, Sensor]]:
    for name in revised.channels.keys() & set(names):
        yield name, revised.intake.responses[name].sensor, live.intake.responses[name].sensor
    for name in revised.intake.drivers.keys() & set(signals):
        yield name, revised.intake.drivers[name].sensor, live.intake.drivers[name].sensor
    for name in revised.intake.inputs.keys() & set(signals):
        yield name, revised.intake.inputs[name].sensor, live.intake.inputs[name].sensor


def _keep_arrivals(sensor: Sensor, live: Sensor) -> set[str]:
    """Silence is judged by the clock. Returns the families of alarms that rest on it just now."""
    is_silent = sensor.silence.failed or live.silence.failed
    sensor.silence = replace(deepcopy(live.silence), readings=sensor.silence.readings)
    if not is_silent:
        return set()
    sensor.patchy = deepcopy(live.patchy)
    return {"patchy", "blind"} if live.silence.failed else {"patchy"}


def _keep_limit(channel: Channel, live: Channel, corrections: list[Action]) -> set[str]:
    """A logger whose clock was set back sends readings that seem late. While those pass a limit, its alarm stands."""
    limiter = live.value_limiter
    onsets = [alarm.onset for alarm in live.alarms.of_family("limit")]
    is_corrected = any(correction.first <= onset <= correction.last for correction in corrections for onset in onsets)
    channel.value_limiter.late_above = 0 if is_corrected else limiter.late_above
    if is_corrected or not limiter.is_held or channel.value_limiter.level >= limiter.level:
        return set()
    channel.value_limiter = replace(deepcopy(limiter), last=channel.value_limiter.last)
    return {"limit"}


def _reconcile(
    told: AlarmList, found: AlarmList, ended: list[Alarm], past: list[Alarm], context: RevisionContext, kept: set[str]
) -> list[Event]:
    own_ended, own_past = ([alarm for alarm in alarms if told.owns(alarm)] for alarms in (ended, past))
    return reconcile(told, own_past, [*own_ended, *found.standing.values()], context, kept)


def graft(live: Pipeline, revised: Pipeline, scope: Scope) -> None:
    """Put what was revised in the place of the live channels, groups and signals."""
    for name, channel in in_scope(revised, scope).items():
        channel.history.go_on_from(live.judged[name].history)
    intake, new, names, signals = live.intake, revised.intake, scope.names, scope.signals
    for name in revised.channels.keys() & set(names):
        live.channels[name], intake.responses[name] = revised.channels[name], new.responses[name]
    live.groups |= {name: group for name, group in revised.groups.items() if name in names}
    whole = (shape.name for shape in revised.settings.shapes if {*shape.channels} <= {*names})
    live.shapes |= {name: revised.shapes[name] for name in whole}
    for name, driver in new.drivers.items():
        driver.served = intake.drivers[name].served = max(driver.served, intake.drivers[name].served)
    intake.drivers |= {name: driver for name, driver in new.drivers.items() if name in signals}
    intake.inputs |= {name: source for name, source in new.inputs.items() if name in signals}
    intake.calculations |= {name: calculation for name, calculation in new.calculations.items() if name in signals}
    for name in revised.driver_alarms.keys() & live.driver_alarms.keys() & set(signals):
        live.driver_alarms[name] = revised.driver_alarms[name]
    intake.index()
    lasts = (intake.last(name) for name in live.settings.signal_names)
    live.latest = max((last for last in lasts if last is not None), default=live.latest)
    for driver in intake.drivers.values():  # readings of a clock that ran ahead may have been set aside
        driver.served = min(driver.served, live.latest or -NEVER)
    live.index()
