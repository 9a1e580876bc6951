"""The standing alarms of one channel or driver, moved through the life cycle's table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.alarms.lifecycle import ENDED, TRANSITIONS, Trigger
from monitor.events import LEVELS, Alarm, AlarmChange, AlarmClass, Event
from monitor.sensors.verdicts import Condition
from monitor.settings import Action

APART = "apart"  # the family in the ids of a member's alarms against its group, beside its movement alarms alone
TAKEN_OVER = " Taken over by "
_FOUND_LATE = " It was found late."


def _worded(alarm: Alarm) -> Alarm:
    is_unsaid = alarm.found_late and _FOUND_LATE not in alarm.message
    return replace(alarm, message=alarm.message + _FOUND_LATE) if is_unsaid else alarm


def family_of(alarm: str) -> str:
    return _family_and_number(alarm)[0]


def _family_and_number(alarm: str) -> tuple[str, int]:
    _, family, number = alarm.rsplit("-", 2)
    return family, int(number)


@dataclass
class AlarmList:
    """Alarms are numbered within their family, so that an id does not depend on how the input was cut."""

    site: str
    owner: str
    standing: dict[str, Alarm] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    shelves: dict[str, int] = field(default_factory=dict)  # until when an alarm, or the whole owner, is shelved
    location: str = ""

    def of_family(self, family: str) -> list[Alarm]:
        """Those that stand, the oldest first."""
        return [alarm for name, alarm in self.standing.items() if family_of(name) == family]

    def owns(self, alarm: Alarm) -> bool:
        return alarm.channel == self.owner and family_of(alarm.id) != APART

    def say(self, text: str) -> str:
        return f"{self.site}/{self.owner}{f' ({self.location})' if self.location else ''}: {text}"

    def raise_alarm(self, family: str, time: int, category: AlarmClass, **fields: Any) -> list[Event]:
        """`fields` are the alarm's: at least its kind, level, onset and message."""
        self.counts[family] = self.counts.get(family, 0) + 1
        name, shelved = (
            f"{self.owner}-{family}-{self.counts[family]}",
            self.owner in self.shelves and fields["level"] != "red",
        )
        fields = {"raised": time, "state": "shelved" if shelved else "raised", "incident": name} | fields
        self.standing[name] = _worded(Alarm(name, self.owner, category, **fields))
        return [AlarmChange(time, "raised", not shelved, self.standing[name])]

    def hand_over(self, earlier: list[Alarm], time: int, successor: Alarm) -> list[Event]:
        note = f"{TAKEN_OVER}{successor.id}."
        return [
            event for own in earlier for event in self.change(own.id, time, "hand over", message=own.message + note)
        ]

    def change(self, name: str, time: int, trigger: Trigger, **fields: Any) -> list[Event]:
        """A revision that raises the level is a worsening."""
        if not (before := self.standing.get(name)):
            return []
        alarm, time = _worded(replace(before, **fields)), max(time, before.raised)
        if trigger == "worsen" or LEVELS.index(alarm.level) > LEVELS.index(before.level):
            trigger = "worsen at red" if alarm.level == "red" else "worsen"
        if (before.state, trigger) not in TRANSITIONS or (trigger == "shelve" and alarm.level == "red"):
            return []
        state, change, calls = TRANSITIONS[before.state, trigger]
        self.standing[name] = alarm = replace(alarm, state=state, cleared=time if state in ENDED else None)
        if state in ENDED:
            del self.standing[name]
            self.shelves.pop(name, None)
        return [AlarmChange(time, change, calls, alarm)]

    def clear(self, alarms: Iterable[Alarm], time: int, note: str = "") -> list[Event]:
        """`note` is added to each one's message."""
        return [
            event for own in list(alarms) for event in self.change(own.id, time, "clear", message=own.message + note)
        ]

    def withdraw(self, time: int, why: str, alarms: list[Alarm]) -> list[Event]:
        """Nothing is known to have come back."""
        note = f" Withdrawn, and not cleared: {why}"
        return [event for own in alarms for event in self.change(own.id, time, "withdraw", message=own.message + note)]

    def uphold(self, told: list[Alarm], actions: list[Action]) -> None:
        """Exactly those stand that were told and not cleared, and no id that was told is given again."""
        self.standing = {alarm.id: alarm for alarm in told if alarm.cleared is None}
        for family, number in (_family_and_number(alarm.id) for alarm in told):
            self.counts[family] = max(self.counts.get(family, 0), number)
        for action in actions:
            if action.kind == "shelve" and (action.target == self.owner or action.target in self.standing):
                self.shelves[action.target] = action.last

    def refresh(self, name: str, **fields: Any) -> None:
        """Keep the figures current where the change is too small to announce."""
        self.standing[name] = _worded(replace(self.standing[name], **fields))

    def sensor_conditions(self, conditions: list[Condition]) -> list[Event]:
        events = []
        for condition in conditions:
            time, kind = condition.time, condition.kind
            if condition.text is None:
                events += self.clear(self.of_family(kind), time, " Cleared: It works again.")
                continue
            message = self.say(f"the sensor {condition.text}.")
            if standing := self.of_family(kind):
                self.refresh(standing[0].id, message=message)
            else:
                events += self.raise_alarm(
                    kind, time, "sensor", kind=kind, level="yellow", onset=condition.onset, message=message
                )
        return events

    def named(self, target: str) -> list[str]:
        """The standing alarms that `target`, an alarm's id or this owner, refers to."""
        return [name for name in self.standing if target in (name, self.owner)]

    def acknowledge(self, target: str, time: int) -> list[Event]:
        return [event for name in self.named(target) for event in self.change(name, time, "ack")]

    def shelve(self, target: str, time: int, until: int) -> list[Event]:
        self.shelves[target] = until
        return [event for name in self.named(target) for event in self.change(name, time, "shelve")]

    def unshelve(self, target: str, time: int) -> list[Event]:
        for name in (target, *self.named(target)):
            self.shelves.pop(name, None)
        return [event for name in self.named(target) for event in self.change(name, time, "expire")]

    def expire(self, time: int) -> list[Event]:
        events = []
        for target, until in sorted(self.shelves.items(), key=lambda shelf: shelf[1]):
            if until <= time:
                del self.shelves[target]
                for name in self.named(target):
                    if name not in self.shelves and self.owner not in self.shelves:
                        events += self.change(name, until, "expire")
        return events
