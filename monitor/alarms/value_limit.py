"""What is observed of the limits that need no model."""

from dataclasses import replace
from typing import NamedTuple

from monitor.alarms import endings
from monitor.alarms.limiter import Crossing, edge_of
from monitor.alarms.observations import AlarmCondition, ConditionEnded, Observation
from monitor.alarms.wording import NAMES
from monitor.events import LEVELS, LimitOn
from monitor.figures import figure
from monitor.settings import ChannelSettings, Limit

RESULTANT = "resultant-"  # how the families of its alarms begin


class Trigger(NamedTuple):
    family: str  # of its alarms
    on: LimitOn
    limit: Limit
    words: str = "reads {value:g} {unit}"


def triggers_of(settings: ChannelSettings) -> dict[str, Trigger]:
    """Those that are set, beside that on the value, by their families."""
    limits = settings.limits
    triggers = [
        Trigger("peak", "peak", limits.peak, "read a peak of {value:g} {unit}"),
        Trigger("datum", "movement", limits.movement, "has moved {moved} {unit} from its datum"),
        *(
            Trigger(f"change{limit.span}", "change", limit, "changed by {moved} {unit} in " + limit.span)
            for limit in limits.change
        ),
    ]
    return {trigger.family: trigger for trigger in triggers if trigger.limit.is_set}


def resultant_triggers(settings: ChannelSettings, point: str) -> dict[str, Trigger]:
    """The limits of a point's axis as they hold for its resultant: each at the farther of its two sides."""
    of_axis = [
        *triggers_of(settings).values(),
        Trigger("value", "value", settings.limits.value),
        Trigger("departure", "departure", settings.limits.departure, "lies {moved} {unit} from what was expected"),
        Trigger("rate", "rate", settings.rate_limit, "moves by at least {moved} {unit} a year"),
    ]
    named = f"the resultant of {point.replace('{', '{{').replace('}', '}}')}"
    triggers = [
        Trigger(f"{RESULTANT}{trigger.family}", trigger.on, trigger.limit.both_ways, f"{named} {trigger.words}")
        for trigger in of_axis
        if trigger.limit.is_set
    ]
    return {trigger.family: trigger for trigger in triggers}


def of_value(crossing: Crossing, settings: ChannelSettings, found_late: bool = False) -> Observation:
    return of_crossing(crossing, Trigger("limit", "value", settings.limits.value), settings, found_late)


def of_peak(crossing: Crossing, trigger: Trigger, settings: ChannelSettings, excess: float) -> Observation:
    """What is observed of a peak. It calls again when a further one passes the limit by half as much more."""
    seen = of_crossing(crossing, trigger, settings)
    return replace(seen, facts=seen.facts | {"amplitude": excess})


def of_crossing(
    crossing: Crossing, trigger: Trigger, settings: ChannelSettings, found_late: bool = False
) -> Observation:
    if not crossing.level:
        return ConditionEnded(trigger.family, crossing.time, endings.INSIDE_THE_LIMIT)
    edge = edge_of(trigger.limit, crossing.level, crossing.value)
    unit = settings.unit
    value = crossing.value
    moved = figure(value, "+") if abs(value) >= 100 else f"{value:+.3g}"
    moved = moved.removeprefix("+") if trigger.family.startswith(RESULTANT) else moved
    text = trigger.words.format(value=value, moved=moved, unit=unit)
    per = " a year" * (trigger.on == "rate")
    text = f"{text}, past its {NAMES[crossing.level]} limit of {edge:g} {unit}{per}. {settings.instruction}".rstrip()
    facts = {"kind": "limit", "level": LEVELS[crossing.level], "limit": trigger.on, "limit_value": edge, "text": text}
    return AlarmCondition(trigger.family, crossing.time, "movement", crossing.onset, facts, found_late=found_late)
