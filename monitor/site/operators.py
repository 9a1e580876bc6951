"""Acknowledging and shelving: an operator's decisions on alarms, which change no model."""

from collections.abc import Sequence

from monitor.alarms.alarm_list import AlarmList
from monitor.events import ActionTaken, Event
from monitor.settings import Action, channel_of_alarm
from monitor.times import from_datetime, spoken


def handle_alarms(action: Action, lists: Sequence[AlarmList], incident: list[str]) -> list[Event]:
    """`incident` holds the standing alarms of the incident that the target names, if it names one."""
    time, targets = from_datetime(action.time), incident or [action.target]
    found = [(own, target) for target in targets for own in lists if target == own.owner or target in own.standing]
    owner = channel_of_alarm(action.target) if incident or not found else found[0][0].owner
    if not found:
        return [ActionTaken(action, owner, f'{action.kind} by {action.by}: no alarm "{action.target}" stood.')]
    if action.until:
        until = from_datetime(action.until)
        events = [event for alarms, target in found for event in alarms.shelve(target, time, until)]
        effect = f"shelved until {spoken(until)}; red stays armed"
    else:
        events = [event for alarms, target in found for event in alarms.acknowledge(target, time)]
        effect = f"{len(events)} {'alarm' if len(events) == 1 else 'alarms'} acknowledged"
    reason = f" ({action.reason})" if action.reason else ""
    return [
        ActionTaken(action, owner, f"{lists[0].site}/{owner}: {action.kind} by {action.by}{reason}: {effect}."),
        *events,
    ]
