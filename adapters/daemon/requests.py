"""What people ask of the store's writer: their decisions, readings by hand, and those that `seed` delivers."""

import time
from collections.abc import Collection, Mapping, Sequence
from sqlite3 import Connection

from pydantic import BaseModel, TypeAdapter

from adapters.daemon.engine import Engine
from adapters.daemon.standing import StoredStatus
from adapters.daemon.status import RESTORED
from adapters.journal.entries import Entry, trouble_entry
from adapters.site.swaps import diverted, with_swaps
from adapters.store.deliveries import Deliveries
from adapters.store.results import Results
from monitor import Action, ActionTaken, AlarmChange, Series
from monitor.figures import counted, few, listed
from monitor.times import NEVER, iso, spoken, to_datetime


class Entered(BaseModel):
    """One reading by hand."""

    signal: str
    at: int
    value: float


class Submission(BaseModel):
    """What one of the console's forms asks. It was drawn when `seen` was the journal's last entry."""

    key: str
    by: str
    seen: int
    actions: tuple[Action, ...] = ()
    readings: tuple[Entered, ...] = ()
    departure: float | None = None  # of its actions' channel, as it was shown

    @property
    def words(self) -> str:
        asked = [f"{action.kind} of {action.target}" for action in self.actions]
        return f"{listed(asked + [counted(len(self.readings), 'reading')] * bool(self.readings))}, by {self.by}"

    def is_outdated(self, database: Connection) -> bool:
        """Whether it would act on more than the person was shown."""
        guarded = [action for action in self.actions if action.kind not in ("note", "unshelve", "replace")]
        return any(
            worsened_since(database, self.seen, _concerned(StoredStatus(database), action)) for action in guarded
        )


WORSENED = "An alarm was raised or has worsened since that page was drawn. This is how it stands now."
_GROWN = 1.25  # times the departure that was shown, beyond which a decision on it is refused
_ASKED = TypeAdapter[Submission | Entered | Action](Submission | Entered | Action)


def asked_in(text: str) -> Submission | Entered | Action:
    return _ASKED.validate_json(text)


def _concerned(standing: StoredStatus, action: Action) -> set[str]:
    """The channels and the incident that it is about."""
    settings, alarms = standing.settings, standing.every_alarm.values()
    if action.kind == "stage":
        return {channel.name for channel in settings.channels if action.target in channel.stages}
    return {
        *settings.owners_in(action.target),
        *(alarm.channel for alarm in alarms if action.target in (alarm.id, alarm.incident)),
    }


def worsened_since(database: Connection, entry: int, names: Collection[str] | None) -> bool:
    """Whether any of those alarms, incidents or channels' movement has, or with no `names` any alarm at all.

    One that joins an incident without calling is no news.
    """
    for change in Results(database).changes(after=entry):
        alarm = change.alarm
        is_news = change.change == "worsened" or (change.change == "raised" and change.calls)
        known_as = {alarm.id, alarm.incident} | ({alarm.channel} if alarm.category == "movement" else set())
        if is_news and (names is None or known_as & {*names}):
            return True
    return False


def answer_requests(engine: Engine) -> bool:
    """All of people's decisions, and one delivery. Says whether there may be another."""
    for request, text in engine.notes.open_requests():
        with engine.transaction():
            asked, now = asked_in(text), time.time_ns()
            if isinstance(asked, Submission):
                reply = _answer(engine, asked, now)
            else:
                reply = decide(engine, asked, now) if isinstance(asked, Action) else _enter(engine, [asked], now)
            engine.notes.reply(request, *reply)
    if not (deliveries := Deliveries(engine.database)).any:
        return False
    with engine.transaction():
        _file(engine, deliveries.take(), time.time_ns())
    return True


