"""A site's exported journal, replayed input for input: the daemon's own history, with its operators' actions."""

from collections.abc import Callable
from pathlib import Path

from adapters.errors import InputError, at
from adapters.files.campaign import journal_account
from adapters.journal import apply, begin, read_journal
from adapters.outcome import Collector, Outcome, owned_by
from adapters.replay.output import Output
from adapters.summary import Summary
from monitor import Action, Monitor, Settings, StateError


def recorded(path: Path) -> tuple[Settings, list[Action]]:
    """The settings in force at the journal's end, and the actions taken from the command line."""
    settings, actions = None, []
    with at(str(path)):
        for entry in read_journal(path):
            if entry.kind in ("state", "settings"):
                settings = begin(entry).settings
            elif entry.kind == "action":
                actions.append(Action.model_validate(entry.body))
        if not settings:
            raise InputError("the journal is empty")
    return settings, actions


def replay_journal(path: Path, folder: Path, report: bool, send: Callable[[Outcome], None] | None) -> Summary:
    entries, collector = read_journal(path), Collector(keep_drivers=bool(send))
    earlier: dict[str, Monitor] = {}  # as it was when each removed channel was last in it
    with at(str(path)):
        try:
            monitor = begin(first := next(entries))
        except StateError as error:
            raise InputError(str(error)) from None
        for entry in entries:
            if entry.kind == "settings":
                left = {own["name"] for own in entry.body["settings"]["channels"]}
                gone = {own.name for own in monitor.settings.channels} - left
                earlier |= dict.fromkeys(gone, Monitor.restore(monitor.save(), defer_fits=True)) if gone else {}
            collector.add(apply(monitor, entry))
    collector.add(monitor.flush())
    while jobs := monitor.jobs:
        collector.add(event for channel, job in jobs.items() for event in monitor.install(channel, job.run()))
    notes = ["The journal's oldest part was pruned; it starts from the state saved then."] * (first.kind == "state")
    output = Output(folder, Summary(monitor.settings, [journal_account(path)], notes=notes), report, send)
    owners = owned_by(monitor.settings.channels)
    for status in monitor.status():
        output.add(collector.outcome(monitor, status, owners[status.channel]), [])
    for name in sorted(earlier.keys() - owners.keys()):
        status = next(own for own in earlier[name].status() if own.channel == name)
        outcome = collector.outcome(earlier[name], status, {name}, current=False)
        output.add(outcome, ["This channel was since removed from the settings."])
    return output.finish()
