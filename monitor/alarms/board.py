"""The standing alarms of one channel or driver, moved through the life cycle's table."""

from dataclasses import dataclass, field, replace
from typing import Any

from monitor.alarms.lifecycle import TRANSITIONS, Trigger
from monitor.detection.sensor import Condition
from monitor.events import LEVELS, Alarm, AlarmChange, AlarmClass, Event, Level


def owner_of(alarm: str) -> str:
    """
    >>> owner_of("pier-2-movement-1")
    'pier-2'
    """
    return alarm.rsplit("-", 2)[0]


@dataclass
class Board:
    """Alarms are numbered within their family, so that an id does not depend on how the input was cut."""

    site: str
    owner: str
    standing: dict[str, Alarm] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    shelves: dict[str, int] = field(default_factory=dict)  # until when an alarm, or the whole owner, is shelved

    def latest(self, family: str) -> str:
        return f"{self.owner}-{family}-{self.counts.get(family, 0)}"

    def say(self, text: str) -> str:
        return f"{self.site}/{self.owner}: {text}"

    def raise_alarm(
        self, family: str, time: int, onset: int, category: AlarmClass, kind: str, level: Level, text: str, **sizes: Any
    ) -> list[Event]:
        self.counts[family] = self.counts.get(family, 0) + 1
        shelved = self.owner in self.shelves and level != "red"
        name, message = self.latest(family), self.say(text)
        alarm = Alarm(name, self.owner, category, kind, level, "shelved" if shelved else "raised", time, onset, message)
        self.standing[name] = replace(alarm, **sizes)
        return [AlarmChange(time, "raised", not shelved, self.standing[name])]

    def change(self, name: str, time: int, trigger: Trigger, **fields: Any) -> list[Event]:
        """A revision that raises the level is a worsening."""
        if not (before := self.standing.get(name)):
            return []
        alarm, time = replace(before, **fields), max(time, before.raised)
        if trigger == "worsen" or LEVELS.index(alarm.level) > LEVELS.index(before.level):
            trigger = "worsen at red" if alarm.level == "red" else "worsen"
        if (before.state, trigger) not in TRANSITIONS or (trigger == "shelve" and alarm.level == "red"):
            return []
        state, change, calls = TRANSITIONS[before.state, trigger]
        self.standing[name] = alarm = replace(alarm, state=state, cleared=time if state == "cleared" else None)
        if state == "cleared":
            del self.standing[name]
            self.shelves.pop(name, None)
        return [AlarmChange(time, change, calls, alarm)]

    def refresh(self, name: str, **fields: Any) -> None:
        """Keep the figures current where the change is too small to announce."""
        self.standing[name] = replace(self.standing[name], **fields)

    def sensor_conditions(self, conditions: list[Condition]) -> list[Event]:
        events = []
        for condition in conditions:
            time, kind = condition.time, condition.kind
            if condition.text is None:
                if alarm := self.standing.get(self.latest(kind)):
                    events += self.change(alarm.id, time, "clear", message=f"{alarm.message} Cleared: It works again.")
            elif self.latest(kind) not in self.standing:
                text = f"the sensor {condition.text}."
                events += self.raise_alarm(kind, time, condition.onset, "sensor", kind, "yellow", text)
        return events

    def named(self, target: str) -> list[str]:
        """The standing alarms that `target`, an alarm's id or this owner, refers to."""
        return [name for name in self.standing if target in (name, self.owner)]

    def acknowledge(self, target: str, time: int) -> list[Event]:
        return [event for name in self.named(target) for event in self.change(name, time, "ack")]

    def shelve(self, target: str, time: int, until: int) -> list[Event]:
        self.shelves[target] = until
        return [event for name in self.named(target) for event in self.change(name, time, "shelve")]

    def expire(self, time: int) -> list[Event]:
        events = []
        for target, until in sorted(self.shelves.items(), key=lambda shelf: shelf[1]):
            if until <= time:
                del self.shelves[target]
                for name in self.named(target):
                    if name not in self.shelves and self.owner not in self.shelves:
                        events += self.change(name, until, "expire")
        return events
