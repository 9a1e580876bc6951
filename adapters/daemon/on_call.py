"""Who is told of an incident, and when again. It is kept in the store, so a restart neither forgets nor repeats."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

from adapters.site import NotifySection
from adapters.store.notes import Notes
from monitor import Alarm, AlarmChange
from monitor.events import LEVELS
from monitor.site.incidents import by_incident
from monitor.times import HOUR, nanoseconds

_RED_AGAIN = HOUR


class _Call(TypedDict):
    since: int  # by the clock: when it began to wait for an acknowledgement; 0 while it has one
    told: dict[str, int]  # when each was last told


def sink_of(people: NotifySection) -> str:
    return f"notify {people.name}"


def told_of_problems(people: Sequence[NotifySection]) -> Sequence[NotifySection]:
    """The daemon's own are amber, and nobody acknowledges them. Someone must hear of them all the same."""
    return [section for section in people if not section.after and section.least_level != "red"] or people


class OnCall:
    """Its methods are for inside a transaction. `send` takes a sink and a notice."""

    def __init__(self, people: Iterable[NotifySection], notes: Notes, send: Callable[[str, str], None]) -> None:
        self._people, self._notes, self._send = list(people), notes, send

    def _calls(self) -> dict[str, _Call]:
        return self._notes.fact("calls") or {}

    def tell(self, change: AlarmChange, notice: dict[str, Any], now: int, stands: bool) -> None:
        """Whoever has heard of an incident hears the rest, though its level falls. `stands` is of the incident."""
        alarm, calls = change.alarm, self._calls()
        joins = change.change == "raised" and alarm.incident != alarm.id  # it is listed, if the call has yet to go
        is_closed = change.change == "cleared" and not stands  # a pager must hear of that, however quietly it ends
        if change.change == "acknowledged" or (is_closed and not change.calls):
            told = calls[alarm.incident]["told"] if alarm.incident in calls else {}
            for people in (section for section in self._people if section.name in told):
                self._send(sink_of(people), json.dumps(notice | {"calls": not is_closed}))
        if not self._people or not (change.calls or joins):
            return
        call = calls.setdefault(alarm.incident, {"since": now, "told": {}})
        if change.calls and alarm.state == "raised":
            call["since"] = call["since"] or now
        for people in self._people:
            if people.name in call["told"] or (not people.after and _concerns(people, alarm)):
                self._send(sink_of(people), json.dumps(notice))
                if change.calls:
                    call["told"][people.name] = now
        self._notes.state("calls", calls)

    def remind(self, standing: list[Alarm], notice_of: Callable[[Alarm], dict[str, Any]], now: int) -> None:
        """Repeat and escalate what nobody has acknowledged, and forget what is over."""
        before, calls = self._calls(), {}
        for members in by_incident(standing):
            known = before.get(members[0].incident, {"since": now, "told": {}})
            call = calls[members[0].incident] = _Call(since=known["since"], told=dict(known["told"]))
            if not (waiting := [alarm for alarm in members if alarm.state == "raised"]):
                call["since"] = 0
                continue
            alarm, call["since"] = (
                max(waiting, key=lambda alarm: LEVELS.index(alarm.level)),
                min(call["since"] or now, now),
            )
            for people in (section for section in self._people if _is_due(section, alarm, call, now)):
                self._send(sink_of(people), json.dumps(notice_of(alarm) | {"change": "unacknowledged", "calls": True}))
                call["told"][people.name] = now
        if calls != before:
            self._notes.state("calls", calls)


def _concerns(people: NotifySection, alarm: Alarm) -> bool:
    return LEVELS.index(alarm.level) >= LEVELS.index(people.least_level)


def _is_due(people: NotifySection, alarm: Alarm, call: _Call, now: int) -> bool:
    if not _concerns(people, alarm):
        return False
    last, is_red = call["told"].get(people.name), alarm.level == "red"
    if last is None or last < call["since"]:  # they have not heard of it since it began to wait
        return (is_red or bool(people.after)) and now - call["since"] >= nanoseconds(people.after)
    repeat = _RED_AGAIN * is_red if people.repeat is None else nanoseconds(people.repeat)
    return bool(repeat) and abs(now - last) >= repeat
