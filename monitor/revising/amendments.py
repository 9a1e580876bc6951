"""What a revision adds to the ledger. What was written there stays as it is."""

from collections.abc import Iterator
from dataclasses import replace

from monitor.alarms.reconciling import RevisionContext
from monitor.channel.channel import Channel
from monitor.events import ActionTaken
from monitor.figures import figure
from monitor.settings import Action
from monitor.times import to_datetime


def amended(
    entries: list[ActionTaken],
    known: list[ActionTaken],
    channels: list[tuple[Channel, Channel]],
    context: RevisionContext,
) -> Iterator[ActionTaken]:
    """`entries` are those of the revision. Each of the `channels` is as revised, and as it was."""
    written, new = set(map(_identity, known)), []
    for entry in entries:
        is_indirect = entry.action.corrects and all(entry.channel != channel.settings.name for channel, _ in channels)
        told = [_with_effect(entry, *pair) for pair in channels] if is_indirect and context.is_corrected else [entry]
        new += [entry for entry in told if _identity(entry) not in written]
    yield from new
    for revised, before in channels:
        name = revised.settings.name
        now = figure(revised.accepted, "+")
        then = figure(before.accepted, "+")
        if now != then and not any(entry.channel == name and entry.action.kind == "relearn" for entry in new):
            text = f"judged again, the movement accepted is {now} {revised.settings.unit} in all, and was {then}."
            note = Action(kind="note", target=name, time=to_datetime(context.time), by="deformon", reason=text)
            yield ActionTaken(note, name, revised.alarms.say(text), None, revised.accepted)


def _with_effect(entry: ActionTaken, revised: Channel, before: Channel) -> ActionTaken:
    """A correction of a driver or of a formula's input shows only in the departure."""
    now, then = (
        version.armed.detector.tracker.departure.level if version.armed else 0.0 for version in (revised, before)
    )
    name, unit = revised.settings.name, revised.settings.unit
    effect = f"The departure of {name} is {figure(now, '+')} {unit}, and was {figure(then, '+')}."
    return replace(entry, channel=name, message=f"{entry.message} {effect}", forgiven=then - now)


def _identity(entry: ActionTaken) -> tuple[object, ...]:
    """An announcement is not its outcome. The time of accepting may have been moved back to the latest reading."""
    action = entry.action
    time = None if action.kind == "rebaseline" else action.time
    has_figure = entry.accepted is not None or entry.forgiven is not None
    return entry.channel, action.kind, action.by, action.reason, time, action.start, action.until, has_figure
