"""Acknowledging and shelving: an operator's decisions on alarms, which change no model."""

from collections.abc import Sequence

from monitor.alarms.alarm_list import AlarmList
from monitor.events import ActionTaken, Event
from monitor.settings import Action, channel_of_alarm
from monitor.times import from_datetime, spoken


def handle_alarms(action: Action, lists: Sequence[AlarmList], targets: list[str]) -> list[Event]:
    """`targets` are the owners or alarms that the action's own stands for."""
    time, owner = from_datetime(action.time), action.target
    found = [(own, target) for target in targets for own in lists if target == own.owner or target in own.standing]
    if not any(target == own.owner for own, target in found):
        owner = channel_of_alarm(action.target)
    if not found:
        return [ActionTaken(action, owner, f'{action.kind} by {action.by}: no alarm "{action.target}" stood.')]
    if action.until:
        until = from_datetime(action.until)
        events = [event for alarms, target in found for event in alarms.shelve(target, time, until)]
        effect = f"shelved until {spoken(until)}; red stays armed"
    elif action.kind == "unshelve":
        events, effect = [event for alarms, target in found for event in alarms.unshelve(target, time)], "calls again"
    else:
        events = [event for alarms, target in found for event in alarms.acknowledge(target, time)]
        effect = f"{len(events)} {'alarm' if len(events) == 1 else 'alarms'} acknowledged"
    reason = f" ({action.reason})" if action.reason else ""
    message = f"{lists[0].site}/{owner}: {action.kind} by {action.by}{reason}: {effect}."
    return [ActionTaken(action, owner, message), *events]
