"""The standing alarms of one channel or driver. Only this applies the life cycle, to what was observed or decided."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from monitor import tuning
from monitor.alarms import endings
from monitor.alarms.endings import End
from monitor.alarms.lifecycle import ENDED, NEWS, TRANSITIONS, WORSE, Trigger, graveness
from monitor.alarms.observations import AlarmCondition, ConditionEnded, Observation
from monitor.events import LEVELS, Alarm, AlarmChange, AlarmClass, Ending, Event
from monitor.settings import Action

APART = "apart"  # the family of a member's alarms against its group, beside its movement alarms alone
_TRIGGERS: dict[Ending, Trigger] = {"taken over": "hand over", "withdrawn": "withdraw"}  # any other ending clears
_ALWAYS_NEWS = ("kind", "level", "course", "onset")


def updated(alarm: Alarm, **fields: Any) -> Alarm:
    """With those fields, and with its peak and its message made from the whole record."""
    alarm = replace(alarm, **fields)
    now, peak = (alarm.level, alarm.size), (alarm.peak_level, alarm.peak_size)
    level, size = max(now, peak, key=lambda state: graveness(*state))
    parts = alarm.account, alarm.together, "It was found late." * alarm.found_late, alarm.remark
    return replace(alarm, peak_level=level, peak_size=size, message=" ".join(filter(None, parts)))


@dataclass
class LastReported:
    """What is known of a standing alarm outside the monitor. Its record runs ahead of that by less than is news."""

    called: float  # its amplitude when a person was last called, or acknowledged it
    told: float  # its size in its last revision


@dataclass
class AlarmList:
    """Alarms are numbered within their family, so that an id does not depend on how the input was cut."""

    site: str
    owner: str
    standing: dict[str, Alarm] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    shelves: dict[str, int] = field(default_factory=dict)  # until when an alarm, or the whole owner, is shelved
    location: str = ""
    heard: dict[str, LastReported] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.consequence = ""  # of a failure of its sensor, which the settings give anew

    def of_family(self, family: str) -> list[Alarm]:
        """Those that stand, the oldest first."""
        return [alarm for alarm in self.standing.values() if alarm.family == family]

    def owns(self, alarm: Alarm) -> bool:
        return alarm.channel == self.owner and alarm.family != APART

    def say(self, text: str) -> str:
        return f"{self.site}/{self.owner}{f' ({self.location})' if self.location else ''}: {text}"

    def take(self, observed: Iterable[Event | Observation]) -> list[Event]:
        """Turn each observation into the changes of alarms that it causes. Other events keep their places."""
        events: list[Event] = []
        for item in observed:
            match item:
                case ConditionEnded(family, time, end, facts):
                    events += self.end(self.of_family(family), time, end, **facts)
                case AlarmCondition():
                    standing = self.of_family(item.family)
                    events += self._revise(standing[-1], item) if standing and not item.is_further else self._add(item)
                case _:
                    events.append(item)
        return events

    def _add(self, seen: AlarmCondition) -> list[Event]:
        earlier = self.of_family(seen.family)
        first_onset = min((alarm.first_onset or alarm.onset for alarm in earlier), default=None)
        raised = self.raise_beside(seen, first_onset)
        return [raised, *self.end(earlier, seen.time, endings.taken_over(raised.alarm))]

    def raise_beside(self, seen: AlarmCondition, first_onset: int | None = None) -> AlarmChange:
        """Whatever stands in its family goes on standing."""
        number = self.counts[seen.family] = self.counts.get(seen.family, 0) + 1
        name, kind, level = f"{self.owner}-{seen.family}-{number}", seen.facts["kind"], seen.facts["level"]
        is_shelved = self.owner in self.shelves and level != "red"
        bare = Alarm(name, self.owner, seen.category, kind, level, "raised", seen.time, seen.onset, "")
        known = {"family": seen.family, "number": number, "incident": name, "first_onset": first_onset}
        known["together"] = self.consequence
        told = {"state": "shelved" if is_shelved else "raised", "found_late": seen.found_late}
        alarm = self.standing[name] = self._updated(bare, known | told | seen.facts)
        self.heard[name] = LastReported(alarm.amplitude, alarm.size or 0.0)
        return AlarmChange(seen.time, "raised", not is_shelved, alarm)

    def _revise(self, alarm: Alarm, seen: AlarmCondition) -> list[Event]:
        """Growth is counted from when a person last heard, so that it calls however small its steps are."""
        if seen.is_reminder and LEVELS.index(seen.facts["level"]) <= LEVELS.index(alarm.level):
            return []
        now, heard = self._updated(alarm, seen.facts), self.heard[alarm.id]
        has_grown = now.amplitude > max(WORSE * heard.called, heard.called + tuning.SIGNIFICANT * seen.error)
        moved = 0.0 if alarm.kind == "response" else abs((now.size or 0.0) - heard.told)
        is_other = any(getattr(alarm, key) != getattr(now, key) for key in _ALWAYS_NEWS)
        is_worse = has_grown or seen.nears_a_limit
        if not (is_worse or is_other or moved > max(NEWS * abs(heard.told), seen.error)):
            self.standing[alarm.id] = now
            return []
        heard.told = now.size or 0.0
        if is_worse:
            heard.called = max(heard.called, now.amplitude)
        return self._change(now, seen.time, "worsen" if is_worse else "revise")

    def _change(self, alarm: Alarm, time: int, trigger: Trigger) -> list[Event]:
        """`alarm` has its new facts. A revision that raises the level is a worsening."""
        before = self.standing[alarm.id]
        if trigger == "worsen" or (trigger == "revise" and LEVELS.index(alarm.level) > LEVELS.index(before.level)):
            trigger = "worsen at red" if alarm.level == "red" else "worsen"
        if (before.state, trigger) not in TRANSITIONS or (trigger == "shelve" and alarm.level == "red"):
            return []
        time, (state, change, calls) = max(time, before.raised), TRANSITIONS[before.state, trigger]
        self.standing[alarm.id] = alarm = replace(alarm, state=state, cleared=time if state in ENDED else None)
        if state in ENDED:
            del self.standing[alarm.id], self.heard[alarm.id]
            self.shelves.pop(alarm.id, None)
        return [AlarmChange(time, change, calls, alarm)]

    def _introduced(self, category: AlarmClass, text: str) -> str:
        return self.say(text)

    def _updated(self, alarm: Alarm, facts: dict[str, Any]) -> Alarm:
        """A `text` is an account that the owner's name has yet to be put before."""
        fields = dict(facts)
        if text := fields.pop("text", None):
            fields["account"] = self._introduced(alarm.category, text)
        return updated(alarm, **fields)

    def end(self, alarms: Iterable[Alarm], time: int, end: End, **facts: Any) -> list[Event]:
        trigger = _TRIGGERS.get(end.ending, "clear")
        ended = [self._updated(alarm, facts | vars(end)) for alarm in alarms]
        return [event for alarm in ended for event in self._change(alarm, time, trigger)]

    def reinstate(self, told: list[Alarm], actions: list[Action]) -> None:
        """Exactly those stand that were told and not cleared, and no id that was told is given again."""
        self.standing = {alarm.id: alarm for alarm in told if alarm.cleared is None}
        self.heard = {name: LastReported(alarm.amplitude, alarm.size or 0.0) for name, alarm in self.standing.items()}
        for alarm in told:
            self.counts[alarm.family] = max(self.counts.get(alarm.family, 0), alarm.number)
        for action in actions:
            if action.kind == "shelve" and (action.target == self.owner or action.target in self.standing):
                self.shelves[action.target] = action.last
            elif action.kind == "unshelve":
                self._end_shelves(action.target)

    def join(self, name: str, incident: str) -> None:
        self.standing[name] = replace(self.standing[name], incident=incident)

    def named(self, target: str) -> list[Alarm]:
        """The standing alarms that `target`, an alarm's id or this owner, refers to."""
        return [alarm for alarm in self.standing.values() if target in (alarm.id, self.owner)]

    def acknowledge(self, target: str, time: int, by: str) -> list[Event]:
        events = []
        for alarm in self.named(target):
            if changes := self._change(replace(alarm, acknowledged_by=by), time, "ack"):
                self.heard[alarm.id].called = max(self.heard[alarm.id].called, alarm.amplitude)
                events += changes
        return events

    def shelve(self, target: str, time: int, until: int) -> list[Event]:
        self.shelves[target] = until
        return [event for alarm in self.named(target) for event in self._change(alarm, time, "shelve")]

    def unshelve(self, target: str, time: int) -> list[Event]:
        self._end_shelves(target)
        return [event for alarm in self.named(target) for event in self._change(alarm, time, "expire")]

    def _end_shelves(self, target: str) -> None:
        for name in (target, *(alarm.id for alarm in self.named(target))):
            self.shelves.pop(name, None)

    def expire(self, time: int) -> list[Event]:
        events = []
        for target, until in sorted(self.shelves.items(), key=lambda shelf: shelf[1]):
            if until <= time:
                del self.shelves[target]
                for alarm in self.named(target):
                    if alarm.id not in self.shelves and self.owner not in self.shelves:
                        events += self._change(alarm, until, "expire")
        return events
