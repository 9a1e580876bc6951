"""How a channel stands."""

from dataclasses import dataclass
from typing import Literal

from monitor.channel import sensitivity
from monitor.channel.channel import Channel
from monitor.events import FLAG_NAMES, LEVELS, UNJUDGED, Alarm, Course, Level
from monitor.motion.departure import Motion
from monitor.triggers.stages import outside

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
    departure: float | None  # as estimated, without its noise
    accepted: float
    alarms: list[Alarm]
    velocity: float | None  # of the irreversible part, a year
    velocity_error: float | None
    course: Course | None  # of the departure, if it has called
    tolerance: float | None
    noticed: str | None  # a departure that is significant, and not worth a call
    movement: float | None  # since the datum, by the latest readings
    stage: str | None  # the latest of its own that has begun
    designed: float | None  # the total movement that the design allows by then
    acceptable: float | None = None  # what a rebaseline would accept now


def status_of(channel: Channel, last_reading: int | None, is_silent: bool, apart: Channel | None = None) -> Status:
    """`apart` judges its difference from the rest of its group."""
    alarms = [*channel.alarms.standing.values(), *(apart.alarms.standing.values() if apart else ())]
    armed = channel.armed
    motion, settings = armed.detector.tracker.motion if armed else Motion(), channel.settings
    departure, programme = armed.detector.tracker.departure if armed else None, channel.programme
    envelope = programme.envelope(settings)
    designed = departure.level - outside(envelope, channel.irreversible) if departure and envelope else 0.0
    return Status(
        channel.settings.name,
        channel.settings.unit,
        _state(channel, alarms, is_silent),
        max((alarm.level for alarm in alarms), key=LEVELS.index, default=None),
        last_reading,
        str(FLAG_NAMES[channel.flag]),
        channel.learn_until,
        departure.size - designed if departure else None,
        channel.accepted,
        alarms,
        motion.velocity,
        motion.velocity_error,
        motion.course if armed and armed.detector.tracker.event else None,
        sensitivity.tolerance(armed.detector) if armed else None,
        armed.notice if armed else None,
        channel.triggers.movement(settings),
        next((name for name in reversed(programme.begun) if name in settings.stages), None),
        next(reversed(programme.totals(settings)), None),
        armed.detector.acceptable if armed else None,
    )


def _state(channel: Channel, alarms: list[Alarm], is_silent: bool) -> ChannelState:
    if any(alarm.category == "movement" for alarm in alarms):
        return "alarm"
    if not channel.armed:
        return "learning"
    return "blind" if is_silent or channel.flag in UNJUDGED else "healthy"
