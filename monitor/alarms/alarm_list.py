"""The standing alarms of one channel or driver, moved through the life cycle's table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.alarms import endings
from monitor.alarms.endings import End
from monitor.alarms.lifecycle import ENDED, TRANSITIONS, Trigger, graveness
from monitor.events import LEVELS, Alarm, AlarmChange, AlarmClass, Ending, Event, Level
from monitor.sensors.verdicts import Condition
from monitor.settings import Action

APART = "apart"  # the family of a member's alarms against its group, beside its movement alarms alone
_TRIGGERS: dict[Ending, Trigger] = {"taken over": "hand over", "withdrawn": "withdraw"}  # any other ending clears


def updated(alarm: Alarm, **fields: Any) -> Alarm:
    """With those fields, and with its peak and its message made from the whole record."""
    alarm = replace(alarm, **fields)
    now, peak = (alarm.level, alarm.size), (alarm.peak_level, alarm.peak_size)
    level, size = max(now, peak, key=lambda own: graveness(*own))
    parts = alarm.account, "It was found late." * alarm.found_late, alarm.remark
    return replace(alarm, peak_level=level, peak_size=size, message=" ".join(filter(None, parts)))


@dataclass
class AlarmList:
    """Alarms are numbered within their family, so that an id does not depend on how the input was cut.

    `fields` are an alarm's. In place of its `account` they may have a `text`, which the owner's name is put before.
    """

    site: str
    owner: str
    standing: dict[str, Alarm] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    shelves: dict[str, int] = field(default_factory=dict)  # until when an alarm, or the whole owner, is shelved
    location: str = ""

    def of_family(self, family: str) -> list[Alarm]:
        """Those that stand, the oldest first."""
        return [alarm for alarm in self.standing.values() if alarm.family == family]

    def owns(self, alarm: Alarm) -> bool:
        return alarm.channel == self.owner and alarm.family != APART

    def say(self, text: str) -> str:
        return f"{self.site}/{self.owner}{f' ({self.location})' if self.location else ''}: {text}"

    def _introduced(self, category: AlarmClass, text: str) -> str:
        return self.say(text)

    def _updated(self, alarm: Alarm, text: str | None = None, **fields: Any) -> Alarm:
        return updated(alarm, **fields | ({"account": self._introduced(alarm.category, text)} if text else {}))

    def raise_alarm(
        self, family: str, time: int, category: AlarmClass, *, kind: str, level: Level, onset: int, **fields: Any
    ) -> list[Event]:
        number = self.counts[family] = self.counts.get(family, 0) + 1
        name, is_shelved = f"{self.owner}-{family}-{number}", self.owner in self.shelves and level != "red"
        earlier = self.of_family(family) if category == "movement" else []
        first_onset = min((own.first_onset or own.onset for own in earlier), default=None)
        alarm = Alarm(name, self.owner, category, kind, level, "shelved" if is_shelved else "raised", time, onset, "")
        known: dict[str, Any] = {"family": family, "number": number, "incident": name, "first_onset": first_onset}
        self.standing[name] = self._updated(alarm, **known | fields)
        return [AlarmChange(time, "raised", not is_shelved, self.standing[name])]

    def change(self, name: str, time: int, trigger: Trigger, **fields: Any) -> list[Event]:
        """A revision that raises the level is a worsening."""
        if not (before := self.standing.get(name)):
            return []
        alarm, time = self._updated(before, **fields), max(time, before.raised)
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

    def end(self, alarms: Iterable[Alarm], time: int, end: End, **fields: Any) -> list[Event]:
        trigger = _TRIGGERS.get(end.ending, "clear")
        return [event for own in list(alarms) for event in self.change(own.id, time, trigger, **fields | vars(end))]

    def uphold(self, told: list[Alarm], actions: list[Action]) -> None:
        """Exactly those stand that were told and not cleared, and no id that was told is given again."""
        self.standing = {alarm.id: alarm for alarm in told if alarm.cleared is None}
        for alarm in told:
            self.counts[alarm.family] = max(self.counts.get(alarm.family, 0), alarm.number)
        for action in actions:
            if action.kind == "shelve" and (action.target == self.owner or action.target in self.standing):
                self.shelves[action.target] = action.last

    def refresh(self, name: str, **fields: Any) -> None:
        """Keep the figures current where the change is too small to announce."""
        self.standing[name] = self._updated(self.standing[name], **fields)

    def sensor_conditions(self, conditions: list[Condition]) -> list[Event]:
        events = []
        for condition in conditions:
            time, kind = condition.time, condition.kind
            if condition.text is None:
                events += self.end(self.of_family(kind), time, endings.WORKS_AGAIN)
                continue
            text = f"the sensor {condition.text}."
            if standing := self.of_family(kind):
                self.refresh(standing[0].id, text=text)
            else:
                events += self.raise_alarm(
                    kind, time, "sensor", kind=kind, level="yellow", onset=condition.onset, text=text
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
