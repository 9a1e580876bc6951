"""How a channel stands."""

from dataclasses import dataclass
from typing import Literal

from monitor.channel.channel import Channel
from monitor.events import FLAG_NAMES, LEVELS, Alarm, Flag, Level

ChannelState = Literal["alarm", "blind", "learning", "healthy"]


@dataclass(frozen=True)
class Status:
    """A channel is `blind` when it has a model but cannot use it: its sensor or a driver has failed."""

    channel: str
    unit: str
    state: ChannelState
    level: Level | None
    last_reading: int | None
    flag: str
    learn_until: int | None
    departure: float | None  # as tracked; 0 while none is found
    accepted: float
    alarms: list[Alarm]


def status_of(channel: Channel, last_reading: int | None, is_silent: bool) -> Status:
    alarms, armed = list(channel.alarms.standing.values()), channel.armed
    if armed and armed.detector.fault:
        alarms = armed.movement.with_size(alarms, armed.detector.departure.size)
    return Status(
        channel.settings.name,
        channel.settings.unit,
        _state(channel, alarms, is_silent),
        max((alarm.level for alarm in alarms), key=LEVELS.index, default=None),
        last_reading,
        str(FLAG_NAMES[channel.flag]),
        channel.learn_until,
        armed.detector.departure.size if armed else None,
        channel.accepted,
        alarms,
    )


def _state(channel: Channel, alarms: list[Alarm], is_silent: bool) -> ChannelState:
    if any(alarm.category == "movement" for alarm in alarms):
        return "alarm"
    if not channel.armed:
        return "learning"
    return "blind" if is_silent or channel.flag in (Flag.NO_DRIVER, Flag.SENSOR) else "healthy"
