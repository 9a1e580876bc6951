"""What channels, sensors and revisions return. An `AlarmList` turns these into alarms and their changes."""

from dataclasses import dataclass, field
from typing import Any

from monitor.alarms.endings import End
from monitor.events import AlarmClass, Level


@dataclass(frozen=True)
class AlarmCondition:
    """Something is wrong at `time`. `facts` are fields of its alarm, or a `text` for its `account`.

    `onset` and `found_late` count only if it raises one.
    """

    family: str
    time: int
    category: AlarmClass
    onset: int
    facts: dict[str, Any]
    error: float = 0.0  # of its amplitude
    found_late: bool = False
    is_further: bool = False  # a new event, whose alarm takes over from any that stands
    nears_a_limit: bool = False  # one has just come within the warning time
    is_reminder: bool = False  # it is news only if it is graver than the alarm that stands


@dataclass(frozen=True)
class ConditionEnded:
    """What that family's alarms stand for, if any do, is over. `facts` are their last."""

    family: str
    time: int
    end: End
    facts: dict[str, Any] = field(default_factory=dict)


Observation = AlarmCondition | ConditionEnded


def system_fault(kind: str, time: int, text: str, level: Level = "amber", onset: int | None = None) -> AlarmCondition:
    facts = {"kind": kind, "level": level, "text": text}
    return AlarmCondition(kind, time, "system", time if onset is None else onset, facts, is_reminder=True)
