"""The alarm of a limit on the value itself, which needs no model."""

from typing import Any

from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.wording import NAMES
from monitor.channel.limits import Crossing, edge_of
from monitor.events import LEVELS, Event
from monitor.settings import ChannelSettings


def value_alarms(
    crossings: list[Crossing], settings: ChannelSettings, alarms: AlarmList, found_late: bool = False
) -> list[Event]:
    events, unit = [], settings.unit
    for crossing in crossings:
        standing, time, level = alarms.of_family("limit"), crossing.time, LEVELS[crossing.level]
        if not crossing.level:
            events += alarms.end(standing, time, endings.INSIDE_THE_LIMIT)
            continue
        edge = edge_of(settings.limits.value, crossing.level, crossing.value)
        text = f"reads {crossing.value:g} {unit}, past its {NAMES[crossing.level]} limit of {edge:g} {unit}."
        text = f"{text} {settings.instruction}".rstrip()
        fields: dict[str, Any] = {"level": level, "limit": "value", "limit_value": edge, "text": text}
        if standing:
            events += alarms.change(standing[0].id, time, "revise", **fields)
        else:
            fields |= {"kind": "limit", "onset": crossing.onset, "found_late": found_late}
            events += alarms.raise_alarm("limit", time, "movement", **fields)
    return events