def _answer(engine: Engine, submission: Submission, now: int) -> tuple[bool, str]:
    engine.record(Entry("tick", now))
    if submission.is_outdated(engine.database) or _has_grown(engine, submission):
        return False, WORSENED
    replies = [_enter(engine, submission.readings, now)] if submission.readings else []
    if replies and replies[0][0]:
        values = few([f"{entered.signal} {entered.value:.10g}" for entered in submission.readings])
        text = f"entered {values}, as read on {spoken(submission.readings[0].at)}"
        site = engine.monitor.settings.site
        decide(
            engine, Action(kind="note", target=site, time=to_datetime(now), by=submission.by, reason=text[:1000]), now
        )
    replies += [decide(engine, action, now) for action in submission.actions]
    return all(done for done, _ in replies), "\n".join(text for _, text in replies)


def _has_grown(engine: Engine, submission: Submission) -> bool:
    if submission.departure is None:
        return False
    statuses = (status for status in engine.monitor.status() if status.channel == submission.actions[0].target)
    return any(
        abs(status.departure or 0) > max(_GROWN * abs(submission.departure), status.tolerance or 0)
        for status in statuses
    )


def _enter(engine: Engine, readings: Sequence[Entered], now: int) -> tuple[bool, str]:
    """They are judged at once, with the drivers as they are."""
    if unknown := {entered.signal for entered in readings} - {*engine.monitor.settings.signal_names}:
        return False, f'the store does not know the signal "{min(unknown)}" yet. Restart the daemon'
    engine.record(Entry("readings", now), [(entered.signal, entered.at, entered.value) for entered in readings])
    engine.record(Entry("seeded", now))
    return True, "Taken."


def decide(engine: Engine, action: Action, now: int) -> tuple[bool, str]:
    """Carry out an operator's action, inside the caller's transaction. Returns whether it was taken, and the reply."""
    engine.record(Entry("tick", now))
    try:
        engine.monitor.check(action)
    except ValueError as error:
        return False, str(error)
    signal = engine.monitor.settings.signal_of(action)
    if action.kind == "replace" and not len(engine.past.archive.between(signal, action.first, action.due)):
        return False, f'the store has no measured reading of "{signal}" at {iso(action.first)}'
    events = engine.record(Entry("action", now, action.model_dump(mode="json")))
    if action.kind == "swap":
        engine.catch_up_on_swaps()
        engine.record(Entry("seeded", now))
    known = [event.alarm.kind for event in events if isinstance(event, AlarmChange) and event.change == "acknowledged"]
    for subject in engine.monitor.troubles(RESTORED) if RESTORED in known else ():  # nothing else could end it
        engine.record(trouble_entry(now, RESTORED, subject, None))
    told = [event.message for event in events if isinstance(event, ActionTaken)]
    if action.source and engine.past.archive.last(action.source) == -NEVER:
        told.append(f'No reading has come as "{action.source}" yet. Check the name, if one should have.')
    return True, "\n".join(told) or "Recorded. It takes effect with the next readings."


def _file(engine: Engine, signals: Mapping[str, Series], now: int) -> None:
    """Readings from files, which the past is judged again with."""
    used, past, new, old = set(engine.monitor.settings.signal_names), engine.past, [], []
    swaps = engine.monitor.swaps
    spare = {name: series for name, series in signals.items() if name not in used}
    engine.keep_spare({name: past.archive.unknown(name, series) for name, series in diverted(swaps, spare)[1].items()})
    signals = with_swaps(swaps, signals, spare)
    for name in signals.keys() & used:
        unknown = past.archive.unknown(name, signals[name])
        too_old, judgeable = unknown.split(past.floor_of(name))
        engine.notes.count({"duplicates": len(signals[name]) - len(unknown)})
        past.archive.add(name, too_old)
        past.count_unjudged(name, too_old, now)
        past.add(name, judgeable)
        old += [(name, *reading) for reading in too_old.pairs()]
        new += [(name, *reading) for reading in judgeable.pairs()]
    for entry, readings in ((Entry("filed", now), new), (Entry("history", now), old)):
        if readings:
            engine.record(entry, readings)
