"""A site's exported journal, replayed input for input: the daemon's own history, with its operators' actions."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path

import numpy as np

from adapters.errors import InputError, at
from adapters.files.campaign import journal_account
from adapters.journal.entries import apply, begin, read_journal
from adapters.replay.output import Output, Send
from adapters.summary.channel_result import Collector, owned_by
from adapters.summary.period import AskedPeriod, Period, last_news
from adapters.summary.site import Summary
from monitor import Action, AlarmChange, Event, Monitor, Settings, StateError
from monitor.alarms.alarm_list import updated
from monitor.alarms.endings import NOT_IN_THE_DAEMON
from monitor.monitor import METHOD
from monitor.times import NEVER, spoken


def recorded(path: Path) -> tuple[Settings, list[Action]]:
    """The settings in force at the journal's end, and the actions taken from the command line."""
    settings, actions = None, []
    with _reading(path):
        for entry in read_journal(path, ("state", "settings", "action")):
            if entry.kind == "action":
                actions.append(entry.action)
            else:
                settings = begin(entry).settings
        if not settings:
            raise InputError("the journal is empty")
    return settings, actions


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with at(str(path)):
        try:
            yield
        except StateError as error:
            raise InputError(str(error)) from None


def _ended_by_upgrade(judged_anew: Monitor, daemon: Monitor, time: int) -> list[Event]:
    """The alarms that today's method raised, and that did not stand in the daemon when it was upgraded."""
    standing = {alarm.id for alarm in daemon.alarms()}
    alarms = [alarm for alarm in judged_anew.alarms() if alarm.id not in standing]
    ended = [updated(alarm, state="cleared", cleared=time, **vars(NOT_IN_THE_DAEMON)) for alarm in alarms]
    return [AlarmChange(time, "cleared", False, alarm) for alarm in ended]


def replay_journal(
    path: Path, folder: Path, report: bool, send: Send | None, asked: AskedPeriod, zone: tzinfo
) -> Summary:
    entries, collector = read_journal(path), Collector(bool(send), weighs_drivers=report)
    earlier: dict[str, Monitor] = {}  # as it was when each removed channel was last in it
    other_method_until = None
    with _reading(path):
        if not (first := next(entries, None)):
            raise InputError("the journal is empty")
        monitor = begin(first)
        for entry in entries:
            if entry.method != METHOD:
                other_method_until = entry.clock
            if entry.kind == "state":
                before, monitor = monitor, begin(entry)
                collector.add(_ended_by_upgrade(before, monitor, entry.clock))
            elif entry.kind == "settings":
                gone = set(monitor.settings.watched) - set(entry.settings.watched)
                earlier |= dict.fromkeys(gone, Monitor.restore(monitor.save(), defer_fits=True)) if gone else {}
            collector.add(apply(monitor, entry))
    collector.add(monitor.flush() + monitor.run_fits())
    notes = []
    if first.kind == "state":
        notes.append("The journal's oldest part was pruned; it starts from the state saved then.")
    if other_method_until:
        notes.append(
            f"Until {spoken(other_method_until)} the daemon used an earlier method. Those readings were judged anew "
            "here; `deformon report` shows what it said of them at the time."
        )
    owners = owned_by(monitor.settings)
    results = [(collector.result(monitor, status, owners[status.channel]), list[str]()) for status in monitor.status()]
    for name in sorted(earlier.keys() - owners.keys()):
        status = next(status for status in earlier[name].status() if status.channel == name)
        result = collector.result(earlier[name], status, {name}, current=False)
        results.append((result, ["This channel was since removed from the settings."]))
    times = [result.predictions.times for result, _ in results if len(result.predictions.times)] or [np.zeros(1, int)]
    last = last_news(max(int(time.max()) for time in times), monitor.alarms())
    period = Period.of(asked, min(int(time.min()) for time in times), last, zone)
    output = Output(folder, Summary(monitor.settings, period, [journal_account(path)], notes=notes), report, send)
    for result, own_notes in results:
        output.add(result.until(NEVER if asked.end is None else asked.end), own_notes)
    return output.finish(as_told=True)
