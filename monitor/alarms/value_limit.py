"""What a limit on the value itself observes. It needs no model."""

from monitor.alarms import endings
from monitor.alarms.observations import Observation, Over, Seen
from monitor.alarms.wording import NAMES
from monitor.channel.limits import Crossing, edge_of
from monitor.events import LEVELS
from monitor.settings import ChannelSettings


def of_value(crossing: Crossing, settings: ChannelSettings, found_late: bool = False) -> Observation:
    if not crossing.level:
        return Over("limit", crossing.time, endings.INSIDE_THE_LIMIT)
    edge, unit = edge_of(settings.limits.value, crossing.level, crossing.value), settings.unit
    text = f"reads {crossing.value:g} {unit}, past its {NAMES[crossing.level]} limit of {edge:g} {unit}."
    text = f"{text} {settings.instruction}".rstrip()
    facts = {"kind": "limit", "level": LEVELS[crossing.level], "limit": "value", "limit_value": edge, "text": text}
    return Seen("limit", crossing.time, "movement", crossing.onset, facts, found_late=found_late)
