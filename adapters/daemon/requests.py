"""What people ask of the store's writer: their decisions, readings by hand, and those that `seed` delivers."""

import time
from collections.abc import Mapping

from pydantic import BaseModel, TypeAdapter

from adapters.daemon.engine import Engine
from adapters.daemon.status import RESTORED
from adapters.journal import Entry, trouble_entry
from adapters.store.deliveries import Deliveries
from adapters.swaps import diverted, with_swaps
from monitor import Action, ActionTaken, AlarmChange, Series
from monitor.times import NEVER, iso


class Entered(BaseModel):
    """One reading by hand."""

    signal: str
    at: int
    value: float


def answer_requests(engine: Engine) -> bool:
    """All of people's decisions, and one delivery. Says whether there may be another."""
    for request, text in engine.notes.open_requests():
        with engine.transaction():
            asked, now = TypeAdapter[Entered | Action](Entered | Action).validate_json(text), time.time_ns()
            reply = decide(engine, asked, now) if isinstance(asked, Action) else _enter(engine, asked, now)
            engine.notes.reply(request, *reply)
    if not (deliveries := Deliveries(engine.database)).any:
        return False
    with engine.transaction():
        _file(engine, deliveries.take(), time.time_ns())
    return True


def _enter(engine: Engine, reading: Entered, now: int) -> tuple[bool, str]:
    """It is judged at once, with the drivers as they are."""
    if reading.signal not in engine.monitor.settings.signal_names:
        return False, f'the store does not know the signal "{reading.signal}" yet. Restart the daemon'
    engine.record(Entry("readings", now), [(reading.signal, reading.at, reading.value)])
    engine.record(Entry("seeded", now))
    return True, "Taken."


def decide(engine: Engine, action: Action, now: int) -> tuple[bool, str]:
    """Inside a transaction. Whether it was taken, and the reply."""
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
    known = [own.alarm.kind for own in events if isinstance(own, AlarmChange) and own.change == "acknowledged"]
    for subject in engine.monitor.troubles(RESTORED) if RESTORED in known else ():  # nothing else could end it
        engine.record(trouble_entry(now, RESTORED, subject, None))
    told = [event.message for event in events if isinstance(event, ActionTaken)]
    if action.source and engine.past.archive.last(action.source) == -NEVER:
        told.append(f'No reading has come as "{action.source}" yet. Check the name, if one should have.')
    return True, "\n".join(told) or "Recorded. It takes effect with the next readings."


def _file(engine: Engine, signals: Mapping[str, Series], now: int) -> None:
    """Readings from files, which the past is judged again with."""
    used, past, new, old = set(engine.monitor.settings.signal_names), engine.past, [], []
    swaps, spare = engine.monitor.swaps, {name: own for name, own in signals.items() if name not in used}
    engine.keep_spare({name: past.archive.unknown(name, own) for name, own in diverted(swaps, spare)[1].items()})
    signals = with_swaps(swaps, signals, spare)
    for name in signals.keys() & used:
        unknown = past.archive.unknown(name, signals[name])
        too_old, judgeable = unknown.split(past.floor_of(name))
        engine.notes.count({"duplicates": len(signals[name]) - len(unknown)})
        past.archive.add(name, too_old)
        past.count_unjudged(name, too_old, now)
        past.add(name, judgeable)
        old += [(name, *own) for own in too_old.pairs()]
        new += [(name, *own) for own in judgeable.pairs()]
    for entry, readings in ((Entry("filed", now), new), (Entry("history", now), old)):
        if readings:
            engine.record(entry, readings)
