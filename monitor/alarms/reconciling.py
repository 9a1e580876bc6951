"""When the past has been judged again: from the alarms that were found then to what people must now be told.

What they were told keeps its id and its acknowledgement. What is new is raised, and says that it was found late.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList, updated
from monitor.alarms.lifecycle import WORSE, graveness
from monitor.alarms.observations import AlarmCondition
from monitor.events import LEVELS, Alarm, AlarmChange, Cause, Event
from monitor.times import NEVER

_OF_THE_TELLING = ("id", "channel", "category", "state", "cleared", "incident", "found_late", "family", "number")
_OF_THE_HANDLING = ("acknowledged_by", *vars(endings.CAME_BACK))


@dataclass(frozen=True)
class RevisionContext:
    time: int
    since: int  # from when the readings differ
    until: int  # and until when, at least
    causes: Collection[Cause]
    calls_from: int  # movement that ended earlier is only recorded
    whole_from: int  # earlier readings have been thinned
    corrected: Collection[tuple[int, int]]  # the periods that people have decided about
    is_faithful: bool  # it went on from an earlier state, or has all readings and the method that first judged them

    def can_tell_of(self, alarm: Alarm) -> bool:
        """An alarm that is not found again may only have lost its readings to thinning."""
        end = alarm.cleared or NEVER
        return alarm.onset >= self.whole_from or any(
            first <= end and alarm.onset <= last for first, last in self.corrected
        )

    @property
    def is_corrected(self) -> bool:
        return "correction" in self.causes

    @property
    def why_withdrawn(self) -> str:
        if self.is_corrected:
            return "it rested on readings or a baseline that a person has since corrected."
        return "it does not hold now that the missing readings have come."


def at_their_gravest(changes: Iterable[AlarmChange]) -> list[Alarm]:
    """Each of those alarms that has ended, as it was at its worst. Of one that stands, the peak that it has left."""
    gravest: dict[str, Alarm] = {}
    ended: dict[str, Alarm] = {}
    for change in changes:
        alarm = change.alarm
        worst = gravest[alarm.id] = max(gravest.get(alarm.id, alarm), alarm, key=_severity)
        if alarm.cleared is not None:
            account = worst.account if alarm.limit and alarm.size is None else alarm.account
            limit = {"limit": worst.limit, "limit_value": worst.limit_value}
            ended[alarm.id] = updated(alarm, level=worst.level, size=worst.size, account=account, **limit)
        elif _covers(alarm, worst):
            ended.pop(alarm.id, None)
        else:
            ended.setdefault(alarm.id, replace(worst, cleared=change.time))
    return list(ended.values())


def _rank(alarm: Alarm) -> int:
    return LEVELS.index(alarm.level)


def _severity(alarm: Alarm) -> tuple[int, float]:
    return graveness(alarm.level, alarm.size)


def _covers(known: Alarm, other: Alarm) -> bool:
    """Whether someone who knows of the one would learn nothing grave from the other."""
    return _rank(known) >= _rank(other) and WORSE * abs(known.size or 0.0) >= abs(other.size or 0.0)


def overlap(one: Alarm, other: Alarm) -> bool:
    return one.onset <= (other.cleared or NEVER) and other.onset <= (one.cleared or NEVER)


def _goes_on(alarm: Alarm, found: list[Alarm]) -> bool:
    """In a further alarm that took it over, and of which people are told."""
    return any(_covers(successor, alarm) for successor in found if successor.id == alarm.successor)


def _is_further(found: Alarm, told: Alarm | None) -> bool:
    if not told or told.size is None:
        return False
    return (found.onset_earliest or found.onset) >= told.raised or told.size * (found.size or 0.0) < 0


def _fields(found: Alarm) -> dict[str, Any]:
    return {key: value for key, value in vars(found).items() if key not in (*_OF_THE_TELLING, *_OF_THE_HANDLING)}


def reconcile(
    told: AlarmList, past: list[Alarm], found: list[Alarm], context: RevisionContext, untouched: Collection[str]
) -> list[Event]:
    """Changes `told`. `past` are its alarms that have ended. Those of the families `untouched` stay as they are."""
    events = []
    for family in sorted({alarm.family for alarm in (*told.standing.values(), *past, *found)} - set(untouched)):
        earlier, found_now = ([one for one in alarms if one.family == family] for alarms in (past, found))
        events += _Family(told, family, context).reconcile(earlier, found_now)
    return events


@dataclass(frozen=True)
class _Family:
    alarms: AlarmList
    name: str
    context: RevisionContext

    def reconcile(self, past: list[Alarm], found: list[Alarm]) -> list[Event]:
        told = next(reversed(self.alarms.of_family(self.name)), None)
        standing = next((alarm for alarm in found if alarm.cleared is None), None)
        gone = [alarm for alarm in found if alarm.cleared is not None and alarm.cleared >= self.context.since]
        gone = [alarm for alarm in gone if alarm.category == "movement"]
        known = [alarm for alarm in (*past, told) if alarm and alarm.state != "withdrawn"]
        events: list[Event] = []
        if told and not standing:
            same = next((alarm for alarm in gone if overlap(alarm, told) and not alarm.successor), None)
            events += self._end(told, same)
            gone = [alarm for alarm in gone if alarm is not same]
        for alarm in gone:
            was_told = any(overlap(alarm, one) and _covers(one, alarm) for one in known)
            if not was_told and not _goes_on(alarm, found):
                events += self._tell_of_the_past(alarm)
        if standing:
            events += self.alarms.take([replace(self._seen(standing), is_further=_is_further(standing, told))])
        for alarm in past if self.context.is_corrected else ():
            is_doubted = (
                alarm.category == "movement" and alarm.state == "cleared" and alarm.raised >= self.context.since
            )
            if is_doubted and self.context.can_tell_of(alarm) and not any(overlap(alarm, one) for one in found):
                events.append(self._withdrawn_from_the_record(alarm))
        return events

    def _seen(self, found: Alarm) -> AlarmCondition:
        """It goes through the life cycle as a live observation does."""
        time = self.context.time
        error = found.size_error or 0.0
        is_late = found.category == "movement"
        return AlarmCondition(self.name, time, found.category, found.onset, _fields(found), error, is_late)

    def _end(self, told: Alarm, same: Alarm | None) -> list[Event]:
        time = self.context.time
        if told.category != "movement":
            return self.alarms.end([told], time, endings.NOT_FOUND_AGAIN)
        if not same:
            return self.alarms.end([told], time, endings.withdrawn(self.context.why_withdrawn))
        events = self.alarms.take([self._seen(same)]) if _rank(same) > _rank(told) else []
        return events + self._clear(told, same)

    def _clear(self, told: Alarm, gone: Alarm) -> list[Event]:
        events = self.alarms.end([told], self.context.time, endings.as_it_was(gone), **_fields(gone))
        changes = (event for event in events if isinstance(event, AlarmChange))
        return [replace(change, alarm=replace(change.alarm, cleared=gone.cleared)) for change in changes]

    def _tell_of_the_past(self, gone: Alarm) -> list[Event]:
        raised = self.alarms.raise_beside(self._seen(gone))
        events = [raised, *self._clear(raised.alarm, gone)]
        calls = (gone.cleared or 0) >= self.context.calls_from
        return [replace(event, calls=event.calls and calls) for event in events if isinstance(event, AlarmChange)]

    def _withdrawn_from_the_record(self, alarm: Alarm) -> AlarmChange:
        end = endings.withdrawn(self.context.why_withdrawn)
        return AlarmChange(self.context.time, "withdrawn", False, updated(alarm, state="withdrawn", **vars(end)))
