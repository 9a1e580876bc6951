"""Acknowledging and shelving: an operator's decisions on alarms, which change no model."""

from collections.abc import Sequence

from monitor.alarms.alarm_list import AlarmList
from monitor.events import ActionTaken, Event
from monitor.settings import Action
from monitor.times import from_datetime, spoken


def handle_alarms(action: Action, lists: Sequence[AlarmList], targets: list[str]) -> list[Event]:
    """`targets` are the owners or alarms that the action's own stands for."""
    time, site = from_datetime(action.time), lists[0].site
    found = [
        (alarms, target)
        for target in targets
        for alarms in lists
        if target == alarms.owner or target in alarms.standing
    ]
    if not found:
        return [ActionTaken(action, site, f'{action.kind} by {action.by}: no alarm "{action.target}" stood.')]
    owner = action.target if any(target == alarms.owner for alarms, target in found) else found[0][0].owner
    if action.until:
        until = from_datetime(action.until)
        events = [event for alarms, target in found for event in alarms.shelve(target, time, until)]
        effect = f"shelved until {spoken(until)}; red stays armed"
    elif action.kind == "unshelve":
        events = [event for alarms, target in found for event in alarms.unshelve(target, time)]
        effect = "calls again"
    else:
        events = [event for alarms, target in found for event in alarms.acknowledge(target, time, action.by)]
        effect = f"{len(events)} {'alarm' if len(events) == 1 else 'alarms'} acknowledged"
    reason = f" ({action.reason})" if action.reason else ""
    message = f"{site}/{owner}: {action.kind} by {action.by}{reason}: {effect}."
    return [ActionTaken(action, owner, message), *events]
